"""YOLO's labels: a text file for each picture, with a class, a centre and a size in shares of it on each line.

CVAT puts them in `obj_train_data`, Darknet beside the pictures, and most other tools in `labels`, beside `images`.
"""

import re
from functools import cache
from pathlib import Path

from faceaudit.data.files import entries, files_below, is_notice, name_within
from faceaudit.data.pictures import SUFFIXES
from faceaudit.data.tables import read_text
from faceaudit.errors import InputError
from faceaudit.regions.box_rows import BoxRow, around, reading
from faceaudit.regions.region import Region

_CLASS_LISTS = ("obj.names", "obj.data", "classes.txt", "labels.txt", "data.yaml", "dataset.yaml")


def is_yolo(path: Path) -> bool:
    """An export is named by its folder, or by one of the lists at its top."""
    if path.is_file() and path.suffix == ".txt" and _lists_pictures(_lines(path)):
        return True
    return path.is_dir() or (path.name in _CLASS_LISTS and path.is_file())


def read_yolo(path: Path) -> list[BoxRow]:
    root = path if path.is_dir() else path.parent
    texts = {file: _lines(file) for file in files_below(root) if file.suffix.lower() == ".txt"}
    labels = {file: lines for file, lines in texts.items() if not _is_other_text(file, lines)}
    if not labels:
        raise InputError(
            f"{root} holds no YOLO labels (.txt). Give their folder, or the file of a table of boxes."
        )
    # The labels' folder may be given alone, with the settings some folders above it.
    above = (root, *root.resolve().parents[:2])
    settings = [
        read_text(file) for folder in above for name in _CLASS_LISTS[-2:] if (file := folder / name).is_file()
    ]
    keypoints = "kpt_shape" in settings[0] if settings else None

    @cache
    def pictures_in(folder: Path) -> dict[str, Path]:
        found = entries(folder) if folder.is_dir() else []
        return {file.stem: file for file in found if file.suffix.lower() in SUFFIXES}

    rows = []
    for file, lines in labels.items():
        regions = []
        for line, text in enumerate(lines, start=1):
            with reading(f"{file}, line {line}"):
                regions += [labelled_region(text, keypoints)] if text.strip() else []
        folders = (file.parent, Path(_in_images(file.absolute().as_posix())).parent)
        copy = next(filter(None, (pictures_in(folder).get(file.stem) for folder in folders)), None)
        name = Path(_in_images(name_within(root, file))).with_suffix(copy.suffix if copy else ".txt")
        rows.append(BoxRow(name.as_posix(), 1, regions or None, shares=True, copy=copy))
    return rows


def labelled_region(text: str, keypoints: bool | None) -> Region:
    """A sixth number is a score or a track. More are a box with keypoints or a polygon, which look alike."""
    try:
        numbers = [float(word) for word in text.split()[1:]]
    except ValueError:
        numbers = []
    if len(numbers) > 5 and keypoints is None:
        raise InputError(
            "it may be a polygon, or a box with keypoints. Put the export's data.yaml beside the labels."
        )
    polygon = len(numbers) > 5 and not keypoints
    numbers = numbers[: len(numbers) // 2 * 2 if polygon else 4]
    if len(numbers) < 4 or not all(-0.5 <= number <= 1.5 for number in numbers):
        raise InputError(
            f"`{text.strip()[:60]}` is not a class, a centre and a size in shares of the picture, as YOLO has them. "
            "Correct it, or move the file away."
        )
    if polygon:
        return around(zip(numbers[::2], numbers[1::2], strict=True), shares=True)
    x, y, width, height = numbers
    return around([(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)], shares=True)


def _in_images(name: str) -> str:
    return re.sub(r"^(.*/)?labels/", r"\1images/", name)


def _is_other_text(path: Path, lines: list[str]) -> bool:
    """The name alone cannot tell, since `license_plate.txt` may be a picture's labels."""
    named = path.name in _CLASS_LISTS or is_notice(path) or path.name.startswith("README.")
    return _lists_pictures(lines) or (
        named and not any(re.match(r"\d+(\s+\d*\.\d+){2}", line) for line in lines)
    )


def _lists_pictures(lines: list[str]) -> bool:
    return any(lines) and all(Path(line.strip()).suffix.lower() in SUFFIXES for line in lines if line.strip())


def _lines(path: Path) -> list[str]:
    return read_text(path).splitlines() if path.stat().st_size else []
