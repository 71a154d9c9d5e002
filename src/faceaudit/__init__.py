"""Measure what a face model or a set of redacted pictures reveals about the people in it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faceaudit.attack_sets.craft import craft as craft
    from faceaudit.attack_sets.definitions import Attribute as Attribute
    from faceaudit.attack_sets.filter import filter_candidates as filter_candidates
    from faceaudit.attack_sets.label import label_classes as label_classes
    from faceaudit.audits.attributes.audit import infer as infer
    from faceaudit.audits.reidentification.audit import redact_test as redact_test
    from faceaudit.errors import InputError as InputError
    from faceaudit.explanation.explain import explain as explain
    from faceaudit.models.loading import load as load
    from faceaudit.results.gate import Gate as Gate
    from faceaudit.results.gate import Limit as Limit
    from faceaudit.results.gate import Waiver as Waiver
    from faceaudit.results.result import Result as Result
    from faceaudit.workflows.check import check as check
    from faceaudit.workflows.demo import demo as demo
    from faceaudit.workflows.fetch import fetch as fetch
    from faceaudit.workflows.redact import redact as redact
    from faceaudit.workflows.repair.repair import repair as repair
    from faceaudit.workflows.report import Report as Report
    from faceaudit.workflows.report import report as report
    from faceaudit.workflows.train import train as train

# Imported on first use, so that `--help` and `report` never wait for torch.
_HOMES = {
    "Attribute": "attack_sets.definitions",
    "Gate": "results.gate",
    "InputError": "errors",
    "Limit": "results.gate",
    "Report": "workflows.report",
    "Result": "results.result",
    "Waiver": "results.gate",
    "check": "workflows.check",
    "craft": "attack_sets.craft",
    "demo": "workflows.demo",
    "explain": "explanation.explain",
    "fetch": "workflows.fetch",
    "filter_candidates": "attack_sets.filter",
    "infer": "audits.attributes.audit",
    "label_classes": "attack_sets.label",
    "load": "models.loading",
    "redact": "workflows.redact",
    "redact_test": "audits.reidentification.audit",
    "repair": "workflows.repair.repair",
    "report": "workflows.report",
    "train": "workflows.train",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'faceaudit' has no attribute {name!r}")
    return getattr(import_module(f"faceaudit.{_HOMES[name]}"), name)
