"""Finding the preprocessing under which a model best recognises its own people."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.pictures import picture_shape
from faceaudit.engine.inference import Engine, ModelFailure
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import gather, is_main
from faceaudit.execution.progress import note
from faceaudit.models.model import Preprocessing
from faceaudit.recognition.halving import Matcher, SuccessiveHalving
from faceaudit.targets.verify import Verification

SCALES = [
    {"mean": (0.5,) * 3, "std": (0.5,) * 3},
    {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)},
    {"mean": (0.0,) * 3, "std": (1.0,) * 3},
    {"mean": (0.0,) * 3, "std": (1 / 255,) * 3},
    {"mean": (0.45,) * 3, "std": (1 / 255,) * 3},  # Caffe's and VGGFace's: 0–255, less about the mean
]
_ARCFACE_SIZES = [(112, 112), (112, 96)]
_USUAL_SIZES = [
    (224, 224),
    *_ARCFACE_SIZES,
    (160, 160),
    (128, 128),
    (256, 256),
    (96, 96),
    (64, 64),
    (299, 299),
]
_LARGEST_OWN_SIDE = 320
_SAMPLE, _CONFIRMED = 16, 160  # photos
_MOST_MOVES = 8

type Shape = tuple[int, int]
type Fields = dict[str, Any]
type Near = Callable[[Preprocessing], list[Preprocessing]]


@dataclass(frozen=True)
class Found:
    preprocessing: Preprocessing
    searched: list[str]  # the fields that the photos decided; other unstated ones are assumed
    better: Preprocessing | None = None  # it clearly beats what was stated
    tried_aligning: bool = False


def own_sizes(photos: Sequence[Path]) -> list[Shape]:
    """The photos' own shape and its central square, if they share one that a network might take."""
    shapes = set(map(picture_shape, photos))
    shape = shapes.pop() if len(shapes) == 1 else None
    return [shape, (min(shape), min(shape))] if shape and max(shape) <= _LARGEST_OWN_SIDE else []


def usable_sizes(engine: Engine, own: Sequence[Shape] = ()) -> tuple[list[Shape], int]:
    """The sizes that the model may be meant for, the likeliest first, and the width of its outputs.

    A network with no global pooling may run on a larger picture than it was built for, but gives more numbers then.
    """
    first, failures = engine.model.preprocessing, []
    sizes = [first.size] if "size" in engine.model.known else list(dict.fromkeys([*own, *_USUAL_SIZES]))

    @cache
    def width(size: Shape) -> float:
        try:
            return engine.run(
                [np.full((*size, 3), 128, np.uint8)], "", replace(first, size=size, align="none")
            ).shape[1]
        except ModelFailure as failure:
            failures.append(failure)
            return math.inf

    if width(sizes[0]) < math.inf and width(sizes[0]) == width(min(sizes, key=math.prod)):
        return sizes, int(width(sizes[0]))
    if (least := min(map(width, sizes))) == math.inf:
        raise failures[0]
    return [size for size in sizes if width(size) == least], int(least)


def find_preprocessing(
    engine: Engine, runtime: Runtime, verification: Verification | None, match: Matcher, embeds: bool
) -> Found:
    """`embeds` says that this is an embedding model. Under a launcher, the first process decides for all."""
    if not is_main():
        return gather([])[0]
    known, usual = engine.model.known, engine.model.preprocessing
    # A classifier that is known to take plain crops is no reason to fetch a detector.
    wanted = runtime.detector is not None or embeds or known.get("align") != "none"
    if verification:
        note("Checking the preprocessing against the --verify photos.")
        return gather([_search(engine, verification, match, wanted and _can_align(engine, runtime))])[0]
    usual = replace(usual, size=usable_sizes(engine)[0][0])
    aligns = "align" in engine.model.usual or (embeds and usual.size in _ARCFACE_SIZES)
    if aligns and "align" not in known and _can_align(engine, runtime):
        usual = replace(usual, align=engine.model.alignment)
    return gather([Found(usual, [])])[0]


