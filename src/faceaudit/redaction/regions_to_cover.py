"""The regions that `redact` covers: every one that a detector suspects, or that a table lists."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from faceaudit.data.pictures import picture_shape, read_picture
from faceaudit.errors import InputError, some
from faceaudit.execution.threads import prefetch
from faceaudit.options import PathLike
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.boxes import BoxTable
from faceaudit.regions.faces.detect import check_threshold
from faceaudit.regions.faces.locate import FaceSource
from faceaudit.regions.frames import Frame
from faceaudit.regions.kinds import REGION_KINDS, Detector
from faceaudit.regions.region import FACE, Face, Region, faces_among

if TYPE_CHECKING:
    from faceaudit.redaction.consent import Consent

CHANGED = "changed since its boxes were found, so check it again"
_NEAR, _MOST_NEAR = 0.7, 5  # of the threshold
_LEAST_BEST_SCORE = 0.3  # most pictures of nobody raise false alarms up to about here


def check_sizes(table: BoxTable, outputs: dict[Path, Path]) -> None:
    """Where a table has no fingerprints, the earlier output still shows the size that its boxes were drawn on."""
    for path, output in outputs.items():
        with suppress(InputError):  # an unreadable picture is held back when its turn comes
            if path not in table.versions and sorted(picture_shape(output)) != sorted(picture_shape(path)):
                break
    else:
        return
    raise InputError(
        f"{path} has changed its size since its boxes were found, so they would miss its faces. Correct them and "
        f"delete {output}, or move the table away to search again."
    )


@dataclass(frozen=True)
class Located:
    """A picture with a `problem` is held back. Its `regions` are then only suggestions."""

    regions: Sequence[Region] = ()
    near: Sequence[Region] = ()  # what scored a little under the threshold
    problem: str = ""


@dataclass(frozen=True)
class RegionFinder:
    """A table's word stands for the files that it lists. If `redact` wrote it, new and changed files are searched."""

    table: BoxTable | None
    detectors: Mapping[str, Detector]  # by kind, if any file is searched; they also report near misses
    threshold: float
    mask: Mask
    consent: Consent | None = None

    @classmethod
    def of(
        cls,
        faces: PathLike,
        detector: PathLike | None,
        threshold: float,
        folder: Path,
        paths: Sequence[Path],
        mask: Mask,
    ) -> Self:
        check_threshold(threshold)
        table = None if faces == "detect" else FaceSource.of(faces, None, [folder], modes=["detect"]).table
        if table and table.unmatched:
            raise InputError(
                f"{faces} has boxes for files that are not in {folder}: {some(table.unmatched, 3)}. A slip in a "
                "name would leave that face visible, so correct or remove those rows."
            )
        needed = table is None or (table.versions and (detector or not table.listed.issuperset(paths)))
        kinds = REGION_KINDS.items() if needed else ()
        return cls(
            table, {name: kind.detector(detector, _NEAR * threshold) for name, kind in kinds}, threshold, mask
        )

    @property
    def face_model(self) -> Path | None:
        return getattr(self.detectors.get(FACE), "path", None)

    def is_listed(self, path: Path) -> bool:
        """Whether the table decides."""
        return bool(self.table and (path in self.table.listed or not self.table.versions))

    def find(self, path: Path, pixels: np.ndarray) -> Located:
        height, width = pixels.shape[:2]
        if not (self.table and self.is_listed(path)):
            found = self._detected(pixels)
        elif self.table.is_outdated(path):
            fresh = self._detected(pixels) if self.detectors else Located()
            earlier = self.table.regions.get(path, ())
            drawn = [one for one in earlier if one.origin != "detected" or not self.detectors]
            inside = [replace(one, keep="") for one in drawn if one.box[0] < width and one.box[1] < height]
            return Located([*fresh.regions, *inside], fresh.near, CHANGED)
        elif (listed := self.table.of(path, width, height)) is None:
            return Located(problem="no box in the table")
        else:
            found = Located(unmatched(listed))
        return replace(found, regions=self.consent.marked(pixels, found.regions)) if self.consent else found

    def _detected(self, pixels: np.ndarray) -> Located:
        covered: list[Region] = []
        near: list[Region] = []
        for seen in (one for detector in self.detectors.values() for one in detector.find(pixels)):
            box = self.mask.upright_box(seen.box, seen.turns) if isinstance(seen, Face) else seen.box
            # Rounded as the table of boxes will be, so that it gives the same pictures when it is fed back.
            x1, y1, x2, y2 = np.round(box).clip(0, pixels.shape[1::-1] * 2).tolist()
            if min(x2 - x1, y2 - y1) > 1:
                rounded = replace(seen, box=(x1, y1, x2, y2), score=round(seen.score or 0, 2))
                (near if (seen.score or 0) < self.threshold else covered).append(rounded)
        if any((face.score or 0) >= _LEAST_BEST_SCORE for face in faces_among(covered)):
            return Located(covered, near[:_MOST_NEAR])
        return Located((), [*covered, *near][:_MOST_NEAR], "no face found")


def unmatched(regions: Iterable[Region]) -> list[Region]:
    """Without what --keep-people said of them in an earlier run."""
    return [replace(region, keep="") if region.keep == "matched" else region for region in regions]


def find_all(
    paths: Sequence[Path], finder: RegionFinder, method: Method, folder: Path
) -> tuple[dict[Path, tuple[Located, Frame]], list[str]]:
    """Every face to cover, for a method that needs the whole set, and any note. k-same must also know who is who."""

    def attempt(path: Path) -> tuple[Located, Frame] | None:
        with suppress(InputError, OSError):  # reported when its turn comes to be written
            found = finder.find(path, pixels := read_picture(path))
            return None if found.problem else (found, frame_to_cover(path, found, pixels))
        return None

    located = {pair[1].path: pair for pair in prefetch(attempt, paths) if pair}
    frames = [frame for _, frame in located.values()]
    if not method.kind.averages or (finder.table and finder.table.names_people):
        return located, []
    # The coarsest guess that gives k people is the safest: it keeps one person's faces out of one average.
    faces = [
        (frame.path.relative_to(folder), face)
        for frame in frames
        for face in frame.faces
        if not face.doubtful
    ]
    guesses = {
        "subfolder": [name.parts[0] if name.parent.parts else "" for name, _ in faces],
        "picture": [str(name) for name, _ in faces],
        "face": [str(index) for index in range(len(faces))],
    }
    unit = next((unit for unit, people in guesses.items() if len(set(people)) >= (method.size or 0)), "face")
    named = {
        face: replace(face, person=person) for (_, face), person in zip(faces, guesses[unit], strict=True)
    }
    frames = [replace(frame, faces=[named.get(face, face) for face in frame.faces]) for frame in frames]
    guess = (
        f"k-same took each {unit} for a different person. Its 1/k bound holds only if that is true; otherwise fill "
        "in the `person` column of the table of boxes."
    )
    return {frame.path: (located[frame.path][0], frame) for frame in frames}, [guess]


def frame_to_cover(path: Path, found: Located, pixels: np.ndarray) -> Frame:
    return Frame(
        path,
        [face for face in faces_among(found.regions) if not face.kept],
        (pixels.shape[1], pixels.shape[0]),
    )
