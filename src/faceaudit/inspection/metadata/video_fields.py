"""What a video holds beside its pictures."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import av

from faceaudit.data.video import Video, opened_video
from faceaudit.inspection.inspected import SOUND
from faceaudit.inspection.metadata.examine import Examination
from faceaudit.inspection.metadata.fields import Field
from faceaudit.inspection.metadata.names import KnownNames

_PLAIN_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"mfra", b"sidx", b"styp")
_PADDING = (b"free", b"skip", b"wide")
# Keys that say how a file was made, under the names that pictures have for them.
_SETTINGS = {
    "major_brand", "minor_version", "compatible_brands", "encoder", "vendor_id", "language", "duration", "bps",
    "number_of_frames", "number_of_bytes", "timecode", "alpha_mode",
}  # fmt: skip
_HANDLER = re.compile(
    r"(\w*Handler|Core Media \w+|Video|Sound|Audio|ISO Media file produced by Google Inc\..*)"
)


def examine_video(video: Video, known: KnownNames) -> Examination:
    examination = Examination(known, lambda: None)
    with opened_video(video.path) as container:
        tags = [container.metadata, *(one.metadata for one in container.streams)]
        for key, value in (
            pair
            for found in (*tags, *(c["metadata"] for c in container.chapters()))
            for pair in found.items()
        ):
            key = key.lower().removesuffix("-eng")
            plain = key in _SETTINGS or (key == "handler_name" and _HANDLER.fullmatch(value))
            name = "Software" if plain else "GPSPosition" if key == "location" else key
            examination.judge(Field(f"video {name}", value))
        shown = container.streams.video[video.stream]
        for stream in (stream for stream in container.streams if stream.index != shown.index):
            if stream.type == "video" or stream.metadata.get("mimetype", "").startswith("image/"):
                examination.exposures.add("preview")  # a cover, or a second picture of the scene
            else:
                examination.unexamined.add(SOUND if stream.type == "audio" else f"a {stream.type} stream")
        if any(packet.is_discard for packet in container.demux(shown)):
            examination.unexamined.add("frames that an edit list hides")
        if "mp4" in container.format.name:
            examination.unexamined |= set(_other_boxes(video.path))
    return examination


def examine_frame(frame: av.VideoFrame, examination: Examination) -> None:
    """Cameras put captions and positions into the picture stream itself."""
    for data in frame.side_data.values():
        if data.type.name == "A53_CC" or (
            data.type.name == "SEI_UNREGISTERED" and bytes(data)[16:19] != b"x26"
        ):
            examination.unexamined.add("data inside the picture stream")


def _other_boxes(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        while len(header := file.read(16)) >= 8:
            size, kind = struct.unpack_from(">I4s", header)
            size = int.from_bytes(header[8:]) if size == 1 else size
            start = file.tell() - len(header)
            file.seek(start + 8)
            if kind not in _PLAIN_BOXES and (
                kind not in _PADDING or file.read(min(max(size - 8, 0), 2**20)).strip(b"\0")
            ):
                yield "a part of the MP4 file that is not its pictures"
                return
            if size < 8:
                return
            file.seek(start + size)
