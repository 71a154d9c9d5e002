"""Any picture file becomes upright 8-bit RGB, as a viewer would show it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from faceaudit.data.files import entries, opening
from faceaudit.errors import InputError, first_line

if sys.version_info < (3, 15):
    from pi_heif import register_heif_opener
else:  # pi-heif, the same library without its GPL encoder, has no release for it
    from pillow_heif import register_heif_opener

register_heif_opener()

# A picture file, or pixels already in memory: uint8, shape (height, width, 3), RGB.
Picture = Path | np.ndarray

SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pgm", ".png",
    ".pnm", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip
# Pillow picks the decoder by content, and some that it knows (EPS) start other programs.
_DECODERS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "GIF", "JPEG2000", "PPM", "TIFF"]


def list_pictures(folder: Path) -> list[Path]:
    """The picture files in a folder and below it, sorted."""
    found = []
    for path in entries(folder):
        if path.is_dir():
            found += list_pictures(path)
        elif path.suffix.lower() in SUFFIXES:
            found.append(path)
    return found


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """The file as Pillow opens it. Whatever fails while it is decoded names the file."""
    try:
        with Image.open(path, formats=_DECODERS) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has more than 178 megapixels. Scale it down.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        opening(path)
        cause = first_line(error)
        raise InputError(f"{path} is cut short or not a picture ({cause}). Replace or remove it.") from error


def read_picture(picture: Picture, at_least: int | None = None) -> np.ndarray:
    """Pixels, shape (height, width, 3). With `at_least`, a JPEG may decode smaller, down to that side."""
    if isinstance(picture, np.ndarray):
        return picture
    with open_picture(picture) as image:
        if at_least:
            image.draft(None, (at_least, at_least))
        ImageOps.exif_transpose(image, in_place=True)
        return np.array(_as_rgb(image))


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
        top, left = max(0.0, (height - scale * size[0]) / 2), max(0.0, (width - scale * size[1]) / 2)
        box = (left, top, width - left, height - top)
    return np.array(Image.fromarray(pixels).resize(size[::-1], Image.Resampling.BILINEAR, box=box))


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":
        # Pillow clips deep grey at 255 instead of scaling it.
        deep = np.asarray(image, dtype=np.float32)
        white = 65535 if image.mode != "F" else 1 if deep.max() <= 1 else 255
        image = Image.fromarray(np.clip(np.rint(deep * (255 / white)), 0, 255).astype(np.uint8))
    if image.has_transparency_data:
        # Dropping the alpha channel would bring out pixels that no viewer shows.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
