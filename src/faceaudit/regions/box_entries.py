"""All that a table of boxes says of one file, and the pixels that it says it of."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceaudit.data.files import fingerprint
from faceaudit.data.pictures import is_video, read_fitted, read_picture
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.regions.box_columns import size_text
from faceaudit.regions.box_formats import read_rows
from faceaudit.regions.box_names import homes, pictures_named
from faceaudit.regions.box_rows import BoxRow, Span
from faceaudit.regions.region import Region

_THUMBNAIL, _MOST_DIFFERENCE = (24, 24), 8  # grey levels; scaling and compression make one or two


@dataclass(frozen=True, eq=False)
class BoxEntry:
    """Boxes in pixels of the upright picture."""

    table: Path
    name: str
    picture: Path | None  # the file of that name, whatever its pixels
    regions: list[Region] | None  # none if it shows no face, and None if its rows are blank
    version: str = ""  # the fingerprint of the file that the boxes were drawn on
    legacy: bool = False
    checked: bool = False  # by eye
    drawn_on: str = ""
    note: str = ""
    watched: tuple[Span, ...] = ()  # what was checked, of a video that was not checked in full

    def check_fit(self, picture: Path, width: int, height: int) -> None:
        if self.drawn_on not in ("", size_text(width, height)):
            raise InputError(
                f"The boxes in {self.table} were drawn on {self.drawn_on} pixels, but {picture} is "
                f"{width}×{height} when upright. Give pixels of the upright picture."
            )
        for x1, y1, x2, y2 in (region.box for region in self.regions or ()):
            if x1 >= width or y1 >= height or x2 <= 0 or y2 <= 0:
                raise InputError(
                    f"{self.table} puts a box at {x1:g},{y1:g},{x2:g},{y2:g}, outside {picture}, which is "
                    f"{width}×{height} when upright. Give pixels of the upright picture."
                )


def version_of(picture: Path) -> str:
    """Empty if it cannot be read."""
    with suppress(OSError):
        return f"sha256:{fingerprint([picture])[:12]}"
    return ""


def read_entries(path: Path, folders: Sequence[Path], by_version: bool = False) -> list[BoxEntry]:
    """One for each file, or `by_version` for each of its fingerprints."""
    rows = read_rows(path)
    folders = list(dict.fromkeys(folders))
    places = {name: homes(name, folders) for name in {row.file for row in rows}}
    named = [pictures_named(path, [row for row in rows if one in places[row.file]], one) for one in folders]
    groups: dict[tuple[Path | str, str], list[BoxRow]] = defaultdict(list)
    for row in rows:
        files: list[Path | str] = [found[row.file] for found in named if row.file in found]
        for file in files or [row.file]:
            groups[file, row.version if by_version else ""].append(row)
    bearers = Counter(version for version, _ in {(row.version, row.file) for row in rows})

    def entry(key: tuple[Path | str, str]) -> BoxEntry:
        own, picture = groups[key], key[0] if isinstance(key[0], Path) else None
        version = _version(own, picture, bearers)
        # An added row is often a copy of another picture's, whose `keep` is about another face.
        own = [row if row.version in ("", version) else _covering(row) for row in own]
        if picture and any(row.shares and row.regions for row in own):
            own = _in_pixels(path, own, picture)
        stated = [row.regions for row in own if row.regions is not None]
        sizes = sorted({row.drawn_on for row in own} - {""})
        return BoxEntry(
            path,
            next(row.file for row in own if row.version == version),
            picture,
            distinct(region for regions in stated for region in regions) if stated else None,
            version,
            own[0].legacy,
            any(row.checked for row in own),
            " and ".join(sizes),
            next((row.note for row in own if row.note), ""),
            next((row.watched for row in own if row.watched), ()),
        )

    return list(prefetch(entry, groups) if any(row.shares for row in rows) else map(entry, groups))


def distinct(regions: Iterable[Region]) -> list[Region]:
    """Of two rows on one box that disagree, the one that covers counts."""
    known: dict[object, Region] = {}
    for region in regions:
        if known.setdefault(key := (region.kind, region.box, region.track, region.seconds), region).kept:
            known[key] = region
    return list(known.values())


def _version(rows: Sequence[BoxRow], picture: Path | None, bearers: Counter[str]) -> str:
    """Of several, those that other files' rows bear too were copied from there."""
    versions = [version for version, _ in Counter(row.version for row in rows).most_common() if version]
    versions = [version for version in versions if bearers[version] == 1] or versions
    if len(versions) > 1 and picture and (own := version_of(picture)) in versions:
        return own
    return next(iter(versions), "")


def _covering(row: BoxRow) -> BoxRow:
    regions = [replace(region, keep="") if region.kept else region for region in row.regions or ()]
    return replace(row, regions=regions or None, checked=False, watched=())


def _in_pixels(table: Path, rows: list[BoxRow], picture: Path) -> list[BoxRow]:
    if is_video(picture):
        raise InputError(
            f"{table} gives shares of a picture for the video {picture}. Give pixels and `seconds`."
        )
    try:
        pixels = read_picture(picture)
    except InputError:  # reported when its turn comes
        return [replace(row, regions=None) for row in rows]
    for copy in {row.copy for row in rows if row.copy and not row.copy.samefile(picture)}:
        ours, theirs = (read_fitted(one, _THUMBNAIL, None).astype(int) for one in (pixels, copy))
        if np.abs(ours - theirs).mean() > _MOST_DIFFERENCE:
            raise InputError(
                f"The boxes in {table} were drawn on {copy}, which is not {picture} or is padded, cropped or turned. "
                "Export them without preprocessing, or redact the export's own pictures."
            )
    height, width = pixels.shape[:2]

    def scaled(region: Region) -> Region:
        x1, y1, x2, y2 = (round(corner, 2) for corner in region.moved(width, height).box)
        return replace(region, box=(x1, y1, max(x2, x1 + 2), max(y2, y1 + 2)))  # a table holds no thinner box

    return [
        replace(row, regions=list(map(scaled, row.regions))) if row.shares and row.regions else row
        for row in rows
    ]
