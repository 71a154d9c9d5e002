"""The settings file, `faceaudit.toml`: which audits to run, and what each is held to."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from faceaudit.data.toml import read_toml
from faceaudit.errors import InputError
from faceaudit.results.gate import Gate, Limit, MaxLeakage, Waiver
from faceaudit.results.kinds import AUDIT_KINDS, audit_kind
from faceaudit.results.result import Result, is_result

# Keys of an audit's table beside the keywords of its function.
_OWN_KEYS = {
    "max_leakage": MaxLeakage,
    "limit": list[Limit],
    "waiver": list[Waiver],
    "baseline": str,
    "json": str,
}


@dataclass(frozen=True)
class PlannedAudit:
    name: str  # where it stands in the file, for messages
    run: Callable[..., Result]
    keywords: dict[str, Any]
    gate: Gate
    baseline: Path | None
    json: Path | None


def read_settings(path: Path) -> list[PlannedAudit]:
    """Every audit in the file, checked. Its paths are relative to the file's folder."""
    kinds = {kind.replace("-", "_"): kind for kind in AUDIT_KINDS}
    written = read_toml(path, "Put Windows paths in 'single quotes'.")
    stored = _keyed(written, ["max_leakage", *kinds], str(path))
    limit = _checked(stored.get("max_leakage"), MaxLeakage | None, f"{path}: max_leakage")
    planned = []
    for key, kind in kinds.items():
        tables = stored.get(key, [])
        for number, table in enumerate(tables if isinstance(tables, list) else [tables], start=1):
            name = f"{path}, [[{kind}]] number {number}"
            planned.append(_plan(name, resolve_name(audit_kind(kind).function), table, limit, path.parent))
    if not planned:
        tables = " or ".join(f"[[{kind}]]" for kind in AUDIT_KINDS)
        raise InputError(f"{path} holds no audit. Add a table: {tables}.")
    return planned


def _plan(
    name: str, run: Callable[..., Result], table: object, shared_limit: float | None, folder: Path
) -> PlannedAudit:
    own = {key: hint for key, hint in get_type_hints(run).items() if key not in ("return", "gate")}
    types = own | _OWN_KEYS
    given = _keyed(table, types, name)
    for key, record in (("limit", Limit), ("waiver", Waiver)):
        entries = given.get(key, [])
        listed = entries if isinstance(entries, list) else [entries]
        given[key] = [_keyed(entry, record.model_fields, f"{name}, {key}") for entry in listed]
    keywords = {key: _checked(x, types[key], f"{name}: {key}") for key, x in given.items()}
    gate = Gate(
        max_leakage=keywords.pop("max_leakage", shared_limit),
        limits=keywords.pop("limit"),
        waivers=keywords.pop("waiver"),
    )
    if not gate.is_set and "baseline" not in keywords:
        raise InputError(
            f"{name} has no limit and no baseline, so it could never fail. Add max_leakage or baseline."
        )
    # The previous model is the audit's own business.
    stored = "baseline" in keywords and (is_result(folder / keywords["baseline"]) or "baseline" not in own)
    baseline = Path(keywords.pop("baseline")) if stored else None
    json = Path(keywords.pop("json")) if "json" in keywords else None
    return PlannedAudit(name, run, keywords, gate, baseline, json)


def _keyed(table: object, known: Collection[str], where: str) -> dict[str, Any]:
    """The table with its keys spelt as in Python: an option's hyphens become underscores."""
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table of keys, not `{table}`.")
    keyed = {key.replace("-", "_"): entry for key, entry in table.items()}
    if len(keyed) < len(table):
        raise InputError(f"{where} has one key twice, with a hyphen and with an underscore. Keep one.")
    for key in keyed:
        if key not in known:
            close = get_close_matches(key.lower(), known, 1)
            remedy = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(known)}."
            raise InputError(f"{where} has the unknown key `{key}`. {remedy}")
    return keyed


def _checked(given: object, hint: Any, where: str) -> Any:
    try:
        return TypeAdapter(hint, config=ConfigDict(arbitrary_types_allowed=True)).validate_python(given)
    except ValidationError as error:
        problem = error.errors()[0]
        field = f" ({problem['loc'][-1]})" if isinstance(given, list) and isinstance(given[0], dict) else ""
        raise InputError(f"{where}{field} is not usable: {problem['msg']}. Correct it.") from error
