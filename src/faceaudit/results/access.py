"""Levels of access to a model: what an attacker gets to see of each answer."""

import math
import re
from dataclasses import dataclass
from functools import cache

from faceaudit.errors import InputError

_VIEWS = ("embedding", "logits", "probabilities", "top-5", "label")
_WHOLE = {"weights": math.inf, "embedding": 1e20, "logits": 1e19, "probabilities": 1e18}


@dataclass(frozen=True)
class Access:
    name: str
    breadth: float  # an attack at one level can be mounted at every broader one
    classes: int | None = None  # how many an answer names, if not all
    threshold: float | None = None  # under this score, it names nobody


@cache
def read_access(text: str) -> Access:
    name = text.strip().lower().replace("scores", "logits")  # as reports call an embedding model's
    if name in _WHOLE:
        return Access(name, _WHOLE[name])
    if match := re.fullmatch(r"label|top-([1-9]\d*)", name):
        return Access(name, int(match[1] or 1), int(match[1] or 1))
    if match := re.fullmatch(r"match:\s*(-?0?\.\d+|0)", name):
        threshold = float(match[1])
        return Access(f"match:{threshold:.10f}".rstrip("0").rstrip("."), (1 - threshold) / 2, 1, threshold)
    raise InputError(
        "--access is weights, embedding, logits, probabilities, top-K (such as top-5), label, or match:SCORE with a "
        f"cosine or a probability under 1 (such as match:0.4), not `{text}`."
    )


def choose_views(access: Access, withheld: str | None, embeds: bool) -> tuple[str, list[str]]:
    """The level of access to gate, and all that can be scored, from the widest."""
    widest = read_access(withheld or ("embedding" if embeds else "logits"))
    gated = widest if access.breadth > widest.breadth else access
    views = {view for view in (*map(read_access, _VIEWS), gated) if view.breadth <= widest.breadth}
    return gated.name, [view.name for view in sorted(views, key=lambda view: (-view.breadth, view.name))]
