"""How a target is to be fed: found from the --verify photos, or else assumed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faceaudit.data.pictures import picture_shape
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import gather, is_main
from faceaudit.execution.progress import note
from faceaudit.models.model import Preprocessing
from faceaudit.recognition.halving import Matcher, SuccessiveHalving
from faceaudit.recognition.preprocessing import (
    ARCFACE_SIZES,
    USUAL_SIZES,
    Shape,
    best_preprocessing,
    usable_sizes,
    variants,
)
from faceaudit.targets.verify import Verification

_LARGEST_OWN_SIDE = 320
_CONFIRMED = 160  # photos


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
    aligns = "align" in engine.model.usual or (embeds and usual.size in ARCFACE_SIZES)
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
    halving = SuccessiveHalving(engine, verification.photos, verification.classes, match, aligns)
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
    found = best_preprocessing(halving, start, sizes, crops)
    best, fields = found or start, ("size", "mean", "std", "bgr", *["align"] * aligns)
    searched = [name for name in fields if found and name not in known]
    fixed = (engine.model.is_graph or engine.model.usual) and "size" in known
    near = variants(best, sizes if fixed else [*own, *USUAL_SIZES], crops, aligns)
    stated = [v for v in near if any(getattr(v, name) != getattr(best, name) for name in known)]
    return Found(best, searched, _clearly_better(halving, halving.winner(best, stated), best), aligns)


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
