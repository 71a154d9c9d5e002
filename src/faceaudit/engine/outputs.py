"""Whatever a network returns becomes one row of numbers per picture."""

from collections.abc import Mapping
from typing import Any

from faceaudit.errors import InputError


def main_output(returned: Any) -> Any:
    """The logits if they are named, or else the first array with several numbers per picture."""
    if hasattr(returned, "shape"):
        return returned
    for name in ("logits", "pooler_output"):
        named = returned.get(name) if isinstance(returned, Mapping) else getattr(returned, name, None)
        if named is not None:
            return named
    parts = list(returned.values()) if isinstance(returned, Mapping) else returned
    if isinstance(parts, list | tuple) and parts:
        wide = [part for part in parts if len(getattr(part, "shape", ())) > 1 and part.shape[1] > 1]
        return wide[0] if wide else parts
    raise InputError(
        f"The model returned {type(returned).__name__}. It must return a row of numbers per picture."
    )
