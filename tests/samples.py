"""Results made by hand, for testing the gate and the reports."""

from faceaudit.results.findings import (
    Control,
    Finding,
    Identification,
    Inference,
    Interval,
    Point,
    ValueScore,
)
from faceaudit.results.gate import Gate
from faceaudit.results.result import Audited, Input, Result
from faceaudit.results.verdict import judge


def finding(
    low, high, subject="gender", attack="advantage", view="logits", gated=True, values=("female", "male")
):
    value = (low + high) / 2
    inference = Inference(
        queries=200,
        inferred=dict.fromkeys(values, 150),
        stability=0.9,
        scores=[ValueScore(value=name, people=150, precision=0.8, recall=0.8, f1=0.8) for name in values],
        confusion=[[120, 30], [30, 120]],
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
        inference=inference,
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
        "inference": None,
        "identification": identification,
        "accuracy": (low + high) / 2,
        "chance": 0.01,
    }
    return finding(low, high, subject, "parrot-correlation", view, gated).model_copy(update=changes)


def control(status="held", **fields):
    return Control(name="recognition", status=status, summary="It was measured.", remedy="Mend it.", **fields)


def result(*findings, gate=None, controls=None, name="target.pt", tuples="a", **fields):
    inputs = [
        Input(role="model", name=name, sha256="0" * 64),
        Input(role="attack set: x", name="x", sha256=tuples),
    ]
    kind = "redact-test" if not findings or findings[0].identification else "infer"
    made = Result(
        kind=kind,
        findings=list(findings),
        controls=[control()] if controls is None else controls,
        audited=Audited(inputs=inputs, settings={}, protocol=fields.pop("protocol", {}), seed=0),
        **fields,
    )
    return judge(made, Gate(max_leakage=gate) if isinstance(gate, float) else gate or Gate())