def _can_align(engine: Engine, runtime: Runtime) -> bool:
    try:
        return bool(engine.reader.detector)
    except InputError:
        if runtime.detector is not None or engine.model.preprocessing.align != "none":
            raise
        return False


def _search(engine: Engine, verification: Verification, match: Matcher, aligns: bool) -> Found:
    halving = SuccessiveHalving(engine, verification, match, aligns)
    known = engine.model.known
    halving.keep(sample := verification.photos[:8])
    own = own_sizes(sample)
    crops = any(height != width for height, width in map(picture_shape, sample))
    sizes = usable_sizes(engine, own)[0]
    start = replace(engine.model.preprocessing, size=sizes[0])
    # Aligning costs such photos nothing, and the attack pictures may need it.
    usually = "align" in engine.model.usual or 2 * sum(map(engine.reader.is_aligned, sample)) > len(sample)
    if aligns and usually and "align" not in known:
        start = replace(start, align=engine.model.alignment)

    def near(incumbent: Preprocessing) -> list[Preprocessing]:
        return [replace(variant, **known) for variant in _variants(incumbent, sizes, crops, aligns)]

    best = _climb(halving, start, near)
    if not _works(halving, best):
        grid = product(sizes[:6], SCALES, ["none", "arcface"] if aligns else ["none"])
        far = [{"size": size, "align": align, **scale, **known} for size, scale, align in grid]
        best = _climb(halving, halving.winner(best, [replace(start, **change) for change in far]), near)
    searched = [name for name in ("size", "mean", "std", "bgr") if name not in known]
    if aligns and "align" not in known:
        searched.append("align")
    if _works(halving, best):
        best = _plainest(halving, best, start, near, known)
    else:  # among failures, the least bad one means nothing
        best, searched = start, []
    fixed = (engine.model.is_graph or engine.model.usual) and "size" in known
    variants = _variants(best, sizes if fixed else [*own, *_USUAL_SIZES], crops, aligns)
    stated = [v for v in variants if any(getattr(v, name) != getattr(best, name) for name in known)]
    return Found(best, searched, _clearly_better(halving, halving.winner(best, stated), best), aligns)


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
    scales = [{"mean": start.mean, "std": start.std}, *SCALES]
    for choices in (scales, *([{name: getattr(start, name)}] for name in ("bgr", "crop", "size"))):
        plainer = (replace(best, **change | known) for change in choices)
        best = next((usual for usual in plainer if halving.winner(usual, [best]) == usual), best)
    return best


def _variants(base: Preprocessing, sizes: list[Shape], crops: bool, aligns: bool) -> list[Preprocessing]:
    """One step away. Alignment and scale change together too, since either being wrong can hide the other."""
    ladder = sorted({base.size, *(size for size in sizes if size[0] == size[1])}, key=math.prod)
    place = ladder.index(base.size)
    steps = [
        sizes[0],
        *ladder[max(0, place - 1) : place + 2],
        *(size for size in _ARCFACE_SIZES[:1] if size in sizes),
    ]
    changes: list[Fields] = [*SCALES, {"bgr": not base.bgr}, *({"size": size} for size in steps)]
    if crops and base.align == "none":
        changes += [{"crop": 1.0}, {"crop": None}]
    if aligns and base.align == "none":
        size = next((size for size in _ARCFACE_SIZES if size in sizes), base.size)
        changes += [{"align": "arcface"}, *({"align": "arcface", "size": size, **scale} for scale in SCALES)]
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


def _clearly_better(
    halving: SuccessiveHalving, candidate: Preprocessing, chosen: Preprocessing
) -> Preprocessing | None:
    """The candidate, if its lead shows a stated field to be wrong."""
    if candidate == chosen:
        return None
    lead, error = halving.lead(candidate, chosen, _CONFIRMED)
    gain = (halving.measure(candidate, _CONFIRMED) - halving.measure(chosen, _CONFIRMED))[1].mean()
    # A network may like a slightly larger picture than it was trained on, but never the other channel order.
    return candidate if lead > 4 * error and (gain >= 0.05 or candidate.bgr != chosen.bgr) else None
