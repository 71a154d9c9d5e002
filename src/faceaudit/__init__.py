"""Measure what a face model or a set of redacted pictures reveals about the people in it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faceaudit.attributes.audit import infer as infer
    from faceaudit.attributes.crafting.craft import craft as craft
    from faceaudit.attributes.crafting.definitions import Attribute as Attribute
    from faceaudit.attributes.crafting.filtering import filter_candidates as filter_candidates
    from faceaudit.attributes.crafting.labelling import label_classes as label_classes
    from faceaudit.attributes.explain import explain as explain
    from faceaudit.attributes.train import train as train
    from faceaudit.errors import InputError as InputError
    from faceaudit.redaction.audit import redact_test as redact_test
    from faceaudit.redaction.release import redact as redact
    from faceaudit.results.gate import Gate as Gate
    from faceaudit.results.gate import Limit as Limit
    from faceaudit.results.gate import Waiver as Waiver
    from faceaudit.results.result import Result as Result
    from faceaudit.workflows.check import check as check
    from faceaudit.workflows.demo import demo as demo
    from faceaudit.workflows.review import Report as Report
    from faceaudit.workflows.review import report as report

# Imported on first use, so that `--help` and `report` never wait for torch.
_HOMES = {
    "Attribute": "attributes.crafting.definitions",
    "Gate": "results.gate",
    "InputError": "errors",
    "Limit": "results.gate",
    "Report": "workflows.review",
    "Result": "results.result",
    "Waiver": "results.gate",
    "check": "workflows.check",
    "craft": "attributes.crafting.craft",
    "demo": "workflows.demo",
    "explain": "attributes.explain",
    "filter_candidates": "attributes.crafting.filtering",
    "infer": "attributes.audit",
    "label_classes": "attributes.crafting.labelling",
    "redact": "redaction.release",
    "redact_test": "redaction.audit",
    "report": "workflows.review",
    "train": "attributes.train",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'faceaudit' has no attribute {name!r}")
    return getattr(import_module(f"faceaudit.{_HOMES[name]}"), name)
