from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

import faceaudit
from faceaudit import Gate, InputError, Limit, Waiver
from faceaudit.results.findings import Exposure
from faceaudit.results.gate import make_gate
from faceaudit.results.verdict import assess, judge
from tests.samples import control, finding, named, result

EXPOSURE = Exposure(kind="thumbnail", pictures=1, summary="1 picture holds a clear copy.", remedy="Strip it.")


@pytest.mark.parametrize(
    ("low", "high", "limit", "status", "verdict", "code"),
    [
        (0.1, 0.3, 0.3, "held", "pass", 0),
        (0.1, 0.31, 0.3, "held", "inconclusive", 3),
        (0.3, 0.5, 0.3, "held", "inconclusive", 3),
        (0.31, 0.5, 0.3, "held", "fail", 1),
        (0.31, 0.5, 0.3, "failed", "fail", 1),
        (0.1, 0.2, 0.3, "failed", "inconclusive", 3),
        (0.1, 0.2, 0.3, "weak", "inconclusive", 3),
        (0.1, 0.2, 0.3, "not-run", "inconclusive", 3),
        (0.8, 0.9, None, "not-run", None, 0),
        (0.8, 0.9, None, "failed", "inconclusive", 3),
    ],
)
def test_the_table_of_verdicts(low, high, limit, status, verdict, code):
    judged = result(finding(low, high), gate=limit, controls=[control(status)])
    assert (judged.verdict, judged.exit_code) == (verdict, code)


@pytest.mark.parametrize(
    ("gated", "other", "verdict"),
    [
        ("logits", "label", "fail"),
        ("probabilities", "top-5", "fail"),
        ("top-10", "top-5", "fail"),
        ("top-3", "top-5", "pass"),
        ("label", "logits", "pass"),
    ],
)
def test_an_attack_counts_at_every_wider_level_of_access_and_at_no_narrower_one(gated, other, verdict):
    assert (
        result(finding(0, 0.1, view=gated), finding(0.8, 0.9, view=other, gated=False), gate=0.3).verdict
        == verdict
    )


def test_what_the_face_gives_away_the_whole_picture_does_too():
    gate = Gate(max_leakage=0.9, limits=[Limit(view="scene", max_leakage=0.3)])
    assert result(named(0.5, 0.6), named(0, 0.1, view="scene"), gate=gate).verdict == "fail"


def with_confusion(*rows):
    """A finding whose average is low, whatever these counts say."""
    low = finding(0, 0.25)
    names = dict.fromkeys("abcde"[: len(rows[0])], 1)
    return low.model_copy(
        update={"detail": low.detail.model_copy(update={"confusion": rows, "inferred": names})}
    )


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        ([[40, 40, 40], [40, 40, 40], [10, 10, 10]], "pass"),
        ([[60, 60, 0], [60, 60, 0], [0, 0, 30]], "fail"),
        ([[55, 55, 10], [55, 55, 10], [1, 0, 3]], "inconclusive"),
        ([[10, 140], [140, 10]], "fail"),
        ([[50, 50, 0], [0, 0, 100]], "fail"),
    ],
    ids=["guessing", "one value found", "a rare one may be", "reliably wrong", "one value is never named"],
)
def test_a_value_is_not_averaged_away(rows, verdict):
    assert result(with_confusion(*rows), gate=0.4).verdict == verdict


@pytest.mark.parametrize("found", [finding(0, 0.1), named(0, 0.1)])
def test_every_required_control_must_be_there(found):
    passed = result(found, gate=0.3)
    assert passed.verdict == "pass"
    for kept in [[], *([c for c in passed.controls if c is not gone] for gone in passed.controls)]:
        assert judge(passed.model_copy(update={"controls": kept}), passed.gate).verdict == "inconclusive"


def test_an_exposure_fails_even_without_a_limit_and_no_finding_never_passes():
    assert result(exposures=[EXPOSURE]).verdict == "fail"
    assert result(gate=0.5).verdict == "inconclusive"
    assert result(named(0, 0.1, gated=False), gate=0.5).verdict == "inconclusive"


