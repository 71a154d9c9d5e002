import base64
import io

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from faceaudit.data.pictures import read_picture
from faceaudit.faces.crops import resized
from faceaudit.redaction.audit.release_checks.metadata import exposures_in
from tests.redaction.people import FACE, blacked, portrait, write

CLEAR, REDACTED = (resized(pixels, (192, 192)) for pixels in (portrait(0, 0), blacked(portrait(0, 0))))


def thumbnail(pixels):
    content = io.BytesIO()
    Image.fromarray(resized(pixels, (96, 96))).save(content, "JPEG")
    return content.getvalue()


def exif(ifd=None, **tags):
    block = Image.Exif()
    for name, value in tags.items():
        known = ExifTags.GPS if ifd == ExifTags.IFD.GPSInfo else ExifTags.Base
        (block.get_ifd(ifd) if ifd else block)[known[name]] = value
    return block.tobytes()


def text(**fields):
    info = PngImagePlugin.PngInfo()
    for key, value in fields.items():
        info.add_text(key, value)
    return info


CASES = {
    "clean": ("a.jpg", {"exif": exif(Make="Acme Cameras", ImageDescription="DIGITAL CAMERA")}, []),
    "old thumbnail": ("a.jpg", {"exif": exif() + thumbnail(CLEAR)}, ["preview"]),
    "old thumbnail in WebP": ("a.webp", {"exif": exif() + thumbnail(CLEAR)}, ["preview"]),
    "fresh thumbnail": ("a.jpg", {"exif": exif() + thumbnail(REDACTED)}, []),
    "fresh turned thumbnail": ("a.jpg", {"exif": exif() + thumbnail(np.rot90(REDACTED).copy())}, []),
    "XMP thumbnail": (
        "a.jpg",
        {"xmp": b"<xmpGImg:image>%s</xmpGImg:image>" % base64.b64encode(thumbnail(CLEAR))},
        ["preview"],
    ),
    "second page": ("a.tif", {"save_all": True, "append_images": [Image.fromarray(CLEAR)]}, ["preview"]),
    "gps": ("a.jpg", {"exif": exif(ExifTags.IFD.GPSInfo, GPSLatitude=(51.0, 30.0, 0.0))}, ["gps"]),
    "artist": ("a.jpg", {"exif": exif(Artist="someone")}, ["names"]),
    "tagged face": ("a.jpg", {"xmp": b'<rdf:li mwg-rs:Name="x" mwg-rs:Type="Face"/>'}, ["names"]),
    "Windows keyword": ("a.jpg", {"exif": exif(XPKeywords="party; ann".encode("utf-16-le"))}, ["names"]),
    "full name in a caption": ("a.png", {"pnginfo": text(Description="with Jane Doe")}, ["names"]),
    "plain caption": ("a.png", {"pnginfo": text(Description="annual party")}, []),
}


@pytest.mark.parametrize(("name", "options", "expected"), CASES.values(), ids=CASES)
def test_what_a_file_hides(tmp_path, name, options, expected):
    path = write(tmp_path / name, REDACTED, **options)
    assert exposures_in(path, read_picture(path), {"ann"}) == expected


def test_a_picture_appended_to_the_file(tmp_path):
    path = write(tmp_path / "a.png", REDACTED)
    path.write_bytes(path.read_bytes() + thumbnail(CLEAR))
    assert exposures_in(path, read_picture(path)) == ["preview"]


@pytest.mark.parametrize(
    ("under", "expected"), [(portrait(0, 0), ["transparency"]), (blacked(portrait(0, 0)), [])]
)
def test_a_face_erased_rather_than_painted_over(tmp_path, under, expected):
    alpha = np.full(under.shape[:2], 255, "u1")
    alpha[FACE] = 0
    path = write(tmp_path / "a.png", np.dstack([under, alpha]))
    assert exposures_in(path, read_picture(path)) == expected
