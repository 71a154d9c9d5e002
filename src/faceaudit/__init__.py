"""Measure what a face model or a set of redacted pictures reveals about the people in it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faceaudit.attributes.audit import infer as infer
    from faceaudit.errors import InputError as InputError
    from faceaudit.results.gate import Gate as Gate
    from faceaudit.results.result import Result as Result

# Imported on first use, so that `--help` and `report` never wait for torch.
_HOMES = {
    "Gate": "results.gate",
    "InputError": "errors",
    "Result": "results.result",
    "infer": "attributes.audit",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'faceaudit' has no attribute {name!r}")
    return getattr(import_module(f"faceaudit.{_HOMES[name]}"), name)
