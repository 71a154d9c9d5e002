"""`--keep-people`: the faces of people who agreed to be seen. Whoever is in doubt is covered."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle, zip_longest
from pathlib import Path

import cv2
import numpy as np

from faceaudit.data.files import fingerprint
from faceaudit.data.people import read_people
from faceaudit.data.pictures import read_shrunken
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.models.model import Model
from faceaudit.recognition.gallery import Gallery, impostor_threshold
from faceaudit.recognition.recognizer import LARGEST_SIDE, PEOPLE, Recognizer
from faceaudit.regions.faces.align import aligned
from faceaudit.regions.faces.dark import lit
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import face_at, main_face
from faceaudit.regions.geometry import area, grown, overlap
from faceaudit.regions.region import Face, Region, faces_among

_NARROWEST, _RECOGNISABLE = 24, 0.6  # a face's width in pixels, and the detector's score
_FILLS = 0.35  # a face that overlaps a box less may be the neighbour of the one that the box is for
_SAMPLE = 150  # pictures, whose faces show how alike different people are to this recogniser
_DEVIATIONS = 6.2  # different people's cosines have a long upper tail
_LEAST_COSINE = 0.6
_LEAST_UNCALIBRATED = 0.66
_ENOUGH_PAIRS = 100
_WARP = 0.06  # of a face's side, by which a decoy's features move
_ALL_ALIKE = 0.9  # a face's cosine to the decoys; a working recogniser gives about 0.2


@dataclass(frozen=True, eq=False)
class Consent:
    recognizer: Recognizer
    detector: FaceDetector
    templates: np.ndarray
    threshold: float
    identity: str  # changes with whatever decides a match

    def embedding(self, pixels: np.ndarray, face: Face) -> np.ndarray | None:
        """None if the face is too small or unclear to tell."""
        if (crop := _aligned_crop(pixels, face, self.detector)) is None:
            return None
        return self.recognizer.embed(crop[None], mirrored=True)[0]

    def marked(self, pixels: np.ndarray, regions: Sequence[Region]) -> list[Region]:
        """Nobody is in one picture twice, so each person keeps only the face that is most like them."""
        faces = faces_among(regions)
        judged = {
            face: self.templates @ own for face in faces if (own := self.embedding(pixels, face)) is not None
        }
        best = np.max(list(judged.values()), axis=0) if judged else np.zeros(0)
        matched = [
            f for f, own in judged.items() if not f.keep and ((own == best) & (own >= self.threshold)).any()
        ]
        # The detector's doubtful boxes on an eye or a mouth belong to the same face.
        parts = [
            one
            for one in faces
            if one.doubtful and not one.keep and any(_within(one, face) for face in matched)
        ]
        return [replace(one, keep="matched") if one in matched or one in parts else one for one in regions]


def read_consent(
    folder: Path, model: Model, detector: FaceDetector, others: Sequence[Path], runtime: Runtime
) -> Consent:
    """`folder` holds the reference photos, by person, and `others` are pictures of the event."""
    owners = {photo: person for person, photos in read_people(folder).items() for photo in photos}

    def reference(photo: Path) -> np.ndarray:
        pixels = read_shrunken(photo, 1600)
        faces = sorted(
            (face for face in detector.detect(pixels) if (face.score or 0) >= _RECOGNISABLE),
            key=lambda f: -area(f.box),
        )
        main = main_face(pixels, detector) if faces else None
        crowded = (
            main
            and sum(area(face.box) > 0.7 * area(main.box) for face in faces) > 1
            and not _central(main, pixels)
        )
        if not main or crowded or (crop := _aligned_crop(pixels, main, detector)) is None:
            raise InputError(
                f"{photo} does not show one face clearly, so it cannot say who is to stay visible. Crop it."
            )
        return crop

    def faces_in(picture: Path) -> list[np.ndarray]:
        with suppress(InputError):  # reported when its turn comes
            pixels = read_shrunken(picture, 1024)
            crops = (_aligned_crop(pixels, face, detector) for face in detector.detect(pixels)[:4])
            return [crop for crop in crops if crop is not None]
        return []

    known = np.stack(list(prefetch(reference, owners)))
    person = np.unique(list(owners.values()), return_inverse=True)[1]
    sample = [crop for crops in prefetch(faces_in, others[:: len(others) // _SAMPLE + 1]) for crop in crops]
    real = [*known[np.unique(person, return_index=True)[1]], *sample][: PEOPLE // 2]
    decoys = _decoys(real, PEOPLE - len(real))
    trial = [crop for pair in zip_longest(real, decoys) for crop in pair if crop is not None]
    recognizer = Recognizer.fitted(model, np.stack(trial), None, runtime)
    rows = recognizer.embed(known, mirrored=True)
    templates = Gallery(rows, person).templates
    pairs = (rows @ templates.T)[person[:, None] != np.arange(len(templates))]
    if sample:
        pairs = np.append(pairs, recognizer.embed(np.stack(sample), mirrored=True) @ templates.T)
    least = _LEAST_COSINE if len(pairs) >= _ENOUGH_PAIRS else _LEAST_UNCALIBRATED
    threshold = round(
        max(least, impostor_threshold(pairs, _DEVIATIONS) if len(pairs) >= _ENOUGH_PAIRS / 5 else 0), 3
    )
    if np.median(recognizer.embed(np.stack(decoys), mirrored=True) @ rows[0]) > _ALL_ALIKE:
        raise InputError(
            "The recogniser finds all faces alike, so --keep-people would leave everyone visible. "
            "Give --recognizer another model."
        )
    identity = f"{fingerprint(owners)} {model.input.sha256} {threshold}"
    return Consent(recognizer, detector, templates, threshold, identity)


def _decoys(crops: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    """Faces warped into other people's. With nobody to tell apart, any scale of input would seem to suit a model."""
    rng, side = np.random.default_rng(0), len(crops[0])
    grid = np.moveaxis(np.indices((side, side), np.float32)[::-1], 0, -1)
    shifts = rng.normal(0, _WARP * side, (count, 6, 6, 2)).astype(np.float32)
    return [
        cv2.remap(
            crop,
            grid + cv2.resize(shift, (side, side), interpolation=cv2.INTER_CUBIC),
            None,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REFLECT,
        )
        for crop, shift in zip(cycle(crops), shifts)
    ]


def _aligned_crop(pixels: np.ndarray, face: Face, detector: FaceDetector) -> np.ndarray | None:
    if face.doubtful or face.box[2] - face.box[0] < _NARROWEST:
        return None
    pixels = lit(pixels, face.box)
    seen = face if face.landmarks is not None else face_at(pixels, face.box, detector)
    if not seen or (seen.score or 0) < _RECOGNISABLE or overlap(seen.box, face.box) < _FILLS:
        return None
    return aligned(pixels, np.asarray(seen.landmarks), (LARGEST_SIDE, LARGEST_SIDE))


def _central(face: Face, pixels: np.ndarray) -> bool:
    return face.box[0] < pixels.shape[1] / 2 < face.box[2]


def _within(part: Face, face: Face) -> bool:
    outer = grown(face.box, *[0.15] * 4)
    return all(part.box[i] >= outer[i] and part.box[i + 2] <= outer[i + 2] for i in (0, 1))
