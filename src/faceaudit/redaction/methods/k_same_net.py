"""k-Same-Net (Meden et al., 2018): one synthetic face for each group of k people, drawn from their average alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faceaudit.execution.threads import prefetch
from faceaudit.redaction.methods.k_same import averages, people_of
from faceaudit.redaction.methods.portraits import Place, upright
from faceaudit.redaction.methods.redactor import Redactor, RedactPatch
from faceaudit.regions.crops import resized
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import moved
from faceaudit.regions.region import Face

_SIDE = 64
_NOISE = 0.6  # enough to turn a ghostly average into one face


def prepare(frames: Sequence[Frame], k: int | None, redactor: Redactor, seed: int) -> RedactPatch:
    """As in k-same, strangers are blacked out."""

    def looked_at(frame: Frame) -> list[tuple[Face, Place, np.ndarray]]:
        pixels, found = frame.pixels(), []
        for face, place in redactor.places(frame, frame.named, pixels)[2].items():
            rows, columns = redactor.mask.pixels(face.box, pixels.shape)[0]
            rough = place.pose.rounded(moved(face.box, 1, 1, -columns.start, -rows.start))
            found.append(
                (face, replace(place, pose=rough), upright(pixels[rows, columns], place.pose, _SIDE))
            )
        return found

    person, k = people_of(frames, k)
    faces, places, crops = zip(*(one for found in prefetch(looked_at, frames) for one in found), strict=True)
    means, group_of = averages(np.stack(crops), person, k, eigen=False)
    portraits = redactor.drawn(means, [seed * 2**32 + group for group in range(len(means))], _NOISE)
    chosen = dict(zip(faces, zip(places, group_of, strict=True), strict=True))

    def replaced(frame: Frame, face: Face, patch: np.ndarray) -> np.ndarray:
        if face not in chosen:
            return np.zeros_like(patch)
        place, group = chosen[face]
        return resized(place.filled(portraits[group]), (patch.shape[1], patch.shape[0]))

    return replaced
