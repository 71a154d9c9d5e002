"""Any picture file becomes upright 8-bit sRGB, as a viewer would show it."""

import io
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import numpy as np
from PIL import ExifTags, Image, ImageFile
from pillow_heif import register_heif_opener

from faceaudit.data.colours import from_code_points, from_profile
from faceaudit.data.containers import FileBlock, blocks, holds_colours, with_blocks
from faceaudit.data.files import opening
from faceaudit.data.heif_items import heif_items
from faceaudit.errors import InputError, first_line

register_heif_opener()
# Pillow warns of metadata that we can do without.
warnings.filterwarnings("ignore", module=r"PIL\.(TiffImage|JpegImage)Plugin")

MAX_MEGAPIXELS = 256
# Pillow's own limit lies under the 200 megapixels of a phone's photos.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_MEGAPIXELS * 10**6)

# Pillow picks the decoder by content, and some that it knows (EPS) start other programs.
DECODERS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "JPEG2000", "PPM", "TIFF"]
# What Pillow raises at a broken file or tag.
UNDECODABLE = (OSError, SyntaxError, ValueError, EOFError, TypeError, LookupError, RuntimeError, struct.error)
_JPEG_END = b"\xff\xd9"
_STRIP = 64  # rows
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def opened[Used](path: Path, use: Callable[[Image.Image], Used]) -> Used:
    """What `use` makes of the file as Pillow opens it. Whatever fails names the file."""
    causes = []
    try:
        for file in _with_less_metadata(path):
            try:
                with Image.open(file, formats=DECODERS) as image:
                    if image.width * image.height > MAX_MEGAPIXELS * 10**6:
                        raise Image.DecompressionBombError
                    return use(image)
            except UNDECODABLE as error:
                unknown = isinstance(error, Image.UnidentifiedImageError)
                causes.append("of no known format" if unknown else first_line(error))
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has more than {MAX_MEGAPIXELS} megapixels. Scale it down.") from error
    except OSError as error:
        causes.append(error.strerror or first_line(error))
    raise InputError(f"{path} is cut short or not a picture ({causes[0]}). Replace or remove it.")


def _with_less_metadata(path: Path) -> Iterator[IO[bytes]]:
    """Whole pixels are enough, but Pillow gives up at metadata that is broken or large."""

    def orients(block: FileBlock) -> bool:
        return block.kind in ("eXIf", "EXIF") or (block.kind == "APP1" and block.body.startswith(b"Exif"))

    if path.is_file():
        with path.open("rb") as file:
            yield file
    opening(path)
    data = path.read_bytes()
    if data.startswith(b"\xff\xd8") and not data.endswith(_JPEG_END) and _lacks_only_its_end(data):
        data += _JPEG_END
    for wanted in (lambda block: orients(block) or holds_colours(block), orients, lambda block: False):
        yield io.BytesIO(with_blocks(data, wanted))


def _lacks_only_its_end(jpeg: bytes) -> bool:
    """If the pixels are whole, it makes no difference what follows them."""

    def ended(filler: bytes) -> bytes:
        padded = with_blocks(jpeg, lambda _: False) + 256 * filler + _JPEG_END
        with Image.open(io.BytesIO(padded), formats=["JPEG"]) as image:
            return image.tobytes()

    with suppress(*UNDECODABLE):
        return ended(b"\0") == ended(b"\xaa")
    return False


def shown(image: Image.Image, at_least: int | None = None) -> np.ndarray:
    """Pixels, shape (height, width, 3). With `at_least`, a JPEG may decode smaller, down to that side."""
    if at_least:
        image.draft(None, (at_least, at_least))
    bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
    profile = image.info.get("icc_profile")
    coding = _code_points(image)
    image.load()  # which also turns a TIFF upright
    if (turn := UPRIGHT.get(_orientation(image))) is not None:
        image = image.transpose(turn)
    return _pixels(_as_rgb(image, bits, None if coding else profile), coding)


def orientation_of(path: Path) -> tuple[int, tuple[int, int]]:
    """EXIF's number, and the width and height before it is applied."""
    number, size = opened(path, lambda image: (_orientation(image), image.size))
    return number if number in UPRIGHT else 1, size


def _orientation(image: Image.Image) -> int:
    with suppress(*UNDECODABLE):
        value = image.getexif().get(ExifTags.Base.Orientation, 1)
        first = value[0] if isinstance(value, bytes | tuple) else value  # the tag is often of the wrong type
        return int(first)
    return 1


def _code_points(image: Image.Image) -> Callable[[np.ndarray], np.ndarray] | None:
    """Pillow reads neither AVIF's nor PNG's. In a PNG they outrank a profile, and elsewhere a profile does them."""

    def stored(size: int) -> bytes:
        file = cast(IO[bytes], cast(ImageFile.ImageFile, image).fp)
        file.seek(0)
        return file.read(size)

    if image.format == "PNG":
        found = [block.body for block in blocks(stored(2**16)) if block.kind == "cICP"]
        return from_code_points(*found[0][:2]) if found and len(found[0]) == 4 else None
    if image.format in ("AVIF", "HEIF") and not image.info.get("icc_profile"):
        for item in heif_items(stored(-1)):
            for kind, body in item.properties if item.shown else ():
                if kind == "colr" and body.startswith(b"nclx"):
                    return from_code_points(*struct.unpack_from(">HH", body, 4))
    return None


def _as_rgb(image: Image.Image, bits: int, profile: bytes | None) -> Image.Image:
    if image.mode[0] in "IF":
        # Pillow clips deep grey at 255 instead of scaling it. Floats and 32 bits have no agreed white.
        deep = np.nan_to_num(np.asarray(image, dtype=np.float32))
        whites = (1, 255, 65535, 2**32) if image.mode == "F" or bits > 16 else (2**bits - 1,)
        white = next((white for white in whites if deep.max() <= white), whites[-1])
        image = Image.fromarray(np.clip(np.rint(deep * (255 / white)), 0, 255).astype(np.uint8))
    plain = "L" if image.mode in ("1", "L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
    if image.has_transparency_data:
        # Dropping the alpha channel would bring out pixels that no viewer shows.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if isinstance(profile, bytes) and profile:
        image = from_profile(image if image.mode == plain else image.convert(plain), profile)
    return image if image.mode == "RGB" else image.convert("RGB")


def _pixels(image: Image.Image, convert: Callable[[np.ndarray], np.ndarray] | None) -> np.ndarray:
    if image.height <= 8 * _STRIP and not convert:
        return np.array(image)
    # Whole, a large picture is copied three times through fresh memory, which takes as long as decoding it.
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _STRIP):
        strip = np.asarray(image.crop((0, top, image.width, min(top + _STRIP, image.height))))
        pixels[top : top + _STRIP] = convert(strip) if convert else strip
    return pixels
