"""The audits. The gate, baselines, `check` and the reports know one only by its `AuditKind`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faceaudit.reports.document import Outline
    from faceaudit.results.findings import Detail
    from faceaudit.results.result import Result

# By the name of its command. Each lives with its audit, in a module that loads quickly.
AUDIT_KINDS = {
    "infer": "faceaudit.audits.attributes.kind:KIND",
    "membership": "faceaudit.audits.membership.kind:KIND",
    "redact-test": "faceaudit.audits.reidentification.kind:KIND",
    "reconstruct": "faceaudit.audits.reconstruction.kind:KIND",
}

type ControlKey = tuple[str, str | None, str | None]  # a control's name, subject and view


@dataclass(frozen=True)
class AuditKind:
    title: str  # it ends in "audit"
    subject: str  # what a finding is about
    function: str  # as `module:name`. It takes a `gate`, and its other keywords are its keys in the settings.
    detail: type[Detail]
    breadth: Callable[
        [str], Any
    ]  # of a view, a number or a set: an attack in one counts in every broader one
    required: Callable[[Result], Iterable[ControlKey]]  # a control that is missing counts as not run
    outline: Outline
    asks: str | None = (
        None  # of a model, in a word or two. A report without this audit lists it as not tested.
    )
    # Views that only some inputs have. A gate that says nothing of one holds it to the limit of the view named here.
    occasional: Mapping[str, str] = field(default_factory=dict)
    shows_ungated: bool = False  # findings that are not gated lead its report too
    voiding: Collection[str] = ()  # controls that, if they fail, make even a leak that was found inconclusive
    protocol: Mapping[str, object] = field(default_factory=dict)  # what a result means by leaving a key out
    # The protocol's keys that a new audit takes from its baseline, with the values that may be taken.
    repeated: Mapping[str, Collection[object]] = field(default_factory=dict)
    # Its keys that only add attacks. Those that ran are compared in their place.
    additive: Collection[str] = ()
    # What would make a result read lower than its baseline. With none, every attack of the baseline must have run.
    weaker: Callable[[Result, Result], Iterable[str]] | None = None
    proved: Callable[[Result], bool] = lambda result: False  # it has no findings, since it needs none to pass
    retired: Collection[str] = ()  # the names of attacks that earlier releases ran, and that found no more


def audit_kind(name: str) -> AuditKind:
    return resolve_name(AUDIT_KINDS[name])
