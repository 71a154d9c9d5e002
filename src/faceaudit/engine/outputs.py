"""Whatever a network returns becomes one row of numbers per picture."""

import math
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from faceaudit.errors import InputError
from faceaudit.models.model import EMBEDDING_WIDTHS, Model

_SCORES = "logit|score|prob|class|pred"
_FEATURES = "embed|feat|pool"
_PLAIN = (str, bytes, int, float)
_FEW = 10


def named_outputs(returned: Any, name: str = "") -> dict[str, Any]:
    """Everything in it, however it is nested. What has no name goes by its position."""
    if returned is None:
        return {}
    plain = hasattr(returned, "shape") or isinstance(returned, _PLAIN)
    if plain or (isinstance(returned, list) and all(isinstance(part, _PLAIN) for part in returned)):
        return {name or "0": returned}
    if isinstance(returned, list | tuple):
        parts = dict(zip(getattr(returned, "_fields", range(len(returned))), returned, strict=True))
    elif is_dataclass(returned) and not isinstance(returned, Mapping):
        parts = {member.name: getattr(returned, member.name) for member in fields(returned)}
    elif isinstance(returned, Mapping) or not name:
        parts = dict(returned if isinstance(returned, Mapping) else getattr(returned, "__dict__", {}))
    else:
        return {name: returned}
    found = [named_outputs(part, f"{name}.{key}" if name else str(key)) for key, part in parts.items()]
    return {key: part for inner in found for key, part in inner.items()}


def main_output(returned: Any, model: Model) -> Any:
    """The class scores or, of a headless model, the embedding."""
    if hasattr(returned, "shape"):
        return returned
    if not (parts := named_outputs(returned)):
        raise InputError(
            f"The model returned {type(returned).__name__}. It must return a row of numbers per picture."
        )
    if (name := main_name(parts, model)) is None:
        return list(parts.values())
    return _candidates(parts).get(name, parts[name])


def _candidates(parts: Mapping[str, Any]) -> dict[str, Any]:
    wide = {
        name: part
        for name, part in parts.items()
        if len(getattr(part, "shape", ())) > 1
        and max(part.shape[1:]) > 1
        and getattr(part.dtype, "kind", "f") in "fiub"
    }
    if "pooler_output" not in wide and len(getattr(wide.get("last_hidden_state"), "shape", ())) == 3:
        wide["last_hidden_state"] = wide["last_hidden_state"][:, 0]  # a vision transformer's class token
    return wide


def main_name(parts: Mapping[str, Any], model: Model) -> str | None:
    """Among several outputs it goes by their names, then by their widths, and else takes the first."""
    if model.output:
        return model.output
    wide = _candidates(parts)
    wanted, other = (_FEATURES, _SCORES) if model.headless else (_SCORES, _FEATURES)

    def merit(name: str) -> tuple[bool, ...]:
        shape, key = wide[name].shape, name.lower()
        width = max(shape[1:])
        return (
            math.prod(shape[1:]) == width,
            # A head for an attribute has names like those of the scores, but only a few numbers.
            width == model.people or width > (_FEW if model.people or model.headless else 2),
            key == "logits" and not model.headless,
            bool(re.search(wanted, key)),
            not re.search(other, key),
            width == model.people and not model.headless,
            (width in EMBEDDING_WIDTHS) == model.headless,
        )

    return max(wide, key=merit, default=None)
