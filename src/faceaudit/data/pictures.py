"""Any picture file becomes upright 8-bit RGB, as a viewer would show it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from faceaudit.data.files import files_below, opening
from faceaudit.errors import InputError, first_line

if sys.version_info < (3, 15):
    from pi_heif import register_heif_opener
else:  # pi-heif, the same library without its GPL encoder, has no release for it
    from pillow_heif import register_heif_opener

register_heif_opener()

MAX_MEGAPIXELS = 256
# Pillow's own limit lies under the 200 megapixels of a phone's photos.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_MEGAPIXELS * 10**6)

# A picture file, or pixels already in memory: uint8, shape (height, width, 3), RGB.
Picture = Path | np.ndarray
Change = Callable[[np.ndarray], np.ndarray]  # of such pixels

SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pgm", ".png",
    ".pnm", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip
# Pillow picks the decoder by content, and some that it knows (EPS) start other programs.
_DECODERS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "GIF", "JPEG2000", "PPM", "TIFF"]
_STRIP = 64  # rows


def list_pictures(folder: Path) -> list[Path]:
    """The picture files in a folder and below it, sorted."""
    return [path for path in files_below(folder) if path.suffix.lower() in SUFFIXES]


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """The file as Pillow opens it. Whatever fails while it is decoded names the file."""
    try:
        with Image.open(path, formats=_DECODERS) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has more than {MAX_MEGAPIXELS} megapixels. Scale it down.") from error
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
        return _pixels(_as_rgb(image))


def picture_shape(path: Path) -> tuple[int, int]:
    """Height and width as stored, from the file's header."""
    with open_picture(path) as image:
        return image.height, image.width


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


def read_shrunken(picture: Picture, longest: int) -> np.ndarray:
    """The whole picture, with no side longer than `longest`."""
    pixels = read_picture(picture, at_least=longest)
    shrink = max(1.0, max(pixels.shape[:2]) / longest)
    height, width = (max(1, round(side / shrink)) for side in pixels.shape[:2])
    return read_fitted(pixels, (height, width), None)


def _pixels(image: Image.Image) -> np.ndarray:
    if image.height <= 8 * _STRIP:
        return np.array(image)
    # Whole, a large picture is copied three times through fresh memory, which takes as long as decoding it.
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _STRIP):
        pixels[top : top + _STRIP] = np.asarray(
            image.crop((0, top, image.width, min(top + _STRIP, image.height)))
        )
    return pixels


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
