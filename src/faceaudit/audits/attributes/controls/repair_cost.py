"""The control on a repair's cost. A model that names nobody leaks nothing, so a pass must not be bought that way."""

from collections.abc import Iterator

from faceaudit.results.findings import FALSE_MATCH_RATES, Control, RepairSummary
from faceaudit.results.rate_difference import rate_difference

_RANK1_LOST, _ACCEPTS_LOST = 0.05, 0.1
_BY_CHANCE = 2  # photos


def repair_cost(repair: RepairSummary) -> Control:
    """From the summary alone, so that a stored result is held to it too."""
    before, after = repair.recognition_before[0], repair.recognition_after[0]
    losses = "; ".join(_losses(repair))
    return Control(
        name="repair-cost",
        status="weak" if losses else "held",
        summary=f"The repair costs too much recognition: {losses}."
        if losses
        else f"The repair takes rank-1 from {before.rank1:.0%} to {after.rank1:.0%}.",
        remedy="Repair fewer attributes, or give more strangers of the rarest value. If you accept the loss, gate the "
        "written model with `faceaudit infer`, which judges its leak alone.",
        figures={"before": before.rank1, "after": after.rank1},
    )


def _losses(repair: RepairSummary) -> Iterator[str]:
    pairs = list(zip(repair.recognition_before, repair.recognition_after, strict=True))
    for index, (old, new) in enumerate(pairs):
        rates = [("rank-1 falls", old.rank1, new.rank1, _RANK1_LOST)]
        # At stricter rates, a few pairs of photos set the threshold.
        if old.accepts[0] is not None and new.accepts[0] is not None:
            name = f"accepts at 1 false match in {round(1 / FALSE_MATCH_RATES[0]):,} fall"
            rates.append((name, old.accepts[0], new.accepts[0], _ACCEPTS_LOST))
        for name, was, now, allowed in rates:
            had, has = round(was * old.photos), round(now * new.photos)
            # Everyone comes first. A group has fewer photos, so its loss must be beyond noise.
            lost = rate_difference((had, old.photos), (has, new.photos), 1).low if index else was - now
            if lost > allowed + 1e-9 and had - has > _BY_CHANCE:
                yield f"{name} from {was:.0%} to {now:.0%}" + (f" for `{old.group}`" if index else "")
                break
