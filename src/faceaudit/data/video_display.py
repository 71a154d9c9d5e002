"""What a player needs beside the pictures: projection, stereo layout and HDR levels. Only these numbers are carried."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import av

_CUBE, _HALF_SPHERE = 1, 3  # FFmpeg's projections; 0 and 2 are equirectangular, whole or in part
# By FFmpeg's layout: Matroska's StereoMode with the left eye first, and the right; then H.264's frame packing.
_STEREO = {1: (1, 11, 3), 2: (3, 2, 4), 4: (5, 4, 0), 6: (7, 6, 2), 7: (9, 8, 1)}
_CODECS = {"h264": b"V_MPEG4/ISO/AVC", "hevc": b"V_MPEGH/ISO/HEVC", "vp9": b"V_VP9", "av1": b"V_AV1"}


@dataclass(frozen=True)
class Display:
    sphere: tuple[int, ...] = ()  # projection; yaw, pitch, roll; left, top, right, bottom; padding
    stereo: tuple[int, ...] = ()  # layout, and whether the right eye is first
    mastering: tuple[float, ...] = ()  # x and y of red, green, blue and white; least and most luminance
    light: tuple[int, ...] = ()  # MaxCLL and MaxFALL

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        def read(name: str, layout: str) -> tuple[int, ...]:
            stored = frame.side_data.get(name)
            return () if stored is None else struct.unpack_from(layout, bytes(stored))

        sphere, stereo = read("SPHERICAL", "4i5I"), read("STEREO3D", "2i")
        ratios = read("MASTERING_DISPLAY_METADATA", "22i")
        return cls(
            sphere if sphere and sphere[0] <= _HALF_SPHERE else (),
            (stereo[0], stereo[1] & 1) if stereo and stereo[0] in _STEREO else (),
            tuple(a / (b or 1) for a, b in zip(ratios[:20:2], ratios[1:20:2], strict=True))
            if all(ratios[20:])
            else (),
            read("CONTENT_LIGHT_LEVEL", "2I"),
        )

    @property
    def frame_packing(self) -> list[str]:
        """For x264, where the container has no place for it."""
        return [f"frame-packing={_STEREO[self.stereo[0]][2]}"] if self.stereo and not self.stereo[1] else []

    @property
    def hdr10(self) -> list[str]:
        """For x265, since televisions read the levels from the stream itself."""
        settings = ["max-cll={},{}".format(*self.light)] if self.light else []
        if self.mastering:
            points = [round(50000 * share) for share in self.mastering[:8]]
            least, most = (round(10000 * nits) for nits in self.mastering[8:])
            colours = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})".format(*points)
            settings.append(f"master-display={colours}L({most},{least})")
        return settings

    def template(self, stream: av.VideoStream, first: av.Packet) -> bytes:
        """A Matroska file of the stream's first frame, with these numbers.

        PyAV cannot set them on a stream, but copies them from one that it has read.
        """
        context = stream.codec_context
        video = _element(0xB0, context.width) + _element(0xBA, context.height) + self._as_matroska()
        track = _element(0xD7, 1) + _element(0x83, 1) + _element(0x86, _CODECS[context.codec.canonical_name])
        track += _element(0x63A2, context.extradata or b"") + _element(0xE0, video)
        cluster = _element(0xE7, 0) + _element(0xA3, b"\x81\0\0\x80" + bytes(first))
        segment = _element(0x1654AE6B, _element(0xAE, track)) + _element(0x1F43B675, cluster)
        return _element(0x1A45DFA3, _element(0x4282, b"matroska")) + _element(0x18538067, segment)

    def _as_matroska(self) -> bytes:
        colour = _elements((0x55BC, 0x55BD), self.light) if self.light else b""
        if self.mastering:
            names = (*range(0x55D1, 0x55D9), 0x55DA, 0x55D9)
            colour += _element(0x55D0, _elements(names, self.mastering))
        elements = _element(0x55B0, colour) if colour else b""
        if self.stereo:
            elements += _element(0x53B8, _STEREO[self.stereo[0]][self.stereo[1]])
        if self.sphere:
            kind, *pose, left, top, right, bottom, padding = self.sphere
            if kind == _HALF_SPHERE:
                left = right = 2**30
            bounds = (0, padding) if kind == _CUBE else (top, bottom, left, right)
            projection = _element(0x7671, 2 if kind == _CUBE else 1)
            projection += _element(0x7672, struct.pack(f">4x{len(bounds)}I", *bounds))
            projection += _elements(range(0x7673, 0x7676), [angle / 2**16 for angle in pose])
            elements += _element(0x7670, projection)
        return elements


def _elements(names: Iterable[int], values: Iterable[float]) -> bytes:
    return b"".join(map(_element, names, values, strict=True))


def _element(name: int, value: bytes | float) -> bytes:
    body = value if isinstance(value, bytes) else struct.pack(">Q" if isinstance(value, int) else ">d", value)
    return name.to_bytes(4).lstrip(b"\0") + (1 << 56 | len(body)).to_bytes(8) + body
