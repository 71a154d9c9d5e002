"""What every format of annotations has in common, and what it needs to know of the release."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, NamedTuple, Self

from PIL import Image

from faceaudit.data.decoding import UPRIGHT, orientation_of
from faceaudit.datasets.layout import is_layout, shared_end, spelt
from faceaudit.errors import InputError, first_line
from faceaudit.regions.geometry import Box

_MOST_ITEMS = 64  # more numbers may be a face's template


class Annotated(NamedTuple):
    label: str
    box: Box
    size: tuple[float, float] | None  # of the picture that the box is in, if that is stated


@dataclass(frozen=True)
class Turn:
    """From the pixels that a picture stores, of this size, to the upright picture."""

    orientation: int  # EXIF's, from 5 to 8
    width: float
    height: float

    @classmethod
    def of(cls, picture: Path, stated: tuple[float, float] | None) -> Self | None:
        """None unless annotations that state this size were plainly drawn on the picture as it lay on its side."""
        orientation, (width, height) = orientation_of(picture)
        sideways = orientation > 4 and stated == (width, height) != (height, width)
        return cls(orientation, width, height) if sideways else None

    def point(self, x: float, y: float) -> tuple[float, float]:
        across = round(self.height - y, 6) if self.orientation in (6, 7) else y
        return across, round(self.width - x, 6) if self.orientation in (7, 8) else x

    def box(self, box: Box) -> Box:
        (x1, y1), (x2, y2) = self.point(*box[:2]), self.point(*box[2:])
        return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)

    def image(self, image: Image.Image) -> Image.Image:
        return image.transpose(UPRIGHT[self.orientation])


@dataclass(frozen=True)
class Carrier:
    root: Path
    places: Mapping[Path, PurePosixPath]  # of the pictures and masks that are released, within the release
    allows: Callable[[str, Any], bool]  # a field by its name and its single value
    coded: Callable[[str], str] | None = None  # what stands for a name, if names are to be hidden
    dropped: set[str] = field(default_factory=set)  # the names of fields
    # Turned pictures whose annotations were taken to be upright.
    unsure: set[Path] = field(default_factory=set)

    def turn(self, picture: Path, stated: tuple[float, float] | None) -> Turn | None:
        orientation, (width, height) = orientation_of(picture)
        if orientation != 1 and (orientation < 5 or width == height or not stated):
            self.unsure.add(picture)
        return Turn.of(picture, stated)

    def part(self, name: str) -> str:
        """A folder's name in the release, or the stem of a file that belongs to no one picture."""
        return self.coded(name) if self.coded else name

    def respelt(self, name: str, picture: Path) -> str:
        """A picture's name as the release has it, with no more of its folders than before, and none above them."""
        given = spelt(name)
        own = min(shared_end(given, picture), len(self.places[picture].parts))
        above = given.parts[:-own]
        start = "./" * name.strip().startswith("./")
        if not all(part == ".." or is_layout(part) for part in above):
            above, start = (), ""
        return start + "/".join((*above, *self.places[picture].parts[-own:]))

    def harmless(self, name: str, value: Any) -> Any:
        """What is known to be harmless in a field that the format does not define. None if nothing is."""
        if isinstance(value, dict):
            kept = {key: self.harmless(f"{name}.{key}", own) for key, own in value.items()}
            allowed = self.allows(name, "")
            value = {key: own for key, own in kept.items() if own is not None} if allowed else None
        elif isinstance(value, list):
            whole = len(value) <= _MOST_ITEMS and self.allows(name, "")
            value = value if whole and all(self.harmless(name, own) == own for own in value) else None
        elif value is not None and not self.allows(name, value):
            value = None
        if value is None:
            self.dropped.add(name.rpartition(".")[2])
        return value


class Annotations:
    """A file of them. One that is `of_one_picture` has no `picture` if that is missing."""

    path: Path
    picture: Path | None = None
    of_one_picture: ClassVar[bool] = False

    @property
    def labels(self) -> list[str]:
        """The names of its classes and keypoints."""
        return []

    def boxes(self) -> Iterator[tuple[Path, Annotated]]:
        return iter(())

    def carried(self, carrier: Carrier) -> str:
        raise NotImplementedError

    def written(self, carrier: Carrier) -> bytes:
        """As it goes into the release."""
        if self.of_one_picture and not self.picture:
            raise InputError(f"{self.path} belongs to no picture.")
        try:
            return self.carried(carrier).encode()
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise InputError(f"{self.path} does not keep to its format ({first_line(error)}).") from error


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)
