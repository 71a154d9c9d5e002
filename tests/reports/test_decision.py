"""Why a result has its verdict, and whether its advice leads anywhere. Each audit's tests follow its own advice."""

import pytest

from faceaudit import Gate, Waiver, report
from faceaudit.reports.outline import outline
from faceaudit.results.findings import Exposure
from tests.advice import follow, steps
from tests.samples import control, finding, named, result

BARE = Exposure(kind="untouched-face", pictures=1, summary="A face is bare.", remedy="Cover the face.")


@pytest.mark.parametrize("status", ["held", "weak", "failed"])
@pytest.mark.parametrize("limit", [None, 0.01, 0.1, 0.5])
def test_an_exposure_leads_the_report_and_no_cell_contradicts_it(status, limit):
    exposed = result(named(0, 0.2), gate=limit, exposures=[BARE], controls=[control(status)])
    for section in outline([exposed, exposed]):
        assert BARE.summary in section.sentence and BARE.summary in section.decision[0].items[0]
        assert BARE.remedy in section.advice[0].items[0]
        blocks = [*section.decision, *section.summary, *section.detail]
        cells = [cell for block in blocks for row in getattr(block, "rows", ()) for cell in row]
        assert "pass" not in {getattr(cell, "tone", None) for cell in cells}
        assert "inconclusive" not in map(str, cells)
    assert "--max-leakage" not in " ".join(steps(exposed))


def test_a_leak_comes_before_a_broken_control_and_the_largest_first():
    failed = result(finding(0.5, 0.6), finding(0.8, 0.9, "age"), gate=0.3, controls=[control("failed")])
    (section,) = outline([failed])
    assert [item.split()[0] for item in section.decision[0].items] == ["age:", "gender:", "Control"]
    assert "faceaudit repair" in steps(failed)[0] and "Mend it." in steps(failed)


def test_more_people_are_advised_only_where_they_could_bring_a_pass():
    follow(result(finding(0.1, 0.4), gate=0.3), "more people", result(finding(0.22, 0.28)))
    probably_over = result(finding(0.25, 0.55), gate=0.3)
    assert "more people" not in " ".join(steps(probably_over)) and "repair" in steps(probably_over)[0]


@pytest.mark.parametrize(
    ("stuck", "said"),
    [
        (result(finding(0.1, 0.404), gate=0.3), "no limit under 0.41"),
        (result(finding(0.1, 0.2), gate=0.3, controls=[control(floor=0.404)]), "limits of 0.41 or more"),
    ],
)
def test_the_limit_that_is_named_is_enough(stuck, said):
    assert said in " ".join(report(stuck).render().split())
    assert [report(stuck, max_leakage=limit).verdict for limit in (0.4, 0.41)] == ["inconclusive", "pass"]


def test_a_limit_turns_a_measurement_into_a_verdict():
    ungated = result(finding(0.1, 0.2))
    assert "set --max-leakage" in steps(ungated)[0] and report(ungated, max_leakage=0.3).verdict == "pass"


def test_each_way_to_accept_a_risk_passes():
    failed, earlier = result(finding(0.5, 0.6), gate=0.3), result(finding(0.5, 0.6))
    assert "a waiver for `gender`" in steps(failed)[-1] and "drop the limit and" in steps(failed)[-1]
    waiver = Waiver(subject="gender", reason="For now.", until="2999-01-01")
    waived = result(*failed.findings, gate=Gate(max_leakage=0.3, waivers=[waiver]))
    assert waived.verdict == report(earlier, baseline=earlier).verdict == "pass"
    assert "by 2999-01-01" in steps(waived)[0]
    higher = result(finding(0.8, 0.9))
    (risen,) = report(higher, baseline=earlier).results
    assert "make this result the baseline" in steps(risen)[-1]
    assert (risen.verdict, report(higher, baseline=higher).verdict) == ("fail", "pass")
