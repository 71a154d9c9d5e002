"""Class masks. They are copied unsearched, so a picture is one only if its name, its shape and its pixels all agree."""

import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
from PIL import Image

from faceaudit.data.containers import container_of, with_blocks
from faceaudit.data.decoding import opened
from faceaudit.data.pictures import picture_shape
from faceaudit.datasets.carrying import Carrier
from faceaudit.datasets.layout import PictureIndex, suggests_a_mask
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch

_LOSSLESS = {".png", ".bmp", ".tif", ".tiff", ".gif", ".pgm", ".ppm"}
_PATCH = 24  # pixels
# Shares of the pixels that differ from the next: in the busiest patch, and overall. In a photo, nearly all do.
_MOST_EDGES_NEARBY, _MOST_EDGES = 0.6, 0.25


def find_masks(root: Path, pictures: Sequence[Path], index: PictureIndex) -> dict[Path, Path | None]:
    """Each with its photo. One that has none counts only if it lies among others."""

    def is_named_so(path: Path) -> bool:
        return path.suffix.lower() in _LOSSLESS and suggests_a_mask(PurePosixPath(path.relative_to(root)))

    def photos_of(path: Path) -> list[Path]:
        """A mask may also differ from its photo in nothing but the suffix."""
        lossy = (one for one in index.beside(path) if one.suffix.lower() not in _LOSSLESS)
        return (
            index.beside(path) if is_named_so(path) else [one for one in lossy if one.parent == path.parent]
        )

    def placed[Own](found: dict[Path, Own]) -> dict[Path, Own]:
        folders = {path.parent for path, own in found.items() if own}
        return {p: own for p, own in found.items() if own or (p.parent in folders and is_named_so(p))}

    candidates = {path: photos_of(path) for path in pictures if path.suffix.lower() in _LOSSLESS}
    judged = list(placed(candidates))
    flat = {path for path, is_flat in zip(judged, prefetch(_is_flat, judged), strict=True) if is_flat}
    masks = {
        path: next((one for one in candidates[path] if one not in flat and _same_shape(path, one)), None)
        for path in judged
        if path in flat
    }
    return placed(masks)


def carried_mask(path: Path, photo: Path, carrier: Carrier) -> bytes:
    """With every value as it was, and no metadata."""

    def encoded(image: Image.Image) -> bytes:
        turn = carrier.turn(photo, image.size)
        if (
            not turn
            and container_of(data := path.read_bytes()) == "PNG"
            and not getattr(image, "is_animated", False)
        ):
            return with_blocks(data, lambda _: False)
        bare, content = (turn.image(image) if turn else image.copy()), io.BytesIO()
        bare.info = {key: own for key, own in image.info.items() if key == "transparency"}
        bare.save(content, image.format, optimize=False)
        return content.getvalue()

    return opened(path, encoded)


def _is_flat(path: Path) -> bool:
    with suppress(InputError):
        values = np.atleast_3d(opened(path, np.asarray))
        edges = ((values[1:, 1:] != values[1:, :-1]) | (values[1:, 1:] != values[:-1, 1:])).any(axis=2)
        busiest = cv2.blur(edges.astype(np.float32), (_PATCH, _PATCH)).max() if edges.size else 1
        return bool(busiest < _MOST_EDGES_NEARBY and edges.mean() < _MOST_EDGES)
    return False


def _same_shape(mask: Path, photo: Path) -> bool:
    """Some datasets keep their masks smaller. An unreadable photo is held back, and takes its mask along."""
    with suppress(InputError):
        (short, long), (other_short, other_long) = (sorted(picture_shape(path)) for path in (mask, photo))
        return abs(short / long - other_short / other_long) < 0.02
    return True
