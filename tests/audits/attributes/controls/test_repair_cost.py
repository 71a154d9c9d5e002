"""A repair's verdict and advice, from results as 0.2.0 stored them: with the figures, and no control on them."""

import pytest

import faceaudit
from faceaudit.results.findings import Recognition, RepairSummary
from tests.samples import finding, result


def recognised(rank1, accepts=0.5, of_group=None, photos=480):
    rest = {"accepts": [accepts, None], "false_matches": [1e-3, None], "thresholds": [0.4, None]}
    return [
        Recognition(group="everyone", photos=photos, rank1=rank1, **rest),
        Recognition(group="gender: female", photos=photos // 8, rank1=of_group or rank1, **rest),
    ]


def reported(before, after, limit=0.5, max_loss=0.05):
    summary = RepairSummary(
        written="out.onnx", dimensions=8, strangers=900, tried=[], before=[finding(0.8, 0.9)],
        recognition_before=before, recognition_after=after, growth={}, max_loss=max_loss,
    )  # fmt: skip
    stored = result(finding(0.2, 0.3), gate=limit).model_copy(update={"repair": summary})
    judged = faceaudit.report(stored)
    return judged.verdict, " ".join(judged.render().split())


@pytest.mark.parametrize(
    ("after", "said"),
    [
        (recognised(0.47), "named first falls from 63% to 47%"),
        (recognised(0.63, accepts=0.3), "falls from 50% to 30%"),
        (recognised(0.59, of_group=0.3), "to 30% for `gender: female`"),
    ],
)
def test_lost_recognition_bars_a_pass(after, said):
    verdict, text = reported(recognised(0.63), after)
    assert verdict == "inconclusive" and said in text and "Serve" not in text
    assert "costs too much recognition" in text[:400] and "missed a larger leak" not in text
    assert (
        "raise --max-recognition-loss" in text
        and reported(recognised(0.63), after, max_loss=0.4)[0] == "pass"
    )


def test_a_small_loss_or_one_photo_of_few_passes():
    assert reported(recognised(0.63), recognised(0.59, of_group=0.55))[0] == "pass"
    assert reported(recognised(1, photos=16), recognised(15 / 16, photos=16))[0] == "pass"


@pytest.mark.parametrize(
    ("limit", "advice"),
    [
        (0.5, "Serve out.onnx"),
        (0.1, "Do not release"),
        (0.26, "Hold out.onnx back"),
        (None, "not been gated"),
    ],
)
def test_the_advice_follows_the_verdict(limit, advice):
    verdict, text = reported(recognised(0.63), recognised(0.63), limit)
    assert advice in text and ("Serve" in text) == (verdict == "pass")
