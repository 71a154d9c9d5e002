"""The regions that `redact` covers: every one that a detector suspects, and those that tables add."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from faceaudit.data.pictures import is_video, picture_shape, read_picture
from faceaudit.datasets.carrying import Annotated
from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.redaction.added_boxes import with_added
from faceaudit.redaction.annotations import annotated_regions
from faceaudit.redaction.corrections import Corrections, Said
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.search import NEAR, NO_FACE_FOUND, Located, PictureSearch
from faceaudit.regions.box_rows import CHANGED
from faceaudit.regions.faces.detect import check_threshold
from faceaudit.regions.kinds import REGION_KINDS, Detector
from faceaudit.regions.people.detect import PeopleModel
from faceaudit.regions.region import FACE, PERSON, Region, faces_among
from faceaudit.regions.review_folder import RedactionRecord
from faceaudit.regions.track import Track, as_tracks, by_track

if TYPE_CHECKING:
    from faceaudit.data.video import Video
    from faceaudit.redaction.consent import Consent

_NO_BOX = "no box in the table"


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
class RegionFinder:
    """A file is searched unless it has a correction. Other tables' boxes are added either way."""

    corrections: Corrections
    detectors: Mapping[str, Detector]  # by kind, those that any file is searched with
    threshold: float
    mask: Mask
    kinds: Sequence[str] | None = None  # that are to be covered; None if nothing is searched for
    earlier: RedactionRecord | None = None
    annotated: Mapping[Path, Sequence[tuple[str, Annotated]]] = field(default_factory=dict)
    consent: Consent | None = None
    people: PeopleModel = field(default_factory=PeopleModel)

    @classmethod
    def of(
        cls,
        faces: PathLike,
        kinds: Sequence[str],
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
        searches, people = str(detector) != "none", PeopleModel()

        @cache
        def load(kind: str) -> Detector:
            return REGION_KINDS[kind].detector(detector, NEAR * threshold)

        @cache
        def of_faces() -> dict[str, Detector]:
            """If it is at hand."""
            with suppress(*(() if detector else (InputError,))):
                return {FACE: load(FACE)} if searches and FACE in kinds else {}
            return {}

        def search(path: Path) -> Sequence[Region] | None:
            with suppress(InputError):
                if of_faces() and not is_video(path):
                    return PictureSearch(of_faces(), threshold, mask, people).find(read_picture(path)).regions
            return None

        corrections = Corrections.read(given, destination, paths, search)
        if not (searches or corrections.said):
            raise InputError("--detector none covers only a table's boxes. Give one with --faces FILE.")
        earlier = RedactionRecord.read(destination.private)
        finder = cls(corrections, {}, threshold, mask, kinds if searches else None, earlier, people=people)
        every = list(map(corrections.of, paths))
        # Files that have changed are held back anyway, and need no detector of faces.
        due = {kind for said in every for kind in finder._due(said) if kind != FACE or not said.outdated}
        wanted = detector or any(not said.correction for said in every)
        try:
            detectors = {kind: load(kind) for kind in kinds if kind in due}
        except InputError as error:
            if detector or not corrections.said or FACE not in due or of_faces():
                raise
            raise InputError(
                f"A table only adds to the faces that are found, so a detector is needed. {error} To cover nothing "
                "but the table's boxes, give --detector none."
            ) from error
        return replace(finder, detectors=(of_faces() if wanted else {}) | detectors)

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
        marked = [] if said.correction else self._annotated(path, (width, height))
        search = PictureSearch(self.detectors_for(path), self.threshold, self.mask, self.people)
        if search.detectors and not said.correction:
            found = search.find(pixels, released=bool(said.added or faces_among(marked)))
        elif problem := _unlisted(said):
            found = Located(self._corrected(said), problem=problem)
        else:
            found = Located([*self._corrected(said), *search.find(pixels, released=True).regions])
        groups = [[region] for region in found.regions]
        for added in (*self._added(said, width, height), [] if found.problem else marked):
            groups = with_added(groups, [[region] for region in added])
        regions = [region for (region,) in groups]
        if said.outdated:
            return Located(regions, found.near, CHANGED)
        return replace(found, regions=self.consent.marked(pixels, regions) if self.consent else regions)

    def tracks(self, video: Video, search: Callable[[], list[Track]]) -> tuple[list[Track], str]:
        """And why the video is held back, if it is. `search` runs the `detectors_for` it."""
        from faceaudit.regions.people.tracks import likely_tracks, shows_a_faceless_person

        path, size, end = video.path, video.size, float(video.times[-1])
        said, detectors = self.corrections.of(path), self.detectors_for(path)
        for entry in () if said.outdated else said.extra:
            entry.check_fit(path, *size)
        problem = "" if detectors and not said.correction else _unlisted(said)
        tracks = search() if detectors and not problem else []
        if FACE in detectors and not problem:
            tracks = likely_tracks(video, tracks, self.people, detectors[FACE])
            plain = (
                said.added
                or said.correction
                or PERSON in detectors
                or any(one.kind == FACE for one in tracks)
            )
            if not plain and shows_a_faceless_person(video, self.people):
                tracks, problem = [], NO_FACE_FOUND
        tracks = _numbered(one.keys for one in (*as_tracks(self._corrected(said), end), *tracks))
        for added in self._added(said, *size):
            groups = with_added((track.keys for track in tracks), (one.keys for one in as_tracks(added, end)))
            tracks = _numbered(groups)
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

    def detectors_for(self, path: Path) -> dict[str, Detector]:
        due = self._due(self.corrections.of(path))
        return {kind: detector for kind, detector in self.detectors.items() if kind in due}

    def _due(self, said: Said) -> set[str]:
        """The kinds that a file is searched for. A correction says nothing of those that were not sought before it."""
        regions = said.correction.regions or () if said.correction else ()
        listed = {one.kind for one in regions if one.origin == "detected"}  # a drawn box stands for no search
        return set(self.kinds or ()) - (listed | self._sought_before(said) if said.correction else set())

    def _sought_before(self, said: Said) -> set[str]:
        if not (self.earlier and self.earlier.cover) or said.version in self.earlier.held_back:
            return {FACE}
        return set(self.earlier.cover)

    def _corrected(self, said: Said) -> list[Region]:
        """Without what a detector found of a kind that is no longer to be covered."""
        regions = _unmatched(said.correction.regions or ()) if said.correction else []
        dropped = self._sought_before(said) - {FACE, *self.kinds} if self.kinds else set()
        return [
            key
            for keys in by_track(regions)
            if keys[0].kind not in dropped or keys[0].kept or all(key.origin != "detected" for key in keys)
            for key in keys
        ]

    def _annotated(self, path: Path, size: tuple[int, int]) -> list[Region]:
        own = [(kind, one) for kind, one in self.annotated.get(path, ()) if kind in (self.kinds or ())]
        return annotated_regions(path, own, size)


def _numbered(tracks: Iterable[Sequence[Region]]) -> list[Track]:
    return [Track([replace(key, track=number) for key in keys]) for number, keys in enumerate(tracks)]


def _unlisted(said: Said) -> str:
    return "" if said.added or (said.correction and said.correction.regions is not None) else _NO_BOX


def _unmatched(regions: Iterable[Region]) -> list[Region]:
    """Without what --keep-people said of them in an earlier run."""
    return [replace(region, keep="") if region.keep == "matched" else region for region in regions]
