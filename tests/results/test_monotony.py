"""More bad news, or less evidence, never improves a verdict."""

from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

import faceaudit
from faceaudit.results.findings import Exposure
from faceaudit.results.gate import Gate, Reference, Waiver
from faceaudit.results.verdict import assess
from tests.samples import control, finding, named, result

RANK = {"pass": 0, None: 1, "inconclusive": 2, "fail": 3}
VIEWS = {"infer": ["logits", "probabilities", "top-5", "label"], "redact-test": ["face", "scene"]}
SUBJECTS = ["a", "b"]
ends = st.tuples(st.floats(-0.2, 1), st.floats(0, 0.2)).map(lambda pair: (pair[0], min(1, sum(pair))))
mostly_low = st.tuples(st.floats(-0.1, 0.1), st.floats(0.1, 0.3)) | ends


def one_finding(draw, kind, subject, view, gated, attack):
    made = (finding if kind == "infer" else named)(*draw(mostly_low), subject=subject, view=view, gated=gated)
    return made.model_copy(update={"attack": attack})


@st.composite
def results(draw):
    kind = draw(st.sampled_from(list(VIEWS)))
    gated = [draw(st.sampled_from(VIEWS[kind]))] if kind == "infer" else VIEWS[kind]
    findings = [
        one_finding(draw, kind, s, view, view in gated, "first") for s in SUBJECTS for view in VIEWS[kind]
    ]
    references = [Reference(subject=f.subject, view=f.view, leakage=f.leakage) for f in findings if f.gated]
    waivers = [Waiver(subject="a", reason="Accepted.", until=date(2999, 1, 1))]
    baseline = draw(st.sampled_from([[], references]))
    limit = draw(st.floats(0.2, 0.99) | st.none() if baseline else st.floats(0.2, 0.99))
    gate = Gate(max_leakage=limit, baseline=baseline, waivers=draw(st.sampled_from([[], waivers])))
    made = result(*findings, gate=gate)
    statuses = st.sampled_from(["held"] * 40 + ["weak", "failed", "not-run"])
    return made.model_copy(
        update={"controls": [c.model_copy(update={"status": draw(statuses)}) for c in made.controls]}
    )


@st.composite
def worsened(draw, before):
    change = draw(st.sampled_from(["finding", "unmeasured", "exposure", "unexamined", "control"]))
    if change == "exposure":
        return {"exposures": [Exposure(kind="gps", pictures=1, summary="", remedy="")]}
    if change == "unexamined":
        return {"controls": [*before.controls, control("not-run")]}
    if change == "control":
        gone = draw(st.sampled_from(before.controls))
        return {"controls": [c for c in before.controls if c is not gone]}
    subject, view = draw(st.sampled_from([*SUBJECTS, "c"])), draw(st.sampled_from(VIEWS[before.kind]))
    added = one_finding(draw, before.kind, subject, view, draw(st.booleans()), "second")
    added = added.model_copy(update={"leakage": None} if change == "unmeasured" else {})
    return {"findings": draw(st.permutations([*before.findings, added]))}


@settings(max_examples=300)
@given(st.data())
def test_on_any_result(data):
    before = data.draw(results())
    after = before.model_copy(update=data.draw(worsened(before)))
    assert RANK[assess(after).verdict] >= RANK[assess(before).verdict]


def test_a_real_audit_needs_each_of_its_controls(scene):
    passed = scene.audit(max_leakage=0.9999, access="top-5")
    assert passed.verdict == "pass"
    for gone in passed.controls:
        fewer = passed.model_copy(update={"controls": [c for c in passed.controls if c is not gone]})
        assert faceaudit.report(fewer).verdict == "inconclusive", gone.name
