"""`report`: stored results, judged again and rendered."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from faceaudit.data.output import write_text
from faceaudit.data.output_locks import check_output
from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.reports.formats import START, format_of, render
from faceaudit.results.baseline import check_comparable, references
from faceaudit.results.gate import make_gate
from faceaudit.results.result import EXIT_CODES, Result, Verdict
from faceaudit.results.verdict import judge, worst_verdict


@dataclass(frozen=True)
class Report:
    results: list[Result]

    @property
    def verdict(self) -> Verdict | None:
        """The worst of the results'."""
        return worst_verdict([result.verdict for result in self.results])

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def render(self, format: str = "terminal") -> str:
        """As `terminal` text, `markdown`, `html` or `junit`."""
        return render(self.results, format)

    def save(self, path: PathLike, format: str | None = None) -> None:
        """In the format that the file's suffix names, unless one is given. It replaces only a report."""
        check_output(Path(path), START)
        write_text(Path(path), self.render(format or format_of(Path(path))))


def report(
    results: Result | PathLike | Sequence[Result | PathLike],
    *,
    max_leakage: float | None = None,
    baseline: Result | PathLike | None = None,
) -> Report:
    """Judge results afresh, so that a waiver that has ended no longer counts.

    `max_leakage` replaces the limits that they were stored with. A `baseline` applies beside any limit.
    """
    given = [results] if isinstance(results, Result | str | os.PathLike) else list(results)
    if not given:
        raise InputError("No result was given. Name a file that an audit's --json wrote.")
    old = baseline if baseline is None or isinstance(baseline, Result) else Result.load(baseline)
    name = "given" if old is baseline else str(baseline)
    judged = []
    for result in (entry if isinstance(entry, Result) else Result.load(entry) for entry in given):
        gate = result.gate
        if max_leakage is not None:
            gate = make_gate(max_leakage, gate.model_copy(update={"limits": []}))
        if old:
            check_comparable(result, old, name)
            gate = gate.model_copy(update={"baseline": references(old, name, result)})
        judged.append(judge(result, gate))
    return Report(judged)
