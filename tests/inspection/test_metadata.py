import base64
import io
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin, TiffImagePlugin

from faceaudit.data.pictures import read_picture
from faceaudit.inspection.metadata.examine import examine_picture
from faceaudit.inspection.metadata.names import KnownNames
from faceaudit.regions.crops import resized
from tests.people import FACE, blacked, portrait, write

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


def xmp(content):
    packet = f"<x:xmpmeta><rdf:RDF><rdf:Description {content}</rdf:Description></rdf:RDF></x:xmpmeta>"
    return {"xmp": packet.encode()}


def caption(words):
    return xmp(f"><dc:description><rdf:Alt><rdf:li>{words}</rdf:li></rdf:Alt></dc:description>")


def found_in(path):
    """The exposures, and then the fields that were not examined."""
    examination = examine_picture(path, read_picture(path), KnownNames(["ann", "person-03", "山田太郎"]))
    return sorted(examination.exposures) + sorted(examination.unexamined)


def position(*numbers):
    return {"exif": exif(ExifTags.IFD.GPSInfo, GPSLatitude=(TiffImagePlugin.IFDRational(*numbers),) * 3)}


def raw_profile(kind, content):
    return {"pnginfo": text(**{f"Raw profile type {kind}": f"\n{kind}\n{len(content)}\n{content.hex()}\n"})}


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SETTINGS = exif(
    ExifTags.IFD.Exif,
    FNumber=2.8,
    ExifVersion=b"0232",
    DateTimeOriginal="2020:01:02 03:04:05",
    UserComment=bytes(9),
)
FORMATS = ["jpg", "png", "webp", "avif", "tif"]
CASES = {
    **{f"bare {kind}": (f"a.{kind}", {}, []) for kind in (*FORMATS, "gif", "bmp", "ppm", "jp2")},
    **{
        f"settings in {kind}": (f"a.{kind}", {"exif": SETTINGS, "icc_profile": SRGB}, [])
        for kind in FORMATS[:4]
    },
    **{f"artist in {kind}": (f"a.{kind}", {"exif": exif(Artist="someone")}, ["names"]) for kind in FORMATS},
    **{
        f"caption in {kind}": (f"a.{kind}", caption("Jane Doe"), ["names"])
        for kind in ("jpg", "webp", "avif")
    },
    **{
        name: ("a.jpg", caption(f"at the party: {name}"), ["names"])
        for name in (
            "Łukasz Żak",
            "Jane van der Doe",
            "J. McDoe",
            "Jo O'Doe",
            "DOE^JANE",
            "Иван Иванов",
            "x@example.org",
            "山田太郎さん",
        )
    },
    "words that nobody knows": ("a.jpg", caption("with grandma"), ["XMP dc:description"]),
    "a telephone number": ("a.jpg", caption("phone 020 7946 0000"), ["XMP dc:description"]),
    "a position in a caption": ("a.jpg", caption("at 51.50123, -0.12456"), ["gps"]),
    "a code": ("a.jpg", caption("person-03"), []),
    "an encoder": ("a.jpg", {"comment": "CREATOR: gd-jpeg v1.0 (using IJG JPEG v62), quality = 90"}, []),
    "an editor": ("a.gif", {"comment": "Created with Adobe Photoshop"}, []),
    "a name in a comment": ("a.gif", {"comment": "Jane Doe"}, ["names"]),
    "a licence": ("a.jpg", xmp("><dc:rights>Creative Commons Attribution-ShareAlike 4.0</dc:rights>"), []),
    "zeroed gps": ("a.jpg", position(0, 1), []),
    "undefined gps": ("a.jpg", position(0, 0), []),
    "a drone": ("a.jpg", xmp('drone-dji:GpsLongtitude="-0.1">'), ["gps"]),
    "a people tag": (
        "a.jpg",
        xmp("><lr:hierarchicalSubject>People|granny</lr:hierarchicalSubject>"),
        ["names"],
    ),
    "a patient": ("a.png", {"pnginfo": text(**{"dcm:PatientName": "doe"})}, ["names"]),
    "an unknown field": ("a.png", {"pnginfo": text(ward="7")}, ["PNG ward"]),
    "a maker's note": ("a.jpg", {"exif": exif(ExifTags.IFD.Exif, MakerNote=b"\1\2")}, ["EXIF MakerNote"]),
    "broken EXIF": ("a.jpg", {"exif": exif(Artist="somebody else")[:-12]}, ["EXIF (broken)"]),
    "broken XMP": ("a.jpg", {"xmp": b'<a exif:GPSLatitude="51,3N"'}, ["gps", "XMP (broken)"]),
    "a position in hexadecimal": ("a.png", raw_profile("exif", position(5, 1)["exif"]), ["gps"]),
    "IPTC in hexadecimal": ("a.png", raw_profile("iptc", b"\x1c\2\x50\0\3doe"), ["names"]),
    "the original in text": (
        "a.png",
        {"pnginfo": text(Comment=base64.encodebytes(thumbnail(CLEAR)))},
        ["preview"],
    ),
    "other data in text": (
        "a.png",
        {"pnginfo": text(Comment=base64.b64encode(CLEAR[90].tobytes()))},
        ["PNG Comment"],
    ),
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
    "tagged face": ("a.jpg", {"xmp": b'<rdf:li mwg-rs:Name="doe"/>'}, ["names"]),
    "Windows keyword": ("a.jpg", {"exif": exif(XPKeywords="party; ann".encode("utf-16-le"))}, ["names"]),
    "full name in a caption": ("a.png", {"pnginfo": text(Description="with Jane Doe")}, ["names"]),
    "plain caption": ("a.png", {"pnginfo": text(Description="annual party")}, []),
}


