"""What can be made out in bytes of no known format. It turns a doubt into an exposure, and never into a pass."""

import re
import struct
from collections.abc import Iterator

from faceaudit.inspection.metadata.examine import Examination
from faceaudit.inspection.metadata.fields import Field, role_of
from faceaudit.inspection.metadata.names import path_names_someone
from faceaudit.inspection.metadata.tag_fields import exif_fields
from faceaudit.inspection.metadata.xml_fields import xml_fields

_TEXT = re.compile(rb"(?:[ -~\t]|[\xc2-\xdf][\x80-\xbf]){8,}")
_EXIF = re.compile(rb"II\*\0\x08\0\0\0|MM\0\*\0\0\0\x08")
_NAMED_NUMBER = re.compile(r"\b([A-Za-z_]{3,20})\"? ?[:=] ?\"?([+-]?\d+\.\d+)")
_TWO_WORDS = re.compile(r"[A-Z][a-z]{2,}[ _][A-Z][a-z]{2,}")
_POSITION = re.compile(
    rb"[+-]\d\d\.\d++[+-]\d{1,3}\.\d++(?:[+-][\d.]{1,12})?/"  # ISO 6709
    rb"|\d{4}\.\d++,[NS],\d{5}\.\d++,[EW]"  # NMEA, as dashcams write it
    rb"|GPS ?\([+-]?\d++\.\d++, ?[+-]?\d++\.\d++"  # drones' subtitles
)
# GPMF: a key, a type, sizes, then the position.
_GOPRO_FIX = re.compile(rb"GPS[59][l?]...(?!\0{8})", re.DOTALL)


def search_bytes(data: bytes, examination: Examination) -> None:
    """For positions, names and encoded pictures."""
    for found in _fields(data):
        examination.judge(found)
    text = "\n".join(dict.fromkeys(run.decode() for run in _TEXT.findall(data)))
    examination.scan(Field("encoded data", text))
    if any(path_names_someone(words, examination.known) for words in _TWO_WORDS.findall(text)):
        examination.exposures.add("names")
    numbers = [number for key, number in _NAMED_NUMBER.findall(text) if role_of(f"text {key}") == "position"]
    numbers += [found.replace(b"GPS", b"").decode() for found in _POSITION.findall(data)]
    if re.search("[1-9]", "".join(numbers)) or _GOPRO_FIX.search(data) or _is_camm_fix(data):
        examination.exposures.add("gps")


def _fields(data: bytes) -> Iterator[Field]:
    if 0 <= (start := data.find(b"<rdf:RDF")) < (end := data.rfind(b"</rdf:RDF>")):
        yield from xml_fields(data[start:end] + b"</rdf:RDF>", "XMP")
    if exif := _EXIF.search(data):
        yield from exif_fields(data[exif.start() :])


def _is_camm_fix(sample: bytes) -> bool:
    """A sample of type 5 or 6 in the camera motion track of 360° cameras."""
    at = {(b"\0\0\5\0", 28): 4, (b"\0\0\6\0", 60): 16}.get((sample[:4], len(sample)))
    return at is not None and any(struct.unpack_from("<2d", sample, at))
