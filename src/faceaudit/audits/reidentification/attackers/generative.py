"""Restoring a blurred or pixelated face with a diffusion model as the prior, and then recognising it."""

from dataclasses import dataclass
from functools import partial
from itertools import batched

import cv2
import numpy as np

from faceaudit.audits.reidentification.attackers.attack_input import AttackInput, Crops
from faceaudit.audits.reidentification.attackers.recognizer import embeddings, recognised
from faceaudit.execution.progress import progress
from faceaudit.recognition.recognizer import Recognizer
from faceaudit.redaction.methods.generative import context_of
from faceaudit.redaction.methods.redactor import Redactor, cover
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.frames import Frame
from faceaudit.regions.region import Face

_NOISES = (0.45, 0.25)  # of each round of drawing
_CORRECTIONS, _BATCH = 8, 16


@dataclass(frozen=True, eq=False)
class Restorer:
    """The model draws, and its face is then corrected until this `method` would turn it into the redacted one."""

    redactor: Redactor
    method: Method
    recognizer: Recognizer

    def by_clear_gallery(self, seen: AttackInput) -> np.ndarray:
        (known,) = seen.faces.per_face(embeddings, self.recognizer)
        return recognised(seen.probes.derived(_embedded, self), known, seen.person)

    def restored(self, shown: list[tuple[Frame, Face, np.ndarray]], first: int) -> list[np.ndarray]:
        """Each redacted picture with that one face restored. `first` seeds the first of them."""
        mask, guesses = self.redactor.mask, [pixels.copy() for *_, pixels in shown]
        contexts = [context_of(face.box, mask, pixels.shape) for _, face, pixels in shown]
        holes = [
            mask.holes([face.box], pixels.shape)[at]
            for (_, face, pixels), at in zip(shown, contexts, strict=True)
        ]
        for noise in (*_NOISES, None):
            for (frame, face, pixels), guess in zip(shown, guesses, strict=True):
                redacted = pixels[mask.pixels(face.box, pixels.shape)[0]]
                cover(
                    guess,
                    face.box,
                    mask,
                    partial(self._corrected, redacted, frame.scale, noise == _NOISES[0]),
                )
            if noise:
                around = [guess[at] for guess, at in zip(guesses, contexts, strict=True)]
                drawn = self.redactor.inpainter.redraw(around, holes, range(first, first + len(shown)), noise)
                for view, pixels in zip(around, drawn, strict=True):
                    view[:] = pixels
        return guesses

    def _corrected(self, redacted: np.ndarray, scale: float, is_start: bool, guess: np.ndarray) -> np.ndarray:
        """By Van Cittert's iteration. A mosaic's steps are smoothed away, or the model would draw them."""
        blocky = self.method.name == "pixelate"
        sigma = guess.shape[1] / (18 if blocky else 72)
        guess = cv2.GaussianBlur(guess, (0, 0), sigma) if blocky and is_start else guess
        for _ in range(_CORRECTIONS):
            error = cv2.GaussianBlur(
                redacted.astype(np.float32) - self.method.filtered(guess, scale), (0, 0), sigma
            )
            guess = (guess + error).round().clip(0, 255).astype(np.uint8)
        return guess


def _embedded(crops: Crops, restorer: Restorer) -> np.ndarray:
    faces = [(frame, face) for frame in crops.pictures.frames for face in frame.named]
    faces = [faces[row] for row in crops.part_of[1]] if crops.part_of else faces
    recognizer, rows = restorer.recognizer, []
    with progress("Restoring faces", len(faces)) as advance:
        for number, batch in enumerate(batched(faces, _BATCH, strict=False)):
            shown = [(frame, face, crops.pictures.shown(frame)) for frame, face in batch]
            pairs = zip(restorer.restored(shown, number * _BATCH), batch, strict=True)
            cuts = [crops.crop.cut(pixels, face, recognizer.side) for pixels, (_, face) in pairs]
            rows.append(recognizer.embed(np.stack(cuts), mirrored=True))
            advance(len(batch))
    return np.concatenate(rows)
