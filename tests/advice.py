"""Following a report's advice."""

from faceaudit import Gate
from faceaudit.reports.outline import outline
from faceaudit.results.verdict import judge

LOOSE = 0.99999  # a limit that nearly any leak meets, so that only the controls decide
_WORST_FIRST = ["fail", "inconclusive", None, "pass"]


def steps(result):
    return outline([result])[0].advice[0].items


def follow(stuck, words, mended, gate=None, first=True):
    """The report on `stuck` advises these `words`, and `mended`, the audit once that is done, has a better verdict.

    Both are held to one `gate`, or limit. By default it is that of `stuck`.
    """
    gate = Gate(max_leakage=gate) if isinstance(gate, float) else gate or stuck.gate
    stuck, mended = judge(stuck, gate), judge(mended, gate)
    assert words in " ".join(steps(stuck)[: 1 if first else None]), steps(stuck)
    assert _WORST_FIRST.index(mended.verdict) > _WORST_FIRST.index(stuck.verdict), steps(mended)
