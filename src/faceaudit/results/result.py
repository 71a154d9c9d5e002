"""The stored result of an audit, complete enough to be judged again under another gate."""

import json
import platform
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, JsonValue, ValidationError, model_validator

from faceaudit.data.files import fingerprint, opening
from faceaudit.data.output import write_text
from faceaudit.data.output_locks import check_output
from faceaudit.data.tables import read_text
from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.results.findings import (
    AttackSetSummary,
    Control,
    Exposure,
    Finding,
    ReleaseSummary,
    RepairSummary,
    Restriction,
    Utility,
)
from faceaudit.results.gate import Gate
from faceaudit.results.kinds import AUDIT_KINDS
from faceaudit.results.record import Record

FORMAT_VERSION = 1
START = r'\s*\{\s*"format_version":\s*\d+,\s*"kind":\s*"[\w-]+",\s*"verdict"'  # how a saved result begins
type Verdict = Literal["pass", "fail", "inconclusive"]
EXIT_CODES: dict[Verdict | None, int] = {"pass": 0, None: 0, "fail": 1, "inconclusive": 3}


class Input(Record):
    """Something that was audited. `name` is the last part of its path, since the rest may name a person."""

    role: str
    name: str
    sha256: str | None
    files: int = 1

    @classmethod
    def of(cls, role: str, path: Path, files: Sequence[Path] | None = None) -> Self:
        files = [path] if files is None else files
        name = Path(path).absolute().name.encode(errors="replace").decode()
        return cls(role=role, name=name, sha256=fingerprint(files), files=len(files))


def _versions() -> dict[str, str]:
    from importlib.metadata import version

    used = [name for name in ("numpy", "torch", "onnxruntime", "diffusers") if name in sys.modules]
    # By module, since a distribution may have another name, as onnxruntime-gpu has.
    versions: dict[str, str] = {name: str(sys.modules[name].__version__) for name in used}
    return {"python": platform.python_version(), "faceaudit": version("faceaudit"), **versions}


class Audited(Record):
    inputs: list[Input]
    settings: dict[str, JsonValue]
    # Settings that change the attacker's strength. A baseline must share them to be comparable.
    protocol: dict[str, JsonValue] = {}
    seed: int
    versions: dict[str, str] = Field(default_factory=_versions)
    time: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))


class Result(Record):
    format_version: Literal[1] = 1
    kind: str = Field(json_schema_extra={"enum": [*AUDIT_KINDS]})
    verdict: Verdict | None = None
    gate: Gate = Field(default_factory=Gate)
    findings: list[Finding]
    controls: list[Control]
    exposures: list[Exposure] = []
    utility: list[Utility] = []
    restrictions: list[Restriction] = []
    repair: RepairSummary | None = None
    release: ReleaseSummary | None = None
    attack_sets: list[AttackSetSummary] = []
    notes: list[str] = []
    audited: Audited

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.kind not in AUDIT_KINDS:
            raise ValueError(f"this release has no audit `{self.kind}`")
        if len({(f.subject, f.attack, f.view) for f in self.findings}) < len(self.findings):
            raise ValueError("two findings share their subject, attack and view")
        return self

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @property
    def subject(self) -> Input | None:
        """What it is about: the model's file, or the pictures' folder."""
        roles = ("model", "outputs", "released", "probes", "gallery")
        known = [given for role in roles for given in self.audited.inputs if given.role == role]
        return next(iter(known or self.audited.inputs), None)

    def by_subject_and_view(self) -> dict[tuple[str, str], list[Finding]]:
        """The attacks among which the worst decides."""
        groups: dict[tuple[str, str], list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault((finding.subject, finding.view), []).append(finding)
        return groups

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def save(self, path: PathLike) -> None:
        """It replaces an earlier result, and no other file."""
        check_output(Path(path), START)
        write_text(Path(path), self.to_json())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        try:
            stored = json.loads(read_text(Path(path)))
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path} is cut short or is not JSON ({error}). Run the audit again.") from error
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if not isinstance(version, int):
            raise InputError(f"{path} is not a faceaudit result. Give a file that an audit's --json wrote.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, newer than this release's {FORMAT_VERSION}. "
                "Upgrade faceaudit."
            )
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise InputError(
                f"{path} is not a whole faceaudit result ({where}: {problem['msg']}). Run the audit again."
            ) from error


def is_result(path: Path) -> bool:
    """Whether a baseline is meant as a stored result, and not as a model."""
    return path.suffix.lower() == ".json" or (path.is_file() and b'"format_version"' in opening(path, 40))
