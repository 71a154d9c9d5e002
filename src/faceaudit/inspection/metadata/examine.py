"""Judging a file's fields. Only what is known to be harmless passes, and the rest is an exposure or unexamined."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from faceaudit.data.decoding import UNDECODABLE, opened
from faceaudit.inspection.metadata import previews
from faceaudit.inspection.metadata.fields import Field, role_of
from faceaudit.inspection.metadata.names import (
    KnownNames,
    is_harmless,
    names_someone,
    path_may_name_someone,
    path_names_someone,
    uncommon_words,
)
from faceaudit.inspection.metadata.picture_fields import OTHER_PICTURE, picture_fields

_COORDINATES = re.compile(
    r"(?<![\d.])(?<!\d,)(?<!\d, )[1-8]?\d\.\d{4,}(?<!\b0\.0000)°? ?(?:[NS],?|,|(?=[+-]))"
    r" ?[+-]?1?\d?\d\.\d{4,}(?!\d|, ?\d)"
    r"|\d ?(?:°|deg) ?[\d.]+ ?['′][\d. \"″]*[NS]\b"
)
_LONGEST_SETTING, _SHORTEST_BLOB, _MOST_COPIES = 256, 140, 50


@dataclass
class Examination:
    """Of one file. `picture` gives the released pixels that any picture inside it may repeat."""

    known: KnownNames
    picture: Callable[[], np.ndarray | None]
    exposures: set[str] = field(default_factory=set)
    unexamined: set[str] = field(default_factory=set)  # the names of fields

    def judge(self, found: Field, plain_name: bool = False) -> None:
        """With `plain_name`, the name is harmless but says nothing, so the value alone decides."""
        if isinstance(found.value, bytes):
            if found.value.strip(b"\0\xff \r\n"):
                self.compare(previews.pictures_in(found.value), found.name)
                self.exposures |= {"preview"} if found.name == OTHER_PICTURE else set()
                self.unexamined.add(found.name)
            return
        role = role_of(found.name)
        text = self.scan(found).replace("\0", " ").strip()
        if role == "position":
            self.exposures |= {"gps"} if re.search("[1-9]", text) else set()
        elif not text or (role == "setting" and not plain_name and len(text) <= _LONGEST_SETTING):
            return
        elif (role == "person" and uncommon_words(text)) or names_someone(text) or self.known.appear_in(text):
            self.exposures.add("names")
        elif not is_harmless(text) or (role == "unknown" and not plain_name):
            self.unexamined.add(found.name)

    def scan(self, found: Field) -> str:
        """Look for what no text may hold, and return the text without its encoded data."""

        def examined(run: re.Match[str]) -> str:
            if len(run[0]) < _SHORTEST_BLOB or len(set(run[0])) < 8:  # a digest, or a ruled line
                return run[0]
            if not self.compare(previews.pictures_in(previews.decoded(run[0])), found.name):
                self.unexamined.add(found.name)
            return ""

        text = re.sub(r"data:image/\w+;base64,", "", previews.ENCODED.sub(examined, str(found.value)))
        self.exposures |= {"gps"} if _COORDINATES.search(text) else set()
        self.exposures |= {"names"} if any(map(self.known.appear_in, text.splitlines())) else set()
        return text

    def judge_path(self, path: str) -> None:
        if path_names_someone(path, self.known):
            self.exposures.add("names")
        elif path_may_name_someone(path):
            self.unexamined.add("a path with what may be a name")

    def compare(self, copies: Iterable[np.ndarray], name: str) -> int:
        """How many pictures there are among the copies."""
        count = 0
        for count, copy in enumerate(copies, start=1):
            if count > _MOST_COPIES:
                self.unexamined.add(name)
                break
            if (pixels := self.picture()) is None or not previews.shows_no_more(copy, pixels):
                self.exposures.add("preview")
                break
        return count


def examine_picture(path: Path, pixels: np.ndarray, known: KnownNames) -> Examination:
    data = path.read_bytes()
    examination = Examination(known, lambda: pixels)

    def examine(image: Image.Image) -> int:
        examination.exposures |= {"transparency"} if previews.hides_pixels(image) else set()
        if image.format == "JPEG2000":
            examination.judge(Field("JP2 comment", image.info.get("comment", b"").decode(errors="replace")))
        pixel_bytes = (
            image.width * (4 if image.format == "BMP" or image.mode[0] in "IF" else len(image.mode)) + 3
        ) * image.height
        try:
            examination.compare(previews.other_frames(image), "further frames")
        except UNDECODABLE:
            examination.unexamined.add("further frames (broken)")
        return pixel_bytes

    for found in set(picture_fields(data, opened(path, examine))):
        examination.judge(found)
    examination.compare(previews.pictures_in(data, skip=1), "further pictures")
    examination.exposures |= {"preview"} if previews.holds_remains(data) else set()
    examination.picture = lambda: None  # the pixels need not stay in memory
    return examination
