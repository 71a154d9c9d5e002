"""Finding picture files, and reading them at the size that is needed."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from faceaudit.data.containers import container_of
from faceaudit.data.decoding import opened, shown
from faceaudit.data.files import files_below
from faceaudit.errors import InputError

# A picture file, or pixels already in memory: uint8, shape (height, width, 3), RGB.
type Picture = Path | np.ndarray
type Change = Callable[[np.ndarray], np.ndarray]  # of such pixels

SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm",
    ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip
# The videos that keep their suffix, with FFmpeg's name for its container. The others become MP4.
VIDEO_CONTAINERS = {
    ".3g2": "3g2", ".3gp": "3gp", ".avi": "avi", ".m2t": "mpegts", ".m2ts": "mpegts", ".m4v": "mp4",
    ".mkv": "matroska", ".mov": "mov", ".mp4": "mp4", ".mts": "mpegts", ".ts": "mpegts", ".webm": "webm",
}  # fmt: skip
VIDEO_SUFFIXES = {
    *VIDEO_CONTAINERS, ".264", ".265", ".3gpp", ".asf", ".divx", ".dv", ".f4v", ".flv", ".h264", ".h265", ".hevc",
    ".ivf", ".lrv", ".m1v", ".m2v", ".mod", ".mpe", ".mpeg", ".mpg", ".mxf", ".ogm", ".ogv", ".qt", ".rm", ".rmvb",
    ".tod", ".vob", ".wmv", ".wtv", ".y4m",
}  # fmt: skip
_ALSO_TEXT = {".asf", ".mod", ".mts", ".ts"}  # motion capture, go.mod and TypeScript


def list_pictures(folder: Path) -> list[Path]:
    """The picture files in a folder and below it, sorted."""
    return [
        path for path in files_below(folder) if path.suffix.lower() in SUFFIXES or _starts_as_picture(path)
    ]


def _starts_as_picture(path: Path) -> bool:
    """Downloads often have no suffix, or one like `.jpg_large`. A TIFF needs its own, since raw files start alike."""
    if not path.is_file() or is_video(path):
        return False
    with path.open("rb") as file:
        return container_of(file.read(16)) is not None


def read_picture(picture: Picture, at_least: int | None = None) -> np.ndarray:
    """Pixels, shape (height, width, 3). With `at_least`, a JPEG may decode smaller, down to that side."""
    return (
        picture if isinstance(picture, np.ndarray) else opened(picture, lambda image: shown(image, at_least))
    )


def picture_shape(path: Path) -> tuple[int, int]:
    """Height and width as stored, from the file's header."""
    return opened(path, lambda image: (image.height, image.width))


def read_fitted(picture: Picture, size: tuple[int, int], crop: float | None = 1.0) -> np.ndarray:
    """Pixels at `size` (height, width), antialiased as torchvision does it.

    `crop` is the share that is kept of the largest central box of that shape; None stretches instead.
    """
    # JPEG's own scaling is coarser than Pillow's, so it does only what leaves twice the wanted size.
    pixels = read_picture(picture, at_least=2 * max(size))
    if pixels.shape[:2] == size and crop in (None, 1.0):
        return pixels
    height, width = pixels.shape[:2]
    box = None
    if crop is not None:
        scale = crop * min(height / size[0], width / size[1])
        top = max(0.0, (height - scale * size[0]) / 2)
        left = max(0.0, (width - scale * size[1]) / 2)
        box = (left, top, width - left, height - top)
    return np.array(Image.fromarray(pixels).resize(size[::-1], Image.Resampling.BILINEAR, box=box))


def read_shrunken(picture: Picture, longest: int) -> np.ndarray:
    """The whole picture, with no side longer than `longest`."""
    pixels = read_picture(picture, at_least=longest)
    shrink = max(1.0, max(pixels.shape[:2]) / longest)
    height, width = (max(1, round(side / shrink)) for side in pixels.shape[:2])
    return read_fitted(pixels, (height, width), None)


def list_videos(folder: Path) -> list[Path]:
    return [path for path in files_below(folder) if is_video(path)]


def list_pictures_and_videos(folder: Path) -> list[Path]:
    return [*list_pictures(folder), *list_videos(folder)]


def is_video(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in VIDEO_SUFFIXES and not (suffix in _ALSO_TEXT and _is_text(path))


def _is_text(path: Path) -> bool:
    """Every video container has a zero byte early on. Of text, only UTF-16 has."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    return b"\0" not in start or start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))


def require_video() -> None:
    if not find_spec("av"):
        raise InputError(
            "Videos need PyAV, whose wheels bundle GPL encoders. Install it with: pip install 'faceaudit[video]'"
        )
