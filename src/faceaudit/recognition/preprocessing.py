"""Finding the preprocessing under which a model best recognises its own people."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from faceaudit.engine.inference import Engine, ModelFailure
from faceaudit.models.model import Preprocessing
from faceaudit.recognition.halving import SuccessiveHalving

_SCALES = [
    {"mean": (0.5,) * 3, "std": (0.5,) * 3},
    {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)},
    {"mean": (0.0,) * 3, "std": (1.0,) * 3},
    {"mean": (0.0,) * 3, "std": (1 / 255,) * 3},
    {"mean": (0.45,) * 3, "std": (1 / 255,) * 3},  # Caffe's and VGGFace's: 0–255, less about the mean
]
ARCFACE_SIZES = [(112, 112), (112, 96)]
USUAL_SIZES = [(224, 224), *ARCFACE_SIZES, (160, 160), (128, 128), (256, 256), (96, 96), (64, 64), (299, 299)]
_SAMPLE = 16  # photos
_MOST_MOVES = 8

type Shape = tuple[int, int]
type Fields = dict[str, Any]
type Near = Callable[[Preprocessing], list[Preprocessing]]


def usable_sizes(engine: Engine, own: Sequence[Shape] = ()) -> tuple[list[Shape], int]:
    """The sizes that the model may be meant for, the likeliest first, and the width of its outputs.

    A network with no global pooling may run on a larger picture than it was built for, but gives more numbers then.
    """
    first, failures = engine.model.preprocessing, []
    sizes = [first.size] if "size" in engine.model.known else list(dict.fromkeys([*own, *USUAL_SIZES]))

    @cache
    def width(size: Shape) -> float:
        grey = np.full((*size, 3), 128, np.uint8)
        try:
            return engine.run([grey], "", replace(first, size=size, align="none")).shape[1]
        except ModelFailure as failure:
            failures.append(failure)
            return math.inf

    if width(sizes[0]) < math.inf and width(sizes[0]) == width(min(sizes, key=math.prod)):
        return sizes, int(width(sizes[0]))
    if (least := min(map(width, sizes))) == math.inf:
        raise failures[0]
    return [size for size in sizes if width(size) == least], int(least)


def best_preprocessing(
    halving: SuccessiveHalving, start: Preprocessing, sizes: list[Shape], crops: bool
) -> Preprocessing | None:
    """None if the model recognises nobody under any, since among failures the least bad one means nothing.

    What is known of the model stays. `crops` says that the photos are not square.
    """
    known = halving.engine.model.known

    def near(incumbent: Preprocessing) -> list[Preprocessing]:
        return [replace(variant, **known) for variant in variants(incumbent, sizes, crops, halving.aligns)]

    best = _climb(halving, start, near)
    if not _works(halving, best):
        grid = product(sizes[:6], _SCALES, ["none", "arcface"] if halving.aligns else ["none"])
        far = [{"size": size, "align": align, **scale, **known} for size, scale, align in grid]
        best = _climb(halving, halving.winner(best, [replace(start, **change) for change in far]), near)
    return _plainest(halving, best, start, near, known) if _works(halving, best) else None


def _plainest(
    halving: SuccessiveHalving, best: Preprocessing, start: Preprocessing, near: Near, known: Fields
) -> Preprocessing:
    """A choice stands only if it clearly beats each more usual one."""
    if best.align != start.align:
        plain = replace(best, align=start.align)
        plain = _climb(
            halving, plain, lambda incumbent: [v for v in near(incumbent) if v.align == start.align]
        )
        best = halving.winner(plain, [best])
    scales = [{"mean": start.mean, "std": start.std}, *_SCALES]
    for choices in (scales, *([{name: getattr(start, name)}] for name in ("bgr", "crop", "size"))):
        plainer = (replace(best, **change | known) for change in choices)
        best = next((usual for usual in plainer if halving.winner(usual, [best]) == usual), best)
    return best


def variants(base: Preprocessing, sizes: list[Shape], crops: bool, aligns: bool) -> list[Preprocessing]:
    """One step away. Alignment and scale change together too, since either being wrong can hide the other."""
    ladder = sorted({base.size, *(size for size in sizes if size[0] == size[1])}, key=math.prod)
    place = ladder.index(base.size)
    arcface = [size for size in ARCFACE_SIZES[:1] if size in sizes]
    steps = [sizes[0], *ladder[max(0, place - 1) : place + 2], *arcface]
    changes: list[Fields] = [*_SCALES, {"bgr": not base.bgr}, *({"size": size} for size in steps)]
    if crops and base.align == "none":
        changes += [{"crop": 1.0}, {"crop": None}]
    if aligns and base.align == "none":
        size = next((size for size in ARCFACE_SIZES if size in sizes), base.size)
        changes += [{"align": "arcface"}, *({"align": "arcface", "size": size, **scale} for scale in _SCALES)]
    elif aligns:
        changes += [{"align": "none", "size": size} for size in steps]
    return [replace(base, **change) for change in changes]


def _climb(halving: SuccessiveHalving, incumbent: Preprocessing, near: Near) -> Preprocessing:
    for _ in range(_MOST_MOVES):
        if (winner := halving.winner(incumbent, near(incumbent))) == incumbent:
            break
        incumbent = winner
    return incumbent


def _works(halving: SuccessiveHalving, preprocessing: Preprocessing) -> bool:
    """Whether the photos' own classes stand out at all."""
    margins, hits = halving.measure(preprocessing, _SAMPLE)
    return bool(margins.mean() > 0.7 and hits.any())
