"""An edit to a file's rows, as the difference that it makes, so that it can be merged with others and undone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import NamedTuple, Self

from faceaudit.errors import InputError
from faceaudit.regions.box_entries import BoxEntry, distinct
from faceaudit.regions.box_rows import CHANGED, UNCONFIRMED, Span
from faceaudit.regions.box_table import rounded
from faceaudit.regions.kinds import REGION_KINDS
from faceaudit.regions.region import KEPT, Keep, Region, new_region
from faceaudit.regions.track import by_track


class Key(NamedTuple):
    seconds: float | None  # None in a picture
    x1: float
    y1: float
    x2: float
    y2: float
    score: float | None


@dataclass(frozen=True)
class Mark:
    """A picture's box or a video's track, as exact as a table holds it. It is compared by value."""

    kind: str
    keep: Keep
    person: str
    keys: tuple[Key, ...]

    @classmethod
    def of(cls, regions: Sequence[Region]) -> Self:
        keys = tuple(map(_key, sorted(regions, key=_time)))
        return cls(
            regions[0].kind, min(regions, key=lambda one: one.kept).keep, regions[0].person or "", keys
        )

    @property
    def covers(self) -> bool:
        return self.keep not in KEPT

    def check(self) -> None:
        """Refuse what a table could not hold."""
        boxes = [key.x2 - key.x1 > 1 and key.y2 - key.y1 > 1 and (key.seconds or 0) >= 0 for key in self.keys]
        if not (self.kind in REGION_KINDS and boxes and all(boxes)):
            raise InputError("That is no box of a known kind, so the edit was not made.")

    def regions(self, track: int) -> list[Region]:
        return [
            new_region(
                self.kind,
                key[1:5],
                person=self.person or None,
                keep=self.keep,
                score=key.score,
                origin="drawn" if key.score is None else "detected",
                track=None if key.seconds is None else track,
                seconds=key.seconds,
            )
            for key in self.keys
        ]


def _time(region: Region) -> float:
    return region.seconds or 0


def _key(region: Region) -> Key:
    x1, y1, x2, y2 = map(rounded, region.box)
    seconds = None if region.seconds is None else round(float(region.seconds), 3)
    return Key(seconds, x1, y1, x2, y2, None if region.score is None else rounded(region.score))


def marks_of(regions: Iterable[Region] | None) -> tuple[Mark, ...]:
    return tuple(map(Mark.of, by_track(regions or ())))


@dataclass(frozen=True)
class FileState:
    """All that a reviewer can change about a file."""

    marks: tuple[Mark, ...] = ()
    watched: tuple[Span, ...] = ()
    checked: bool = False
    empty: bool = False  # it is released with no box
    confirmed: bool = True  # the boxes are known to be of these pixels

    @classmethod
    def of(cls, entry: BoxEntry, marks: tuple[Mark, ...] | None = None) -> Self:
        marks = marks_of(entry.regions) if marks is None else marks
        confirmed = entry.version not in ("", UNCONFIRMED)
        return cls(marks, entry.watched, entry.checked, entry.regions == [], confirmed)


@dataclass(frozen=True)
class Edit:
    """Of the pixels with that fingerprint. The states may leave out the marks that they share."""

    version: str
    before: FileState
    after: FileState

    def applied(self, entry: BoxEntry) -> BoxEntry:
        """What others changed meanwhile stays. Where two edits disagree on a box, it is covered."""
        before, after = self.before, self.after
        now = FileState.of(entry, marks=())

        def flag(name: str) -> bool:
            return getattr(now if getattr(before, name) == getattr(after, name) else after, name)

        watched = {*now.watched, *after.watched} - (set(before.watched) - set(after.watched))
        regions, confirmed = self._regions(entry.regions or ()), flag("confirmed")
        return replace(
            entry,
            regions=regions or ([] if flag("empty") else None),
            watched=tuple(sorted(watched)),
            checked=flag("checked"),
            version=self.version if confirmed else UNCONFIRMED,
            note=entry.note.replace(CHANGED, "") if confirmed else CHANGED,
        )

    def _regions(self, present: Sequence[Region]) -> list[Region]:
        changed = set(self.before.marks) ^ set(self.after.marks)
        starts = {mark.keys[0] for mark in changed}  # a long video has too many tracks to compare them all

        def is_changed(track: list[Region]) -> bool:
            return _key(min(track, key=_time)) in starts and Mark.of(track) in changed

        regions = [key for track in by_track(present) if not is_changed(track) for key in track]
        numbers = count(max((one.track or 0 for one in regions), default=-1) + 1)
        added = (mark.regions(next(numbers)) for mark in dict.fromkeys(self.after.marks) if mark in changed)
        return distinct(chain(regions, *added))
