"""`check`: the whole gate that a settings file describes."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from faceaudit.data.files import PathLike
from faceaudit.data.output import check_output
from faceaudit.engine.progress import note
from faceaudit.errors import InputError
from faceaudit.results.baseline import check_comparable, references
from faceaudit.results.gate import Gate
from faceaudit.results.result import Result
from faceaudit.workflows.review import Report
from faceaudit.workflows.settings import PlannedAudit, read_settings


def check(settings: PathLike = "faceaudit.toml") -> Report:
    """Run every audit in the file. The working folder is the file's while they run."""
    planned = read_settings(Path(settings))
    outputs = [audit.json for audit in planned if audit.json]
    if len(set(outputs)) < len(outputs):
        raise InputError(f"Two audits in {settings} save their result to one file. Give each its own `json`.")
    with chdir(Path(settings).parent):
        prepared = [
            _prepare(audit, [other.baseline for other in planned if other.baseline]) for audit in planned
        ]
        return Report([_run(audit, *ready) for audit, ready in zip(planned, prepared, strict=True)])


@contextmanager
def _naming(audit: PlannedAudit) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{audit.name}: {error}") from error


def _prepare(audit: PlannedAudit, baselines: list[Path]) -> tuple[Gate, Result | None]:
    """Whatever can be refused before any audit has run."""
    with _naming(audit):
        if audit.json:
            named = [Path(given) for given in audit.keywords.values() if isinstance(given, str)]
            check_output(audit.json, [*baselines, *named])
        if audit.baseline is None:
            return audit.gate, None
        old = Result.load(audit.baseline)
        return audit.gate.model_copy(update={"baseline": references(old, str(audit.baseline))}), old


def _run(audit: PlannedAudit, gate: Gate, old: Result | None) -> Result:
    note(f"Running {audit.name}.")
    with _naming(audit):
        result = audit.run(**audit.keywords, gate=gate)
        if old:
            check_comparable(result, old, str(audit.baseline))
        if audit.json:
            result.save(audit.json)
    return result
