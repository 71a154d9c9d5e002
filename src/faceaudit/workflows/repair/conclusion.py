"""A repair's verdict, and whether it is written."""

from pathlib import Path

from faceaudit.results.findings import Control, Interval, OtherLeak
from faceaudit.results.gate import Gate
from faceaudit.results.result import Input, Result
from faceaudit.results.verdict import grouped, judge, meets_limits, worst_case

_USELESS = Control(
    name="repair",
    status="failed",
    summary="The repair did not clearly lower the leak, so no model was written.",
    remedy="If the model leaks, give more strangers of the rarest value, photographed like its own people.",
)


def gated_leaks(result: Result) -> dict[str, Interval | None]:
    return {ruling.subject: worst_case(ruling.findings) for ruling in grouped(result) if ruling.gated}


def concluded(before: Result, after: Result, gate: Gate) -> Result:
    """A repair helps if any attribute now leaks less than the least that it may have leaked before."""
    old, new = gated_leaks(before), gated_leaks(after)
    pairs = zip(old.values(), map(new.get, old), strict=True)
    helps = any(was and now and now.value < was.low for was, now in pairs)
    return judge(after if helps else after.model_copy(update={"controls": [*after.controls, _USELESS]}), gate)


def is_fit_to_write(after: Result) -> bool:
    """It helps, and meets both limits. Any other control can be settled by auditing the written model."""
    unsettled = any(c.name.startswith("repair") and c.status != "held" for c in after.controls)
    if after.verdict == "fail" or unsettled:
        return False
    if (limit := after.gate.max_leakage) is None:
        return True
    gated = [ruling for ruling in grouped(after) if ruling.gated]
    return meets_limits(after.gate, gated) and all(own.value <= limit for r in gated for _, own in r.groups)


def as_written(after: Result, written: Path, map_only: bool, other_leaks: list[OtherLeak]) -> Result:
    assert after.repair
    inputs = [
        Input.of("model", written),
        *(
            given.model_copy(update={"role": "unrepaired model"}) if given.role == "model" else given
            for given in after.audited.inputs
        ),
    ]
    summary = after.repair.model_copy(
        update={"written": inputs[0].name, "map_only": map_only, "other_leaks": other_leaks}
    )
    return after.model_copy(
        update={"repair": summary, "audited": after.audited.model_copy(update={"inputs": inputs})}
    )
