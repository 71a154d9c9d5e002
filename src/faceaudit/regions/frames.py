"""Pictures together with where their faces are, and who they show."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from faceaudit.data.pictures import read_picture
from faceaudit.regions.crops import resized
from faceaudit.regions.region import Face

# No attacker looks at a face wider than this, so larger ones are worked on in a shrunken copy.
_FACE_WIDTH = 160
_KEPT_BYTES = 400 * 2**20  # per folder; beyond it, pictures are read again when needed


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture with its faces. They are in pixels of the working copy, which is `scale` times the size of the file."""

    path: Path
    faces: Sequence[Face]
    size: tuple[int, int]  # width and height of the working copy
    scale: float = 1.0
    kept: np.ndarray | None = field(default=None, repr=False)
    thumbnail: np.ndarray | None = field(default=None, repr=False)  # spares a reading when copies are sought
    original: np.ndarray | None = field(default=None, repr=False)  # a released picture's, kept in its frame
    # Of a video, it is cut around one face. Its track's other frames come with it, the last merged from many.
    others: Sequence[Frame] = field(default=(), repr=False)
    seconds: float | None = None

    @property
    def named(self) -> list[Face]:
        return [face for face in self.faces if face.person is not None]

    @property
    def has_enough_detail(self) -> bool:
        """Whether a larger copy would show attackers no more."""
        return min((face.box[2] - face.box[0] for face in self.named), default=0) >= _FACE_WIDTH

    def pixels(self) -> np.ndarray:
        """The working copy, which callers must not change."""
        if self.kept is not None:
            return self.kept
        return resized(read_picture(self.path, at_least=max(self.size)), self.size)

    def shrunken(self, among: int) -> Frame:
        """With a working copy no larger than attackers need, which is kept if `among` such copies fit in memory."""
        boxes = [box for face in self.named for box in (face.box, face.detected) if box]
        shrink = min(1.0, _FACE_WIDTH / min((box[2] - box[0] for box in boxes), default=self.size[0]))
        width, height = (max(1, round(side * shrink)) for side in self.size)
        faces = [face.moved(width / self.size[0], height / self.size[1]) for face in self.faces]
        pixels = resized(self.pixels(), (width, height))
        frame = Frame(self.path, faces, (width, height), self.scale * shrink, None, thumbnail_of(pixels))
        if pixels.nbytes * among > _KEPT_BYTES:
            return frame
        original = None if self.original is None else resized(self.original, frame.size)
        return replace(frame, kept=pixels, original=original)


def thumbnail_of(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(resized(pixels, (32, 32)), cv2.COLOR_RGB2GRAY)
