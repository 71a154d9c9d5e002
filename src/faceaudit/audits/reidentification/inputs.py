"""The first step: the folders of a test of redaction, read and with their faces found."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from faceaudit.audits.reidentification import controls
from faceaudit.data.people import owners_in
from faceaudit.data.pictures import is_video, list_pictures, read_shrunken, require_video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.inspection.inspection import inspect
from faceaudit.inspection.release import Release
from faceaudit.inspection.reviewed import read_review
from faceaudit.options import PathLike
from faceaudit.redaction.masks import Mask
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import FaceSource, locate, locate_people
from faceaudit.regions.frames import Frame
from faceaudit.regions.region import TEXT
from faceaudit.results.result import Input

_SAMPLE = 200


@dataclass(frozen=True)
class Folders:
    gallery: Path | None
    probes: Path | None
    released: Path | None
    originals: Path | None
    review: Path | None


@dataclass(frozen=True)
class Inputs:
    folders: Folders
    source: FaceSource
    gallery: list[Frame]
    probes: list[Frame] | None
    release: Release | None
    gallery_from_originals: bool  # so every face of the release is attacked

    def records(self) -> list[Input]:
        items = self.release.items if self.release else {}
        files = {
            "gallery": list(dict.fromkeys(frame.path for frame in self.gallery)),
            "probes": [frame.path for frame in self.probes or ()],
            "released": list(items),
            "originals": [item.original for item in items.values() if item.original],
        }
        return [
            Input.of(role, folder, files[role]) for role in files if (folder := getattr(self.folders, role))
        ]

    def notes(self) -> list[str]:
        return [
            f"The table has no boxes for the {role}, so --faces {used} was used there."
            for role, folder in (("gallery", self.folders.gallery), ("probes", self.folders.probes))
            if folder and (used := self.source.within(folder).mode) != self.source.mode
        ]


def read_inputs(folders: Folders, source: FaceSource, cover: Sequence[str] | None, quick: bool) -> Inputs:
    """`cover` holds the kinds of region that a release is to hide, if the user says."""
    gallery = _read_gallery(folders.gallery, source) if folders.gallery else []
    if not folders.released:
        probes = locate_people(folders.probes, source, "Reading the probes") if folders.probes else None
        return Inputs(folders, source, gallery, probes, None, False)
    reviewed = read_review(folders.review, folders.released, folders.originals)
    finds_faces = source.detector or source.table or reviewed.table
    everyone = bool(folders.originals and not folders.gallery and finds_faces)
    names = {str(face.person) for frame in gallery for face in frame.named}
    reads_text = TEXT in (cover or reviewed.cover or [TEXT])
    bodies = not quick and bool(everyone or gallery)
    release = inspect(
        folders.released, folders.originals, source, names, reviewed, everyone, reads_text, bodies
    )
    return Inputs(folders, source, gallery, None, release, everyone)


def face_source(faces: PathLike, folders: Folders, detector: FaceDetector | None, mask: Mask) -> FaceSource:
    """What the option `--faces` comes to."""
    clear = list(filter(None, (folders.gallery, folders.probes)))
    if faces != "auto":
        return FaceSource.of(faces, detector, [*clear, folders.released] if folders.released else clear)
    if detector and not folders.gallery:
        return FaceSource("detect", detector)
    return _fitting_source([*clear, folders.originals] if folders.originals else clear, detector, mask)


def _read_gallery(folder: Path, source: FaceSource) -> list[Frame]:
    frames = locate_people(folder, source, "Reading the gallery")
    if filmed := {path: person for path, person in owners_in(folder).items() if is_video(path)}:
        require_video()
        from faceaudit.regions.track_frames import gallery_frames

        for path, person in filmed.items():
            frames += gallery_frames(path, person, source.detector)
    return frames


def _fitting_source(folders: Sequence[Path], detector: FaceDetector | None, mask: Mask) -> FaceSource:
    """The central box, unless a detector shows on a sample that it misses the faces."""
    central = FaceSource("centre", detector)
    paths = [path for folder in folders for path in list_pictures(folder)] if detector else []
    sample = paths[:: len(paths) // _SAMPLE + 1]
    missed = seen = 0
    located = prefetch(lambda path: locate(path, read_shrunken(path, 640), central), sample, cores())
    with closing(located) as frames:
        for done, frame in enumerate(frames, start=1):
            missed += bool(controls.missed_share(frame.faces, mask))
            seen += any(face.detected for face in frame.faces)
            if missed > controls.MOST_MISSED / 2 * (seen + len(sample) - done):  # whatever the rest show
                return replace(central, mode="detect")
    return central
