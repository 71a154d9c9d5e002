"""A recogniser that is fine-tuned on the attacker's own gallery to see through this redaction."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceaudit.audits.reidentification.attackers.attack_input import AttackInput, TrainingSet
from faceaudit.audits.reidentification.attackers.recognizer import embeddings, matched
from faceaudit.data.pictures import read_fitted
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.execution.threads import prefetch
from faceaudit.models.model import Model
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.recognition.recognizer import Recognizer
from faceaudit.regions.geometry import grown

_BATCH = 32
_STEPS, _MOST_EPOCHS = 240, 20
_LONGER = 4  # times, with --thorough or an accelerator


@dataclass(frozen=True, eq=False)
class Adaptation:
    recognizer: Recognizer
    trainable: Model  # the same network as a torch module
    runtime: Runtime
    thorough: bool

    def by_both_galleries(self, seen: AttackInput) -> np.ndarray:
        """The embeddings that it restores are matched with the clear gallery's, and with the redacted one's."""
        if seen.training_set.redacted[0].blank:  # no face is left to see
            return seen.ties()
        by_clear = matched(seen, seen.training_set.derived(_trained, self), seen.faces, self.recognizer)
        return (by_clear + self.by_redacted_gallery(seen)) / 2

    def by_redacted_gallery(self, seen: AttackInput) -> np.ndarray:
        if seen.training_set.redacted[0].blank:
            return seen.ties()
        restoring = seen.training_set.derived(_trained, self)
        return matched(seen, restoring, seen.redacted, restoring)


def _trained(training_set: TrainingSet, adaptation: Adaptation) -> Recognizer:
    from faceaudit.training.adaptation import adapted

    recognizer = adaptation.recognizer
    runtime = adaptation.runtime
    kept = training_set.kept
    steps = min(_STEPS, max(_STEPS // 4, _MOST_EPOCHS * len(kept) // _BATCH))
    steps *= _LONGER ** (adaptation.thorough + (runtime.torch_device().type != "cpu"))
    (clear,) = training_set.clear.per_face(embeddings, recognizer)
    person = training_set.person[kept]
    # Half of each target is the person's mean, which leaves out what belongs to one photo.
    targets = unit(clear[kept] + Gallery(clear[kept], person).templates[person])
    batches = _batches(training_set, recognizer, steps, runtime.seed)
    model = replace(adaptation.trainable, known=recognizer.model.known)
    return Recognizer(Engine(adapted(model, batches, steps, targets, runtime), runtime))


def _batches(
    training_set: TrainingSet, recognizer: Recognizer, steps: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    pictures = training_set.redacted[0].pictures
    side = recognizer.side
    kept = training_set.kept
    faces = [(frame, face) for frame in pictures.frames for face in frame.named]
    shuffling = np.random.default_rng(seed)
    order = np.concatenate([shuffling.permutation(len(kept)) for _ in range(-(-steps * _BATCH // len(kept)))])

    def example(row: int, rng: np.random.Generator) -> np.ndarray:
        frame, face = faces[kept[row]]
        if pictures.follows_boxes:  # a mosaic on another grid is a new example
            shares = rng.normal(0, 0.03, 4)
            detected = face.detected and grown(face.detected, *shares)
            moved = replace(face, box=grown(face.box, *shares), detected=detected)
            frame = replace(frame, faces=[moved if one is face else one for one in frame.faces])
            face = moved
        crop = training_set.redacted[int(rng.integers(len(training_set.redacted)))].crop
        pixels = _varied(crop.cut(pictures.shown(frame), face, side), rng)
        return read_fitted(pixels, recognizer.model.preprocessing.size)

    def batch(step: int) -> tuple[np.ndarray, np.ndarray]:
        rows = order[step * _BATCH : (step + 1) * _BATCH]
        rng = np.random.default_rng([seed, step])
        return np.stack([example(row, rng) for row in rows]), rows

    return prefetch(batch, range(steps), 4)


def _varied(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side = len(pixels)
    warp = cv2.getRotationMatrix2D((side / 2, side / 2), rng.normal(0, 2), rng.normal(1, 0.02))
    warp[:, 2] = warp[:, 2] + rng.normal(0, 0.01 * side, 2)
    pixels = cv2.warpAffine(pixels, warp, (side, side), borderMode=cv2.BORDER_REPLICATE)
    gains = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.04, 3))
    pixels = cv2.transform(pixels, np.diag(gains))
    return cv2.flip(pixels, 1) if rng.random() < 0.5 else pixels
