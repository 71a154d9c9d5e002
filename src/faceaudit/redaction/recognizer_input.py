"""Finding how a recogniser wants its input, on aligned faces."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from faceaudit.engine.inference import Engine, ModelFailure
from faceaudit.engine.runtime import Runtime
from faceaudit.models.model import Model, Preprocessing
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.targets.search import SCALES, usable_sizes

PEOPLE = 24  # so many are enough to tell
_CLEAR_GAIN = 1.05  # over a more usual choice


def with_best_preprocessing(
    model: Model, first: np.ndarray, second: np.ndarray | None, runtime: Runtime
) -> Engine:
    """`first` and `second` show the same people, aligned already, so the engine only fits and scales them."""
    known: dict[str, Any] = model.known | {"align": "none", "crop": 1.0}
    engine = Engine(replace(model, known=known), runtime)

    # A picture matches its own copy in either channel order, so only another photo can show which is right.
    orders, second = (
        ([], relit(first)) if second is None else ([{"bgr": not model.preprocessing.bgr}], second)
    )

    def merit(preprocessing: Preprocessing) -> float:
        """How many standard deviations a photo's own person stands above the others."""
        try:
            enrolled, shown = (
                unit(
                    np.concatenate(
                        [
                            engine.run(list(side[i : i + 12]), "", preprocessing)
                            for i in range(0, len(side), 12)
                        ]
                    )
                )
                for side in (first, second)
            )
        except ModelFailure:
            return -np.inf
        scores = Gallery.enrol(enrolled, np.arange(len(enrolled)), centred=True).by_template(shown)
        others = scores[~np.eye(len(scores), dtype=bool)]
        return float((scores.trace() / len(scores) - others.mean()) / (others.std() + 1e-3))

    sizes = usable_sizes(engine, [(112, 112)])[0][:5]
    best = replace(engine.model.preprocessing, size=sizes[0])
    choices: list[Sequence[dict[str, Any]]] = [
        SCALES,
        [{"size": size} for size in sizes],
        orders,
    ]
    for changes in choices:
        rivals = list(dict.fromkeys([best, *(replace(best, **change | known) for change in changes)]))
        if len(rivals) > 1:
            merits = [merit(rival) * (_CLEAR_GAIN if rival == best else 1) for rival in rivals]
            best = rivals[int(np.argmax(merits))]
    return Engine(replace(model, known=asdict(best)), runtime)


def relit(crops: np.ndarray) -> np.ndarray:
    """Mirrored and lit from one side, to stand in for another photo."""
    light = np.linspace((0.35, 0.3, 0.25), (1.3, 1.2, 1.1), crops.shape[2])
    return (crops[:, :, ::-1] * light).clip(0, 255).astype(np.uint8)
