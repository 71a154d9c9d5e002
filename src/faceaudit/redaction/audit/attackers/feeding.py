"""Finding how a recogniser wants its input, on the clear gallery."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from faceaudit.engine.inference import Engine, ModelFailure
from faceaudit.engine.runtime import Runtime
from faceaudit.faces.frames import Frame
from faceaudit.models.model import Model, Preprocessing
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.redaction.audit.attackers.recognizer import LARGEST_SIDE
from faceaudit.redaction.audit.crops import Crop, Pictures
from faceaudit.targets.search import SCALES, usable_sizes

_PEOPLE = 24
_CLEAR_GAIN = 1.05  # over a more usual choice


def fed_rightly(model: Model, gallery: Sequence[Frame], crop: Crop, runtime: Runtime) -> Engine:
    """The crops are aligned already, so the engine only fits and scales them."""
    known: dict[str, Any] = model.known | {"align": "none", "crop": 1.0}
    engine = Engine(replace(model, known=known), runtime)
    first, second = _pairs(gallery, crop)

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
        [{"bgr": not best.bgr}],
    ]
    for changes in choices:
        rivals = list(dict.fromkeys([best, *(replace(best, **change | known) for change in changes)]))
        if len(rivals) > 1:
            merits = [merit(rival) * (_CLEAR_GAIN if rival == best else 1) for rival in rivals]
            best = rivals[int(np.argmax(merits))]
    return Engine(replace(model, known=asdict(best)), runtime)


def _pairs(gallery: Sequence[Frame], crop: Crop) -> tuple[np.ndarray, np.ndarray]:
    """Two crops of each of some people. For someone with one photo, the second is mirrored and lit from one side."""
    photos: dict[str | None, list[Frame]] = {}
    for frame in gallery:
        for face in frame.named:
            photos.setdefault(face.person, []).append(replace(frame, faces=[face]))
    chosen = sorted(photos.values(), key=lambda own: len(own) < 2)[:_PEOPLE]
    first, second = (Pictures([own[end] for own in chosen]).cut([crop], LARGEST_SIDE)[0] for end in (0, -1))
    light = np.linspace((0.35, 0.3, 0.25), (1.3, 1.2, 1.1), LARGEST_SIDE)
    alone = [len(own) < 2 for own in chosen]
    second[alone] = (second[alone][:, :, ::-1] * light).clip(0, 255)
    return first, second
