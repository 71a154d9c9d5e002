"""One pass over a video's packets: its other streams, and what the shown one holds beside its frames."""

from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from faceaudit.data.video import Video, opened_video
from faceaudit.data.video_parts.bitstream import Bitstream
from faceaudit.data.video_parts.source import PIECE, Demuxed, Part
from faceaudit.inspection.inspected import SOUND
from faceaudit.inspection.metadata import previews
from faceaudit.inspection.metadata.examine import Examination
from faceaudit.inspection.metadata.picture_fields import picture_fields

_STILLS = ("mjpeg", "png")  # codecs whose every packet is a picture file
_BLOCK, _HEVC_BLOCK = 32, 64  # pixels; an encoder rounds each side up to a multiple
_MOST_SEARCHED = 2000  # packets of each other stream


@dataclass(frozen=True)
class Streams:
    container: str
    codec: str
    demuxed: Demuxed
    tags: list[Part]  # as far as the demuxer reads them
    other_setups: list[bytes]
    stills: Demuxed | None  # if frames may look like picture files


def examine_streams(video: Video, examination: Examination, judge: Callable[[Part], None]) -> Streams:
    with opened_video(video.path) as container:
        shown = container.streams.video[video.stream]
        context = shown.codec_context
        codec = context.codec.canonical_name
        bitstream = Bitstream(codec, context.extradata or b"")
        places, counts, sizes = array("q"), Counter[int](), Counter[int]()
        keyed = decoded = False
        for packet in filter(lambda packet: packet.size, container.demux()):
            stream = packet.stream
            counts[stream.index] += 1
            sizes[stream.index] += packet.size
            if packet.pos is not None:
                places.extend((packet.pos, packet.pos + packet.size))
            if stream.index == shown.index:
                keyed |= packet.is_keyframe
                if packet.is_discard:
                    examination.unexamined.add("frames that an edit list hides")
                elif not keyed:
                    examination.unexamined.add("frames before the first keyframe")
                if keyed and not decoded:  # which sets the coded size
                    decoded = bool(packet.decode())
                if codec in _STILLS:
                    _examine_still(bytes(packet), examination)
                for part in bitstream.packet_parts(bytes(packet)):
                    judge(part)
            elif (
                stream.type not in ("audio", "video")
                and counts[stream.index] <= _MOST_SEARCHED
                and not _is_timecode(stream, sizes[stream.index])
            ):
                judge(Part(_name(stream), bytes(packet)[:PIECE]))
        cropped = max(context.coded_width - context.width, context.coded_height - context.height)
        if cropped >= (_HEVC_BLOCK if codec == "hevc" else _BLOCK):
            examination.unexamined.add("pixels that the stream crops off")
        others = [stream for stream in container.streams if stream.index != shown.index]
        for stream in others:
            if stream.type == "video" or stream.metadata.get("mimetype", "").startswith("image/"):
                examination.exposures.add("preview")  # a cover, or a second picture of the scene
            elif not _is_timecode(stream, sizes[stream.index]):
                examination.unexamined.add(_name(stream))
        spans = np.reshape(places, (-1, 2))
        starts, ends = np.ascontiguousarray(spans[spans[:, 0].argsort()].T)
        ids = [stream.id for stream in container.streams]
        demuxed = Demuxed(starts, ends, ids, shown.id, sizes[shown.index], bool(container.streams.audio))
        tagged: list[Any] = [container, *container.streams]
        tags = [one.metadata for one in tagged] + [chapter["metadata"] for chapter in container.chapters()]
        return Streams(
            container.format.name.partition(",")[0],
            codec,
            demuxed,
            [Part(*pair) for found in tags for pair in found.items()],
            [stream.codec_context.extradata or b"" for stream in others if stream.codec_context],
            demuxed if codec in (*_STILLS, "rawvideo") else None,
        )


def _name(stream: Any) -> str:
    return (
        SOUND if stream.type == "audio" else f"{'an' if stream.type[0] in 'au' else 'a'} {stream.type} stream"
    )


def _is_timecode(stream: Any, size: int) -> bool:
    """Such a track holds the number of the first frame, and no more."""
    return stream.type == "data" and "timecode" in stream.metadata and size <= 4


def _examine_still(picture: bytes, examination: Examination) -> None:
    for found in picture_fields(picture, 0):
        examination.judge(found)
    examination.compare(previews.pictures_in(picture, skip=1), "further pictures")
