"""`check`: the whole gate that a settings file describes."""

from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import replace
from pathlib import Path

from faceaudit.data.output_locks import locked_output
from faceaudit.errors import InputError
from faceaudit.execution.progress import note
from faceaudit.options import PathLike
from faceaudit.results.baseline import check_comparable, references, repeating
from faceaudit.results.result import START, Result
from faceaudit.results.verdict import judge
from faceaudit.workflows.report import Report
from faceaudit.workflows.settings import PlannedAudit, read_settings


def check(settings: PathLike = "faceaudit.toml") -> Report:
    """Run every audit in the file. The working folder is the file's while they run."""
    planned = read_settings(Path(settings))
    baselines = [audit.baseline for audit in planned if audit.baseline]
    with chdir(Path(settings).parent), ExitStack() as locks:
        prepared = []
        for audit in planned:  # whatever can be refused, before any audit has run
            with _naming(audit):
                locks.enter_context(locked_output(audit.json, START, baselines))
                prepared.append(_with_baseline(audit))
        return Report([_run(*ready) for ready in prepared])


@contextmanager
def _naming(audit: PlannedAudit) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{audit.name}: {error}") from error


def _with_baseline(audit: PlannedAudit) -> tuple[PlannedAudit, Result | None]:
    if audit.baseline is None:
        return audit, None
    old = Result.load(audit.baseline)
    gate = audit.gate.model_copy(update={"baseline": references(old, str(audit.baseline))})
    return replace(audit, gate=gate, keywords=repeating(old) | audit.keywords), old


def _run(audit: PlannedAudit, old: Result | None) -> Result:
    note(f"Running {audit.name}.")
    with _naming(audit):
        result = audit.run(**audit.keywords, gate=audit.gate)
        if old:
            check_comparable(result, old, str(audit.baseline))
            shared = references(old, str(audit.baseline), result)
            result = judge(result, audit.gate.model_copy(update={"baseline": shared}))
        if audit.json:
            result.save(audit.json)
    return result
