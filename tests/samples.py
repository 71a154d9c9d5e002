"""Results made by hand, for testing the gate and the reports."""

from faceaudit.audits.reidentification.detail import Identification
from faceaudit.results.findings import (
    Control,
    Finding,
    Interval,
    Point,
)
from faceaudit.results.gate import Gate
from faceaudit.results.inference import Inference, ValueScore
from faceaudit.results.result import Audited, Input, Result
from faceaudit.results.verdict import all_controls, judge


def finding(
    low, high, subject="gender", attack="advantage", view="logits", gated=True, values=("female", "male")
):
    value = (low + high) / 2
    right = round(75 * (1 + min(max(value, 0), 0.99)))
    inference = Inference(
        queries=200,
        inferred=dict.fromkeys(values, 150),
        stability=0.9,
        scores=[ValueScore(value=name, people=150, precision=0.8, recall=0.8, f1=0.8) for name in values],
        confusion=[[right, 150 - right], [150 - right, right]],
        by_tuples=[Point(x=10, accuracy=0.6), Point(x=100, accuracy=(1 + value) / 2)],
    )
    return Finding(
        subject=subject,
        attack=attack,
        view=view,
        gated=gated,
        people=300,
        accuracy=(1 + value) / 2,
        chance=0.5,
        leakage=Interval(value=value, low=low, high=high),
        detail=inference,
    )


def named(low, high, subject="blur", view="face", gated=True):
    identification = Identification(
        adversary="parrot",
        probes=300,
        rank5=high,
        margin=0.1,
        unredacted=0.9,
        by_rank=[Point(x=1, accuracy=low)],
    )
    changes = {
        "detail": identification,
        "accuracy": (low + high) / 2,
        "chance": 0.01,
    }
    return finding(low, high, subject, "parrot-correlation", view, gated).model_copy(update=changes)


def control(status="held", **fields):
    return Control(name="recognition", status=status, summary="It was measured.", remedy="Mend it.", **fields)


def result(*findings, gate=None, controls=(), name="target.pt", tuples="a", **fields):
    """Every required control that is not among `controls` holds."""
    inputs = [
        Input(role="model", name=name, sha256="0" * 64),
        Input(role="attack set: x", name="x", sha256=tuples),
    ]
    audited = Audited(
        inputs=[*inputs, *fields.pop("inputs", [])],
        settings=fields.pop("settings", {}),
        protocol=fields.pop("protocol", {}),
        seed=0,
    )
    kind = "redact-test" if not findings or Identification.of(findings[0]) else "infer"
    made = Result(kind=kind, findings=list(findings), controls=list(controls), audited=audited, **fields)
    held = [
        one if one in controls else one.model_copy(update={"status": "held"}) for one in all_controls(made)
    ]
    made = made.model_copy(update={"controls": held})
    return judge(made, Gate(max_leakage=gate) if isinstance(gate, float) else gate or Gate())
