"""What a video holds beside the frames that are searched. Each byte is known to be harmless, or is reported."""

import re
from collections.abc import Callable, Iterator

import av

from faceaudit.data.video import Video
from faceaudit.data.video_parts.avi import avi_parts
from faceaudit.data.video_parts.bitstream import SECOND_VIEW, USER_DATA, Bitstream
from faceaudit.data.video_parts.iso import iso_parts
from faceaudit.data.video_parts.matroska import matroska_parts
from faceaudit.data.video_parts.source import SETUP, XMP, Demuxed, Part, Source, is_padding
from faceaudit.data.video_parts.transport import transport_parts
from faceaudit.inspection.metadata import previews
from faceaudit.inspection.metadata.examine import Examination
from faceaudit.inspection.metadata.fields import Field
from faceaudit.inspection.metadata.names import KnownNames
from faceaudit.inspection.metadata.raw_bytes import search_bytes
from faceaudit.inspection.metadata.video_streams import Streams, examine_streams
from faceaudit.inspection.metadata.xml_fields import xml_fields

_PARSERS: dict[str, Callable[[Source, Demuxed], Iterator[Part]]] = {
    "mov": iso_parts,
    "matroska": matroska_parts,
    "avi": avi_parts,
    "mpegts": transport_parts,
}
# Keys that say how a file was made.
_SETTING = re.compile(
    r"major_brand|minor_version|compatible_brands|encoder|vendor_id|language|duration|bps|timecode|alpha_mode"
    r"|number_of_(frames|bytes)|_statistics_(tags|writing_app|writing_date_utc)|stereo_mode|rotate|font"
    r"|com\.android\.(version|capture\.fps|manufacturer)"
    r"|com\.apple\.quicktime\.creationdate"
)
_TITLE_KEYS = ("date", "handler", "handler_name", "service_name", "service_provider")
# What muxers call a track or a service. The words that are left are judged as a title.
_HANDLER_WORDS = re.compile(
    r"\b(\w*Handler?|Core Media|Video|Sound|Stereo|Audio|Media|Alias|Time ?Code|URL|AVC|AAC|HEVC|H\.26\d|Service\d+"
    r"|GPAC|L-SMASH|Bento4|Mainconcept|Ambarella|ISO)\b|file produced by Google Inc\.",
    re.IGNORECASE,
)
_FRAME_SETTINGS = {
    "PANSCAN", "STEREO3D", "DISPLAYMATRIX", "AFD", "MASTERING_DISPLAY_METADATA", "GOP_TIMECODE", "SPHERICAL",
    "CONTENT_LIGHT_LEVEL", "ICC_PROFILE", "S12M_TIMECODE", "DYNAMIC_HDR_PLUS", "FILM_GRAIN_PARAMS", "DOVI_RPU_BUFFER",
    "DOVI_METADATA", "DYNAMIC_HDR_VIVID", "AMBIENT_VIEWING_ENVIRONMENT", "VIEW_ID",
    "SEI_UNREGISTERED", "EXIF",  # these two are judged in the packets
}  # fmt: skip
# Past so many different parts or bytes, a file is unexamined without more ado.
_MOST_PARTS, _MOST_BYTES = 10_000, 2**24


def examine_video(video: Video, known: KnownNames) -> Examination:
    examination = Examination(known, lambda: None)
    judge = _Judge(examination)
    streams = examine_streams(video, examination, judge)
    with video.path.open("rb") as file:
        source = Source(file)
        parser = _PARSERS.get(streams.container)
        if parser is None:
            examination.unexamined.add(f"the inside of a {streams.container} file")
        for part in parser(source, streams.demuxed) if parser else streams.tags:
            judge.in_container(part, streams)
        if previews.holds_another(source, streams.stills):
            examination.exposures.add("preview")
    return examination


def examine_frame(frame: av.VideoFrame, examination: Examination) -> None:
    """What the decoder found beside a frame, which may be more than the parsers know of."""
    if any(data.type.name not in _FRAME_SETTINGS for data in frame.side_data.values()):
        examination.unexamined.add(USER_DATA)


class _Judge:
    """Of each different part, once."""

    def __init__(self, examination: Examination) -> None:
        self._examination, self._bytes = examination, 0
        self._seen: set[Part] = set()

    def __call__(self, part: Part) -> None:
        name, value = part
        if isinstance(value, bytes) and is_padding(value):
            return
        examination = self._examination
        examination.exposures |= {"preview"} if name == SECOND_VIEW else set()
        if not self._is_new(part):
            return
        if isinstance(value, str):
            examination.judge(_field(name, value))
        elif name == XMP:
            for found in xml_fields(value, "XMP"):
                examination.judge(found)
        else:
            examination.judge(Field(name, value))
            search_bytes(value, examination)

    def in_container(self, part: Part, streams: Streams) -> None:
        if part.name != SETUP or isinstance(part.value, str):
            self(part)
        elif part.value not in streams.other_setups:  # another stream bars a pass as a whole
            for inner in Bitstream(streams.codec, b"").setup_parts(part.value):
                self(inner)

    def _is_new(self, part: Part) -> bool:
        if part in self._seen:
            return False
        if len(self._seen) >= _MOST_PARTS or self._bytes >= _MOST_BYTES:
            self._examination.unexamined.add("more metadata than can be examined")
            return False
        self._seen.add(part)
        self._bytes += len(part.value)
        return True


def _field(key: str, text: str) -> Field:
    """Under the name that a picture would have for it."""
    key = key.lower().removesuffix("-eng")
    if key in _TITLE_KEYS:
        return Field(f"video {key}:title", _HANDLER_WORDS.sub("/", text))
    name = "Software" if _SETTING.fullmatch(key) else "GPSPosition" if key == "location" else key
    return Field(f"video {name}", text)
