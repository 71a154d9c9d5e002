"""One pass over a release: its faces, its originals, and the faults that need no gallery."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceaudit.data.files import name_within
from faceaudit.data.people import owners_in
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.errors import InputError, some
from faceaudit.execution.progress import tracked
from faceaudit.faces.crops import resized
from faceaudit.faces.exhaustive import detect_exhaustively
from faceaudit.faces.frames import Face, Frame
from faceaudit.faces.geometry import central_box
from faceaudit.faces.locate import FaceSource, locate
from faceaudit.redaction.audit.crops import Pictures
from faceaudit.redaction.audit.release_checks import originals as pairing
from faceaudit.redaction.audit.release_checks.metadata.examine import Examination, examine_picture
from faceaudit.redaction.audit.release_checks.metadata.names import KnownNames
from faceaudit.redaction.audit.release_checks.other_files import OtherFiles, other_files
from faceaudit.redaction.audit.release_checks.untouched import (
    differs_anywhere,
    is_unchanged,
    looks_clear,
    shows_through,
)
from faceaudit.results.findings import Control, Exposure

_STRIP = "Save the pictures again without metadata; `faceaudit redact` does."
# What the pictures do, and the remedy.
_EXPOSURES = {
    "untouched-face": (
        "show a face that was not redacted",
        "Redact or withdraw them; --per-photo FILE lists them.",
    ),
    "preview": ("embed a thumbnail, frame, copy or video that does not match the redacted picture", _STRIP),
    "transparency": (
        "keep pixels under their transparent parts",
        "Paint over the faces instead of erasing them.",
    ),
    "gps": ("record where they were taken", _STRIP),
    "names": (
        "carry a name in their path, metadata or text",
        f"Put codes such as person-03 in place of names, in the gallery too. {_STRIP}",
    ),
}
_SURE = 0.7  # a detector's score from which a face counts as one
_MOST_UNLIKE = 0.05


@dataclass(frozen=True)
class Inspected:
    frame: Frame
    metadata: Examination
    untouched: bool
    original: Path | None = None
    placement: np.ndarray | None = None
    thumbnails: tuple[np.ndarray, np.ndarray] | None = None  # released and original
    doubtful: bool = False  # the central box is unchanged, but something else is not


@dataclass(frozen=True)
class Release:
    items: dict[Frame, Inspected]
    has_originals: bool
    has_detector: bool
    others: OtherFiles

    @property
    def examined(self) -> dict[Path, Examination]:
        return {frame.path: item.metadata for frame, item in self.items.items()} | dict(self.others.texts)

    def faults(self) -> Iterator[tuple[Path, str]]:
        """Each file with each kind of exposure in it."""
        yield from ((frame.path, "untouched-face") for frame, item in self.items.items() if item.untouched)
        yield from ((path, kind) for path, found in self.examined.items() for kind in sorted(found.exposures))

    def clear(self, frames: list[Frame]) -> Pictures | None:
        """These photos' originals, in the release's frame."""

        def shown(frame: Frame) -> np.ndarray:
            item = self.items[frame]
            if item.original is None:
                return frame.pixels()
            at_least = max(frame.size) if item.placement is None else None
            return pairing.placed(read_picture(item.original, at_least), item.placement, frame.size)

        return Pictures(frames, shown) if any(item.original for item in self.items.values()) else None

    def exposures(self) -> list[Exposure]:
        counts = Counter(kind for _, kind in self.faults())
        texts, noun = dict(_EXPOSURES), "files" if self.others.texts else "pictures"
        if not self.has_originals:
            effect, remedy = texts["untouched-face"]
            texts["untouched-face"] = (
                effect,
                f"{remedy} If the faces were replaced, give --originals to show it.",
            )
        return [
            Exposure(
                kind=kind,
                pictures=counts[kind],
                summary=f"{counts[kind]} of {len(self.examined)} {noun} {effect}.",
                remedy=remedy,
            )
            for kind, (effect, remedy) in texts.items()
            if counts[kind]
        ]

    def controls(self) -> list[Control]:
        return [
            self._searched(),
            *([self._pairing()] if self.has_originals else []),
            self._metadata(),
            self.others.control(),
        ]

    def _searched(self) -> Control:
        doubtful = sum(item.doubtful for item in self.items.values())
        summary, remedy = "Every picture was searched, each way up, for faces left untouched.", ""
        if not self.has_detector:
            summary = "With no face detector, nothing looked for bystanders left untouched."
            remedy = "Give --detector FILE."
        elif doubtful:
            summary = f"{doubtful} pictures with no face found were changed, but not in the centre."
            remedy = "Show where the faces are, with --faces FILE."
        return Control(
            name="untouched-faces", status="not-run" if remedy else "held", summary=summary, remedy=remedy
        )

    def _metadata(self) -> Control:
        files = [found.unexamined for found in self.examined.values() if found.unexamined]
        names = [
            f"`{name[:60]}`"
            for name, _ in Counter(name for names in files for name in sorted(names)).most_common()
        ]
        summary = "Every field of metadata and text was examined."
        if files:
            summary = f"{len(files)} files have fields not known to be harmless: {some(names)}."
        return Control(
            name="metadata",
            status="not-run" if files else "held",
            summary=summary,
            remedy=f"{_STRIP} Give them plain names, and check text files yourself.",
            figures={"files": len(files), "fields": len(names)},
        )

    def _pairing(self) -> Control:
        """Under the wrong names, a release would read as safe while its originals passed the control."""
        pairs = [item.thumbnails for item in self.items.values() if item.thumbnails]
        missing = len(self.items) - len(pairs)
        unlike = (
            int((~pairing.resemble_their_own(*map(np.stack, zip(*pairs, strict=True)))).sum()) if pairs else 0
        )
        return Control(
            name="originals",
            status="failed" if missing or unlike > _MOST_UNLIKE * len(pairs) else "held",
            summary=f"Of {len(self.items)} released pictures, {missing} have no original of the same name, and "
            f"{unlike} do not resemble the one that they have.",
            remedy="Give --originals the folder that the release was made from, with the same paths inside it.",
            figures={"missing": missing, "unlike": unlike, "pictures": len(self.items)},
        )


def inspect(folder: Path, originals: Path | None, source: FaceSource, people: Collection[str]) -> Release:
    """`people` holds the gallery's names, to be looked for in paths and text."""
    paths = list_pictures(folder)
    if not paths:
        raise InputError(f"{folder} holds no pictures. Give --released the folder that is to be published.")
    pairs = pairing.pair_by_name(paths, folder, originals) if originals else {}
    owners, owners_before = owners_in(folder), owners_in(originals) if originals else {}
    known = KnownNames(people)
    source, detector = source.within(folder), source.detector

    def one(path: Path) -> Inspected:
        pixels, original = read_picture(path), pairs.get(path)
        clear, where = pixels, None
        if original:
            clear = read_picture(original)
            where = pairing.placement(clear, pixels)
            clear = pairing.placed(clear, where, (pixels.shape[1], pixels.shape[0]))
        owner = owners_before.get(original or path) or owners.get(path)
        detected = detect_exhaustively(detector, clear) if detector else []
        faces = list(locate(path, clear, source, owner, detected).faces)
        if not faces and source.mode == "detect":  # a good redaction hides the face from the detector too
            faces = [Face(central_box(pixels.shape[1], pixels.shape[0]), owner)]
        sure = [face for face in detected if (face.score or 0) >= _SURE]
        if original:
            untouched, doubtful = _untouched(pixels, clear, sure, faces, source, bool(people) or not detector)
        else:
            untouched, doubtful = any(looks_clear(pixels, face.box) for face in sure), False
        item = Inspected(
            Frame(path, faces, (pixels.shape[1], pixels.shape[0]), kept=pixels).shrunken(len(paths)),
            examine_picture(path, pixels, known),
            untouched,
            original,
            where,
            doubtful=doubtful,
        )
        if not original:
            return item
        return replace(
            item, thumbnails=(resized(pixels, pairing.COMPARED_SIZE), resized(clear, pairing.COMPARED_SIZE))
        )

    items = {item.frame: item for item in tracked("Inspecting the release", one, paths)}
    release = Release(items, originals is not None, detector is not None, other_files(folder, paths, known))
    for path, examination in release.examined.items():
        examination.judge_path(name_within(folder, path))
    return release


def _untouched(
    pixels: np.ndarray,
    clear: np.ndarray,
    detected: list[Face],
    faces: list[Face],
    source: FaceSource,
    shows_someone: bool,
) -> tuple[bool, bool]:
    """Whether a face is untouched, and whether one may be: a central box is only a guess at the face.

    `detected` are the faces that were found in the original.
    """
    stated = faces if source.mode == "table" else []
    if detected or source.mode == "table" or not shows_someone:
        return any(shows_through(clear, pixels, face) for face in (*detected, *stated)), False
    unchanged = any(is_unchanged(clear, pixels, face.box) for face in faces)
    doubtful = unchanged and differs_anywhere(clear, pixels)
    return unchanged and not doubtful, doubtful
