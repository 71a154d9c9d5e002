"""One pass over a release: its faces, its originals, and the faults that need no gallery."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceaudit.data.files import name_key
from faceaudit.data.people import owners_in
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.errors import InputError
from faceaudit.execution.progress import tracked
from faceaudit.faces.crops import resized
from faceaudit.faces.frames import Face, Frame
from faceaudit.faces.geometry import Box, central_box
from faceaudit.faces.locate import FaceSource, locate
from faceaudit.redaction.audit.crops import Pictures
from faceaudit.redaction.audit.release_checks import originals as pairing
from faceaudit.redaction.audit.release_checks.metadata import exposures_in
from faceaudit.redaction.audit.release_checks.untouched import differs_anywhere, is_unchanged, looks_clear
from faceaudit.results.findings import Control, Exposure

_STRIP = "Save the pictures again without metadata; `faceaudit redact` does."
# What the pictures do, and the remedy.
_EXPOSURES = {
    "untouched-face": (
        "show a face that was not redacted",
        "Redact or withdraw them; --per-photo FILE lists them.",
    ),
    "preview": ("embed a thumbnail, frame or video that does not match the redacted picture", _STRIP),
    "transparency": (
        "keep pixels under their transparent parts",
        "RedactPatch over the faces instead of erasing them.",
    ),
    "gps": ("record where they were taken", _STRIP),
    "names": ("carry a name in their metadata", _STRIP),
}
_SURE = 0.7  # a detector's score from which a face counts as one
_MOST_UNLIKE = 0.05


@dataclass(frozen=True)
class Inspected:
    frame: Frame
    faults: list[str]
    original: Path | None = None
    placement: np.ndarray | None = None
    thumbnails: tuple[np.ndarray, np.ndarray] | None = None  # released and original
    doubtful: bool = False  # the central box is unchanged, but something else is not


@dataclass(frozen=True)
class Release:
    items: dict[Frame, Inspected]
    has_originals: bool
    has_detector: bool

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
        counts = Counter(fault for item in self.items.values() for fault in item.faults)
        texts = dict(_EXPOSURES)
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
                summary=f"{counts[kind]} of {len(self.items)} pictures {effect}.",
                remedy=remedy,
            )
            for kind, (effect, remedy) in texts.items()
            if counts[kind]
        ]

    def controls(self) -> list[Control]:
        doubtful = sum(item.doubtful for item in self.items.values())
        if not self.has_originals and not self.has_detector:
            summary = "Nothing looked for faces left untouched."
            remedy = "Give --originals DIR or --detector FILE."
        elif doubtful:
            summary = f"In {doubtful} pictures the central box is unchanged though another part is not."
            remedy = "Show where the faces are, with --detector FILE or --faces FILE."
        else:
            summary, remedy = "Every picture was searched for faces left untouched.", ""
            if not self.has_detector:
                summary = (
                    "Each stated face was compared with its original; only a detector would find others."
                )
        searched = Control(
            name="untouched-faces", status="not-run" if remedy else "held", summary=summary, remedy=remedy
        )
        return [searched, self._pairing()] if self.has_originals else [searched]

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
    """`people` holds the gallery's names, to be looked for in captions."""
    paths = list_pictures(folder)
    if not paths:
        raise InputError(f"{folder} holds no pictures. Give --released the folder that is to be published.")
    pairs = pairing.pair_by_name(paths, folder, originals) if originals else {}
    owners, owners_before = owners_in(folder), owners_in(originals) if originals else {}
    names = {name_key(name) for name in (*people, *owners.values())}
    source = source.within(folder)

    def one(path: Path) -> Inspected:
        pixels, original = read_picture(path), pairs.get(path)
        clear, where = pixels, None
        if original:
            clear = read_picture(original)
            where = pairing.placement(clear, pixels)
            clear = pairing.placed(clear, where, (pixels.shape[1], pixels.shape[0]))
        owner = owners_before.get(original or path) or owners.get(path)
        detected = source.detector.detect(clear) if source.detector else []
        faces = list(locate(path, clear, source, owner, detected).faces)
        if not faces and source.mode == "detect":  # a good redaction hides the face from the detector too
            faces = [Face(central_box(pixels.shape[1], pixels.shape[0]), owner)]
        boxes = [face.box for face in detected if (face.score or 0) >= _SURE]
        if original:
            untouched, doubtful = _untouched(pixels, clear, boxes, faces, source, bool(people))
        else:
            untouched, doubtful = any(looks_clear(pixels, box) for box in boxes), False
        faults = exposures_in(path, pixels, names) + ["untouched-face"] * untouched
        item = Inspected(
            Frame(path, faces, (pixels.shape[1], pixels.shape[0]), kept=pixels).shrunken(len(paths)),
            faults,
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
    return Release(items, originals is not None, source.detector is not None)


def _untouched(
    pixels: np.ndarray,
    clear: np.ndarray,
    boxes: list[Box],
    faces: list[Face],
    source: FaceSource,
    named: bool,
) -> tuple[bool, bool]:
    """Whether a face is untouched, and whether one may be: a central box is only a guess at the face.

    `boxes` are the faces detected in the original. A picture that is `named` shows somebody, even
    if there are none.
    """
    guessed = source.mode != "table" and not boxes and (named or not source.detector)
    if guessed or source.mode == "table":
        boxes = [*boxes, *(face.box for face in faces)]
    unchanged = any(is_unchanged(clear, pixels, box) for box in boxes)
    doubtful = unchanged and guessed and differs_anywhere(clear, pixels)
    return unchanged and not doubtful, doubtful
