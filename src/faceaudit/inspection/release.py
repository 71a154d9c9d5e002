"""A release as it was inspected: its faces, its originals, and the faults that need no gallery."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from faceaudit.data.files import fingerprint
from faceaudit.data.pictures import is_video, read_picture
from faceaudit.errors import some
from faceaudit.inspection import originals as pairing
from faceaudit.inspection.inspected import SOUND, FaceCounts, Inspected
from faceaudit.inspection.metadata.examine import Examination
from faceaudit.inspection.other_files import OtherFiles
from faceaudit.inspection.reviewed import Reviewed
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.frames import Frame
from faceaudit.regions.pictures import Pictures
from faceaudit.reports.wording import counted
from faceaudit.results.findings import Control, Exposure, ReleaseSummary

_STRIP = "Save the files again without metadata, as `faceaudit redact` does when it is given the originals."
# What is found in the pictures, and the remedy.
_EXPOSURES = {
    "untouched-face": (
        "A face that was not redacted is",
        "Cover each bare face, or withdraw its file. --per-photo FILE lists where they are.",
    ),
    "text": (
        "Text that can be read is",
        "Cover the text: run `faceaudit redact` on the originals, or `faceaudit review` on its release. "
        "--per-photo FILE lists where it is. If all text is meant to stay, give --cover faces.",
    ),
    "preview": (
        "A thumbnail, frame, copy or video that does not match the redacted picture is embedded",
        _STRIP,
    ),
    "transparency": (
        "Pixels are kept under transparent parts",
        "Paint over the faces in the originals instead of erasing them.",
    ),
    "gps": ("The place of capture is recorded", _STRIP),
    "names": (
        "A name is part of the path, metadata or text",
        f"Put codes in place of names, as `redact --rename` does. {_STRIP}",
    ),
}


@dataclass(frozen=True)
class Release:
    items: dict[Path, Inspected]
    has_originals: bool
    has_detector: bool
    others: OtherFiles
    reviewed: Reviewed
    was_read: bool  # for text
    obstacle: str  # to asking whether doubtful faces are on people

    @property
    def frames(self) -> list[Frame]:
        return [frame for item in self.items.values() for frame in item.frames]

    @property
    def filled_faces(self) -> int | None:
        """How many were to be hidden, if the originals show that each lies under a solid fill."""
        items = self.items.values()
        proved = self.has_detector and all(item.filled and not item.bare for item in items)
        return sum(item.counts.faces - item.counts.kept for item in items) if proved else None

    def summary(self, detector: FaceDetector | None) -> ReleaseSummary:
        items, record = self.items.values(), self.reviewed.record
        checked, sample, missed = self.reviewed.checks([item.original for item in items if item.original])
        videos = sum(map(is_video, self.items))
        total = FaceCounts(*np.sum([item.counts for item in items], axis=0))
        return ReleaseSummary(
            pictures=len(items) - videos,
            videos=videos,
            faces=total.faces,
            kept=total.kept,
            uncovered=total.uncovered,
            still_detectable=total.still_detectable,
            checked=checked,
            sample=sample,
            sample_missed=missed,
            same_detector=fingerprint([detector.path]) == record.detector
            if record and record.detector and detector
            else None,
        )

    @property
    def examined(self) -> dict[Path, Examination]:
        return {path: item.metadata for path, item in self.items.items()} | dict(self.others.texts)

    def faults(self) -> Iterator[tuple[Path, str]]:
        """Each file with each kind of exposure in it."""
        yield from ((path, "untouched-face") for path, item in self.items.items() if item.bare)
        yield from ((path, "text") for path, item in self.items.items() if item.text)
        yield from ((path, kind) for path, found in self.examined.items() for kind in sorted(found.exposures))

    def clear(self, frames: list[Frame]) -> Pictures | None:
        """These photos' originals, in the release's frame."""

        def shown(frame: Frame) -> np.ndarray:
            item = self.items[frame.path]
            if item.original is None or frame.original is not None:
                return frame.pixels() if frame.original is None else frame.original
            at_least = max(frame.size) if item.placement is None else None
            return pairing.placed(read_picture(item.original, at_least), item.placement, frame.size)

        return Pictures(frames, shown) if any(item.original for item in self.items.values()) else None

    def original_of(self, frame: Frame) -> Frame:
        """A frame of the original, which is read again when needed if the released one is."""
        item, clear = self.items[frame.path], self.clear([frame])
        held = (
            clear.shown(frame) if clear and (frame.kept is not None or item.placement is not None) else None
        )
        return replace(
            frame, path=item.original or frame.path, kept=held, thumbnail=None, others=(), original=None
        )

    def exposures(self) -> list[Exposure]:
        counts = Counter(kind for _, kind in self.faults())
        noun = "file" if self.others.texts or any(map(is_video, self.items)) else "picture"
        among = counted(len(self.examined), noun)
        remedies = {kind: remedy for kind, (_, remedy) in _EXPOSURES.items()}
        if self.reviewed.record:
            remedies["untouched-face"] = (
                "Run `faceaudit review` on the release, which shows each bare face first. Cover it, or mark it as not "
                "a face."
            )
        if self.obstacle:
            remedies["untouched-face"] += f" Pets and patterns may be among them: {self.obstacle}"
        if not self.has_originals:
            remedies["untouched-face"] += " If the faces were replaced, give --originals to show it."
        return [
            Exposure(kind=kind, pictures=n, summary=f"{found} in {n:,} of {among}.", remedy=remedies[kind])
            for kind, (found, _) in _EXPOSURES.items()
            if (n := counts[kind])
        ]

    def controls(self) -> list[Control]:
        return [
            self._searched(),
            *([self._read()] if self.was_read else []),
            *([self._pairing()] if self.has_originals else []),
            self._metadata(),
            self.others.control(),
        ]

    def _searched(self) -> Control:
        doubtful = sum(item.doubtful for item in self.items.values())
        summary = "Every picture was searched, each way up, for faces left untouched."
        remedy = ""
        if not self.has_detector:
            summary = "With no face detector, nothing looked for bystanders left untouched."
            remedy = "Give --detector FILE."
        elif doubtful:
            summary = (
                f"In {counted(doubtful, 'picture')} with no face found, something off the centre was changed."
            )
            remedy = "Show where the faces are, with --faces FILE."
        return Control(
            name="untouched-faces", status="not-run" if remedy else "held", summary=summary, remedy=remedy
        )

    def _read(self) -> Control:
        kept = sum(item.text_kept for item in self.items.values())
        summary = "Every picture was searched for text that can be read."
        return Control(name="text", status="held", summary=summary, figures={"kept": kept})

    def _metadata(self) -> Control:
        files = [found.unexamined for found in self.examined.values() if found.unexamined]
        names = [
            f"`{name[:60]}`"
            for name, _ in Counter(name for names in files for name in sorted(names)).most_common()
        ]
        summary = "Every field of metadata and text was examined."
        if files:
            summary = f"Fields that are not known to be harmless are in {counted(len(files), 'file')}: {some(names)}."
        remedy = f"{_STRIP} Give them plain names, and check text files yourself."
        if any(SOUND in names for names in files):
            remedy += " Nothing examines sound, so redact without --keep-audio, or judge the voices yourself."
        return Control(
            name="metadata",
            status="not-run" if files else "held",
            summary=summary,
            remedy=remedy,
            figures={"files": len(files), "fields": len(names)},
        )

    @cached_property
    def unpaired(self) -> list[Path]:
        """The files that have no original, or one that is not theirs."""
        pairs = {path: item.thumbnails for path, item in self.items.items() if item.thumbnails}
        alike = pairing.resemble_their_own(*map(np.stack, zip(*pairs.values(), strict=True))) if pairs else ()
        resembles = dict(zip(pairs, alike, strict=True))
        return [
            path
            for path, item in self.items.items()
            if self.has_originals and not (resembles.get(path) if item.paired is None else item.paired)
        ]

    def _pairing(self) -> Control:
        """Under the wrong names, a release would read as safe while its originals passed the control."""
        missing = sum(not item.thumbnails for item in self.items.values())
        unlike = len(self.unpaired) - missing
        faults = {"No original has the same name": missing, "The original looks different": unlike}
        among = counted(len(self.items), "released file")
        summary = " ".join(f"{fault} for {count:,} of {among}." for fault, count in faults.items() if count)
        return Control(
            name="originals",
            status="failed" if self.unpaired else "held",
            summary=summary if self.unpaired else "Every released file resembles its original.",
            remedy="Give --originals the folder that the release was made from, with the same paths inside it. "
            "If faces were replaced, give --review too. --per-photo FILE lists those to withdraw.",
            figures={"missing": missing, "unlike": unlike, "pictures": len(self.items)},
        )