@pytest.mark.parametrize(("limit", "verdict"), [(0.3, "inconclusive"), (0.5, "pass"), (0.7, "inconclusive")])
def test_a_control_vouches_only_within_its_range(limit, verdict):
    assert result(finding(0, 0.1), gate=limit, controls=[control(floor=0.4, ceiling=0.7)]).verdict == verdict


def test_the_most_specific_limit_applies():
    limits = [
        Limit(view="scene", max_leakage=0.2),
        Limit(subject="blur", max_leakage=0.3),
        Limit(subject="blur", view="face", max_leakage=0.4),
    ]
    gate = Gate(max_leakage=0.1, limits=limits)
    pairs = [("blur", "face"), ("blur", "scene"), ("pixelate", "scene"), ("pixelate", "face")]
    assert [gate.limit_for(*pair) for pair in pairs] == [0.4, 0.3, 0.2, 0.1]


def test_a_gate_that_cannot_bite_is_an_error():
    with pytest.raises(InputError, match="matches no gated finding"):
        result(finding(0, 0.1), gate=Gate(max_leakage=0.5, limits=[Limit(subject="gendre", max_leakage=0.1)]))
    with pytest.raises(InputError, match="No limit covers age"):
        result(
            finding(0, 0.1),
            finding(0.8, 0.9, "age"),
            gate=Gate(limits=[Limit(subject="gender", max_leakage=0.2)]),
        )
    for limit in (1.0, 25, -0.1, float("nan")):
        with pytest.raises(InputError, match="out of range"):
            make_gate(limit)


def test_a_waiver_ends_and_excuses_neither_controls_nor_exposures():
    gate = Gate(
        max_leakage=0.3, waivers=[Waiver(subject="gender", reason="Retraining.", until=date(2999, 1, 1))]
    )
    waived = result(finding(0.8, 0.9), gate=gate)
    assert [assess(waived, date(2999, 1, day)).verdict for day in (1, 2)] == ["pass", "fail"]
    assert result(finding(0.8, 0.9), gate=gate, controls=[control("failed")]).verdict == "inconclusive"
    assert result(finding(0.8, 0.9), gate=gate, exposures=[EXPOSURE]).verdict == "fail"


@given(
    st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1)).map(sorted), min_size=1, max_size=4),
    st.lists(st.sampled_from(["held", "weak", "failed", "not-run"]), min_size=1, max_size=3),
    st.floats(0, 0.99),
)
def test_a_pass_needs_every_interval_and_every_control(intervals, statuses, limit):
    findings = [
        finding(*ends, attack=str(index)).model_copy(update={"detail": None})
        for index, ends in enumerate(intervals)
    ]
    verdict = result(*findings, gate=limit, controls=list(map(control, statuses))).verdict
    assert (verdict == "pass") == (all(high <= limit for _, high in intervals) and set(statuses) == {"held"})
    assert (verdict == "fail") == any(low > limit for low, _ in intervals)


@pytest.mark.parametrize(("low", "advice"), [(0.45, "Keep the present baseline"), (0.35, "Keep this result")])
def test_a_pass_advises_keeping_the_lower_result(low, advice):
    judged = faceaudit.report(result(finding(low, low + 0.2)), baseline=result(finding(0.4, 0.6)))
    assert judged.verdict == "pass" and advice in judged.render()


def test_a_waived_failure_is_not_headlined_as_a_plain_pass(tmp_path):
    gate = Gate(max_leakage=0.2, waivers=[Waiver(subject="gender", reason="For now.", until="2999-01-01")])
    waived, plain = (faceaudit.report(result(finding(low, low + 0.1), gate=gate)) for low in (0.8, 0.0))
    for format in ("terminal", "markdown", "html"):
        assert "PASS BY WAIVER" in waived.render(format) and "BY WAIVER" not in plain.render(format)
    for _ in range(2):
        waived.save(tmp_path / "r.html")
    assert waived.exit_code == 0
