"""Following a report's advice."""

from faceaudit import report
from faceaudit.reports.outline import outline

LOOSE = 0.99999  # a limit that nearly any leak meets, so that only the controls decide
_WORST_FIRST = ["fail", "inconclusive", None, "pass"]


def steps(result):
    return outline([result])[0].advice[0].items


def follow(stuck, words, mended, limit=None, first=True):
    """The report on `stuck` advises these `words`, and `mended`, the audit once that is done, has a better verdict."""
    stuck, mended = report([stuck, mended], max_leakage=limit).results
    assert words in " ".join(steps(stuck)[: 1 if first else None]), steps(stuck)
    assert _WORST_FIRST.index(mended.verdict) > _WORST_FIRST.index(stuck.verdict), steps(mended)
