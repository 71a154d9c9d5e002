import pytest

import faceaudit
from faceaudit.audits.attributes.restrictions import threshold_control
from faceaudit.results.findings import Restriction
from tests.advice import follow
from tests.samples import finding, result


@pytest.mark.parametrize(
    ("admitted", "limit", "verdict"),
    [(0.3, 0.5, "pass"), (1, 0.5, "inconclusive"), (1, 0.1, "fail"), (1, None, None)],
)
def test_a_threshold_that_admits_every_stranger_is_noticed_under_any_verdict(admitted, limit, verdict):
    view = "match:0.6"
    controls = threshold_control(view, [Restriction(view=view, recognised=0.95, strangers_named=admitted)])
    judged = faceaudit.report(result(finding(0.2, 0.3, view=view), gate=limit, controls=controls))
    assert judged.verdict == verdict
    assert ("admits 100.0% of the strangers" in " ".join(judged.render().split())) == (admitted == 1)


def test_such_a_service_passes_as_one_that_returns_labels(scene):
    stuck, mended = (scene.audit(access=level, max_queries=20) for level in ("match:0.001", "label"))
    follow(stuck, "--access label", mended)
