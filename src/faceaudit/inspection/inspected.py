"""What the inspection of one released file yields."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faceaudit.inspection.metadata.examine import Examination
from faceaudit.inspection.metadata.names import KnownNames
from faceaudit.inspection.reviewed import Reviewed
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import FaceSource
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import overlap
from faceaudit.regions.people.bodies import BodyTrack
from faceaudit.regions.people.detect import PeopleModel
from faceaudit.regions.region import Face, Region

LEAST_FACE_SCORE = 0.7  # a detector's score from which a face counts as one
_DOUBTFUL_SCORE = 0.45
NARROWEST_ATTACKED = 12  # pixels; a recogniser can tell no smaller faces apart
AUDIT_SIDE = 448  # pixels, at which the audit looks for the person under a doubtful face
SOUND = "sound"


class FaceCounts(NamedTuple):
    faces: int
    kept: int
    uncovered: int
    still_detectable: int


@dataclass(frozen=True)
class Inspected:
    frames: list[Frame]  # the picture, or one for each of a video's tracks
    metadata: Examination
    bare: list[Face]
    counts: FaceCounts
    original: Path | None = None
    placement: np.ndarray | None = None
    thumbnails: tuple[np.ndarray, np.ndarray] | None = None  # released and original
    doubtful: bool = False  # the central box is unchanged, but something else is not
    paired: bool | None = None  # whether the original is of this picture; if None, the thumbnails decide
    # The faces that pass for hidden, and the original's, cut out to find copies among all the release's files.
    excused: Sequence[tuple[Face, np.ndarray]] = ()
    original_faces: Sequence[np.ndarray] = ()
    filled: bool = False  # every face that was to be hidden lies under a solid fill
    text: Sequence[Region] = ()  # that can be read, and was not kept on purpose
    text_kept: int = 0
    bodies: Sequence[BodyTrack] | None = ()  # in a video; None if there was no model to find them


@dataclass(frozen=True)
class Inspector:
    """What the inspection of every file shares."""

    source: FaceSource
    reviewed: Reviewed
    known: KnownNames
    has_gallery: bool
    everyone: bool  # each face is to be attacked, under a name of its own for now
    files: int
    reads_text: bool
    follows_bodies: bool
    people: PeopleModel = field(default_factory=PeopleModel)

    @cached_property
    def keen_detector(self) -> FaceDetector | None:
        """For originals, since a tool may have replaced what is only doubtfully a face."""
        return self.source.detector and FaceDetector(self.source.detector.path, _DOUBTFUL_SCORE)


def is_among(face: Region, others: Iterable[Region]) -> bool:
    return any(overlap(face.box, other.box) > 0.4 for other in others)
