"""Whatever a network returns becomes one row of numbers per picture."""

import math
import re
from collections.abc import Mapping
from typing import Any

from faceaudit.errors import InputError
from faceaudit.models.model import EMBEDDING_WIDTHS, Model

_SCORES = "logit|score|prob|class|pred"
_FEATURES = "embed|feat|pool"


def main_output(returned: Any, model: Model) -> Any:
    """The class scores or, of a headless model, the embedding.

    Among several outputs it goes by their names, then by their widths, and else takes the first.
    """
    if hasattr(returned, "shape"):
        return returned
    if isinstance(returned, list | tuple):
        parts = dict(zip(getattr(returned, "_fields", map(str, range(len(returned)))), returned, strict=True))
    else:
        parts = dict(returned if isinstance(returned, Mapping) else getattr(returned, "__dict__", {}))
    if not parts:
        raise InputError(
            f"The model returned {type(returned).__name__}. It must return a row of numbers per picture."
        )
    wide = {
        str(name): part
        for name, part in parts.items()
        if len(getattr(part, "shape", ())) > 1 and part.shape[1] > 1
    }
    if "pooler_output" not in wide and len(getattr(wide.get("last_hidden_state"), "shape", ())) == 3:
        wide["last_hidden_state"] = wide["last_hidden_state"][:, 0]  # a vision transformer's class token
    wanted, other = (_FEATURES, _SCORES) if model.headless else (_SCORES, _FEATURES)

    def merit(name: str) -> tuple[bool, ...]:
        shape, key = wide[name].shape, name.lower()
        return (
            math.prod(shape[1:]) == max(shape[1:]),
            key == "logits" and not model.headless,
            bool(re.search(wanted, key)),
            not re.search(other, key),
            shape[1] == model.people and not model.headless,
            (shape[1] in EMBEDDING_WIDTHS) == model.headless,
        )

    return wide[max(wide, key=merit)] if wide else list(parts.values())