@pytest.mark.parametrize(("name", "options", "expected"), CASES.values(), ids=CASES)
def test_what_a_file_hides(tmp_path, name, options, expected):
    path = write(tmp_path / name, REDACTED, **options)
    assert found_in(path) == expected


def test_a_picture_appended_to_the_file(tmp_path):
    path = write(tmp_path / "a.png", REDACTED)
    path.write_bytes(path.read_bytes() + thumbnail(CLEAR))
    assert found_in(path) == ["preview", "PNG trailer"]


@pytest.mark.parametrize(
    ("under", "expected"), [(portrait(0, 0), ["transparency"]), (blacked(portrait(0, 0)), [])]
)
def test_a_face_erased_rather_than_painted_over(tmp_path, under, expected):
    alpha = np.full(under.shape[:2], 255, "u1")
    alpha[FACE] = 0
    path = write(tmp_path / "a.png", np.dstack([under, alpha]))
    assert found_in(path) == expected


def segment(number, body):
    return struct.pack(">HH", 0xFFE0 + number, len(body) + 2) + body


def extended_xmp(packet, size=500):
    """Out of order, as the standard allows."""
    head = b"http://ns.adobe.com/xmp/extension/\0" + b"A" * 32 + len(packet).to_bytes(4)
    return b"".join(
        segment(1, head + at.to_bytes(4) + packet[at : at + size]) for at in range(0, len(packet), size)[::-1]
    )


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        (extended_xmp(b'<a GImage:Data="%s"/>' % base64.b64encode(thumbnail(CLEAR))), ["preview"]),
        (extended_xmp(b'<a GImage:Data="%s"/>' % base64.b64encode(thumbnail(REDACTED))), []),
        (segment(13, b"Photoshop 3.0\08BIM\4\4\0\0\0\0\0\x08\x1c\2\x50\0\3doe"), ["names"]),
        (segment(11, b"JP\0\0 content credentials"), ["JPEG APP11"]),
    ],
    ids=["the original", "the redacted picture", "IPTC", "unknown"],
)
def test_segments_that_decoders_skip(tmp_path, added, expected):
    path = write(tmp_path / "a.jpg", REDACTED)
    path.write_bytes(b"\xff\xd8" + added + path.read_bytes()[2:])
    assert found_in(path) == expected


@pytest.mark.parametrize("kind", [*FORMATS, "gif", "bmp", "ppm", "jp2"])
def test_raw_pixels_after_the_end_of_any_file_are_not_vouched_for(tmp_path, kind):
    path = write(tmp_path / f"a.{kind}", REDACTED)
    path.write_bytes(path.read_bytes() + CLEAR.tobytes())
    assert found_in(path) in [
        [f"{place} {what}"]
        for place in ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "file")
        for what in ("trailer", "(unused bytes)")
    ]


def test_a_container_that_holds_a_second_picture(tmp_path):
    """An AVIF's transparency is a picture of its own, which no viewer shows once it is called a depth map."""
    path = write(tmp_path / "a.avif", np.dstack([REDACTED, 128 + CLEAR[..., 0] // 2]))
    assert found_in(path) == []
    path.write_bytes(path.read_bytes().replace(b"auxiliary:alpha", b"auxiliary:depth"))
    assert found_in(path)[0] == "preview"
    assert found_in(Path(__file__).parents[1] / "data/red-over-blue.heic") == []
