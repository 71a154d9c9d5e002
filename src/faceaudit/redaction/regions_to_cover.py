"""The regions that `redact` covers: every one that a detector suspects, and those that tables add."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from faceaudit.data.pictures import is_video, picture_shape, read_picture
from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.redaction.added_boxes import with_added
from faceaudit.redaction.corrections import Corrections, Said
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.masks import Mask
from faceaudit.regions.box_rows import CHANGED
from faceaudit.regions.faces.detect import check_threshold
from faceaudit.regions.kinds import REGION_KINDS, Detector
from faceaudit.regions.region import FACE, Face, Region, faces_among
from faceaudit.regions.track import Track, as_tracks, by_track

if TYPE_CHECKING:
    from faceaudit.redaction.consent import Consent

_NO_FACE, _NO_BOX = "no face found", "no box in the table"
_NEAR, _MOST_NEAR = 0.7, 5  # of the threshold
_LEAST_BEST_SCORE = 0.3  # most pictures of nobody raise false alarms up to about here


def check_sizes(corrections: Corrections, outputs: dict[Path, Path], table: Path) -> None:
    """Where our `table` has no fingerprints, the earlier output still shows the size that its boxes were drawn on."""
    for path, output in outputs.items():
        said = corrections.of(path)
        with suppress(InputError):  # an unreadable picture is held back when its turn comes
            stated = any(one and one.table == table and not one.version for one in (said.own, *said.added))
            if stated and not is_video(path) and sorted(picture_shape(output)) != sorted(picture_shape(path)):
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
    """A file is searched unless it has a correction. Other tables' boxes are added either way."""

    corrections: Corrections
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
        destination: Destination,
        paths: Sequence[Path],
        mask: Mask,
    ) -> Self:
        check_threshold(threshold)
        given = None if faces == "detect" else Path(faces)
        if given and not given.exists():
            raise InputError(f"--faces is `detect` or a table's file, and {faces} does not exist.")
        searches = str(detector) != "none"

        @cache
        def load() -> dict[str, Detector]:
            return {
                name: kind.detector(detector, _NEAR * threshold)
                for name, kind in REGION_KINDS.items()
                if searches
            }

        @cache
        def at_hand() -> dict[str, Detector]:
            with suppress(*(() if detector else (InputError,))):
                return load()
            return {}

        def search(path: Path) -> Sequence[Region] | None:
            with suppress(InputError):
                if at_hand() and not is_video(path):
                    return (
                        cls(Corrections(), at_hand(), threshold, mask)._detected(read_picture(path)).regions
                    )
            return None

        corrections = Corrections.read(given, destination, paths, search)
        if not (searches or corrections.said):
            raise InputError("--detector none covers only a table's boxes. Give one with --faces FILE.")
        uncorrected = [said for said in map(corrections.of, paths) if not said.correction]
        if all(said.outdated for said in uncorrected):  # these are held back anyway
            return cls(corrections, at_hand() if uncorrected or detector else {}, threshold, mask)
        try:
            return cls(corrections, load(), threshold, mask)
        except InputError as error:
            if detector or not corrections.said:
                raise
            raise InputError(
                f"A table only adds to the faces that are found, so a detector is needed. {error} To cover nothing "
                "but the table's boxes, give --detector none."
            ) from error

    @property
    def face_model(self) -> Path | None:
        return getattr(self.detectors.get(FACE), "path", None)

    def is_unsearched(self, path: Path) -> bool:
        """Whether nothing says that its boxes are all that it needs."""
        return not (self.detectors or self.corrections.of(path).correction)

    def find(self, path: Path, pixels: np.ndarray) -> Located:
        height, width = pixels.shape[:2]
        said = self.corrections.of(path)
        for entry in () if said.outdated else filter(None, (said.correction, *said.added)):
            entry.check_fit(path, width, height)
        if self.detectors and not said.correction:
            found = self._detected(pixels, released=bool(said.added))
        else:
            found = Located(_corrected(said), problem=_unlisted(said))
        groups = [[region] for region in found.regions]
        for added in self._added(said, width, height):
            groups = with_added(groups, [[region] for region in added])
        regions = [region for (region,) in groups]
        if said.outdated:
            return Located(regions, found.near, CHANGED)
        return replace(found, regions=self.consent.marked(pixels, regions) if self.consent else regions)

    def tracks(
        self, path: Path, size: tuple[int, int], end: float, search: Callable[[], list[Track]]
    ) -> tuple[list[Track], str]:
        """A video's, and why it is held back, if it is. `end` is the time of its last frame."""
        said = self.corrections.of(path)
        for entry in () if said.outdated else said.extra:
            entry.check_fit(path, *size)
        if self.detectors and not said.correction:
            tracks = search()
            problem = "" if said.added or any(track.kind == FACE for track in tracks) else _NO_FACE
        else:
            tracks, problem = as_tracks(_corrected(said), end), _unlisted(said)
        for added in self._added(said, *size):
            groups = with_added((track.keys for track in tracks), (one.keys for one in as_tracks(added, end)))
            tracks = [
                Track([replace(key, track=number) for key in keys]) for number, keys in enumerate(groups)
            ]
        return tracks, CHANGED if said.outdated else problem

    def _added(self, said: Said, width: int, height: int) -> list[list[Region]]:
        """Table by table. A file that has changed is offered what was drawn on it before, for somebody to check."""
        added = [_unmatched(entry.regions or ()) for entry in said.added]
        if not said.outdated:
            return added
        drawn = [
            replace(key, keep="", person=None)
            for keys in by_track(said.outdated.regions or ())
            if not (self.detectors and any(key.origin == "detected" for key in keys))
            for key in keys
        ]
        return [[one for one in own if one.box[0] < width and one.box[1] < height] for own in (drawn, *added)]

    def _detected(self, pixels: np.ndarray, released: bool = False) -> Located:
        """`released` says that a table has a word on the picture, so that it needs no sure face."""
        covered: list[Region] = []
        near: list[Region] = []
        for seen in (one for detector in self.detectors.values() for one in detector.find(pixels)):
            box = self.mask.upright_box(seen.box, seen.turns) if isinstance(seen, Face) else seen.box
            # Rounded as the table of boxes will be, so that it gives the same pictures when it is fed back.
            x1, y1, x2, y2 = np.round(box).clip(0, pixels.shape[1::-1] * 2).tolist()
            if min(x2 - x1, y2 - y1) > 1:
                rounded = replace(seen, box=(x1, y1, x2, y2), score=round(seen.score or 0, 2))
                (near if (seen.score or 0) < self.threshold else covered).append(rounded)
        if released or any((face.score or 0) >= _LEAST_BEST_SCORE for face in faces_among(covered)):
            return Located(covered, near[:_MOST_NEAR])
        return Located((), [*covered, *near][:_MOST_NEAR], _NO_FACE)


def _corrected(said: Said) -> list[Region]:
    return _unmatched(said.correction.regions or ()) if said.correction else []


def _unlisted(said: Said) -> str:
    return "" if said.added or (said.correction and said.correction.regions is not None) else _NO_BOX


def _unmatched(regions: Iterable[Region]) -> list[Region]:
    """Without what --keep-people said of them in an earlier run."""
    return [replace(region, keep="") if region.keep == "matched" else region for region in regions]
