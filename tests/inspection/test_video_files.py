import io
import shutil
import struct
import subprocess
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from faceaudit.data.video import read_video
from faceaudit.data.video_parts.avi import avi_parts
from faceaudit.data.video_parts.bitstream import SECOND_VIEW, USER_DATA, Bitstream
from faceaudit.data.video_parts.iso import iso_parts
from faceaudit.data.video_parts.matroska import matroska_parts
from faceaudit.data.video_parts.source import Demuxed, Source, is_padding
from faceaudit.data.video_parts.transport import transport_parts
from faceaudit.inspection.metadata.examine import Examination
from faceaudit.inspection.metadata.names import KnownNames
from faceaudit.inspection.metadata.raw_bytes import search_bytes
from faceaudit.inspection.metadata.video_fields import examine_video
from tests.filming import film
from tests.people import portrait

PICTURES = [np.tile(portrait(0, photo), (2, 2, 1)) for photo in range(6)]
JPEG = (Image.fromarray(PICTURES[0]).save(_file := io.BytesIO(), "JPEG"), _file.getvalue())[1]
JUNK = bytes(range(1, 32)) * 2
XMP = b'<rdf:RDF><rdf:Description exif:GPSLatitude="51,30.0N"/></rdf:RDF>'
PARSERS = {"mp4": iso_parts, "mkv": matroska_parts, "avi": avi_parts, "ts": transport_parts}
NOTHING_READ = Demuxed(np.zeros(0, int), np.zeros(0, int), [1], 1, 0, False)


@pytest.fixture(autouse=True)
def any_container(monkeypatch):
    monkeypatch.setattr("faceaudit.data.video._SAFE", {})


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {suffix: film(folder / f"a.{suffix}", PICTURES).read_bytes() for suffix in PARSERS}


def found(path, content=None):
    if content is not None:
        path.write_bytes(content)
    examination = examine_video(read_video(path), KnownNames())
    return examination.exposures, examination.unexamined


def box(kind, body):
    return struct.pack(">I4s", len(body) + 8, kind) + body


def element(name, body):
    return bytes.fromhex(name) + (1 << 56 | len(body)).to_bytes(8) + body


def chunk(kind, body):
    return struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)


def packets(pid, body):
    return b"".join(
        (struct.pack(">BHB", 0x47, pid, 0x10) + body[at : at + 184]).ljust(188, b"\xff")
        for at in range(0, len(body), 184)
    )


def within(mp4, parents, extra):
    """With more bytes at the end of the last of these nested boxes. The frames come before them, and do not move."""
    for kind in parents:
        at = mp4.rindex(kind) - 4
        size = int.from_bytes(mp4[at : at + 4])
        mp4 = mp4[:at] + (size + len(extra)).to_bytes(4) + mp4[at + 4 :]
    return mp4[: at + size] + extra + mp4[at + size :]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((f"a.{suffix}", "libx264") for suffix in ("mp4", "mov", "3gp", "m4v", "mkv", "avi", "ts", "m2ts")),
        *((f"a.{suffix}", "libx265") for suffix in ("mp4", "mkv", "ts")),
        *((f"a.{suffix}", "libvpx-vp9") for suffix in ("mp4", "webm")),
    ],
)
def test_an_ordinary_clip_has_no_byte_unaccounted_for(tmp_path, name, codec):
    options = {"libx265": {"x265-params": "log-level=none"}, "libvpx-vp9": {"deadline": "realtime"}}.get(
        codec, {}
    )
    assert found(film(tmp_path / name, PICTURES, codec=codec, **options)) == (set(), set())


WRAPPERS = {
    "after an MP4": ("mp4", lambda clip, extra: clip + extra),
    "in a free box": ("mp4", lambda clip, extra: clip + box(b"free", bytes(2**20) + extra)),
    "in an unknown box": ("mp4", lambda clip, extra: within(clip, [b"moov", b"trak"], box(b"abcd", extra))),
    "past a header": ("mp4", lambda clip, extra: within(clip, [b"moov", b"mvhd"], extra)),
    "in user data": ("mp4", lambda clip, extra: within(clip, [b"moov", b"udta"], box(b"abcd", extra))),
    "unused in mdat": ("mp4", lambda clip, extra: within(clip, [b"mdat"], extra)),
    "after a Matroska file": ("mkv", lambda clip, extra: clip + b"\0" + extra),
    "in a Void": ("mkv", lambda clip, extra: clip + element("EC", extra)),
    "in an unknown element": ("mkv", lambda clip, extra: clip + element("4FFF", extra)),
    "after an AVI": ("avi", lambda clip, extra: clip + extra),
    "in JUNK": ("avi", lambda clip, extra: clip + chunk(b"JUNK", extra)),
    "in a chunk of no stream": ("avi", lambda clip, extra: clip + chunk(b"07dc", extra)),
    "after a transport stream": ("ts", lambda clip, extra: clip + extra),
    "under another PID": ("ts", lambda clip, extra: clip + packets(0x777, extra)),
    "in null packets": ("ts", lambda clip, extra: clip + packets(0x1FFF, extra)),
}


@pytest.mark.parametrize(("suffix", "wrap"), WRAPPERS.values(), ids=WRAPPERS)
def test_bytes_that_no_player_shows(clips, tmp_path, suffix, wrap):
    path = tmp_path / f"a.{suffix}"
    exposures, unexamined = found(path, wrap(clips[suffix], JUNK))
    assert not exposures and unexamined
    assert found(path, wrap(clips[suffix], JPEG))[0] == {"preview"}
    assert found(path, wrap(clips[suffix], XMP))[0] == {"gps"}


def test_padding_and_the_settings_of_a_sphere_are_harmless(clips, tmp_path):
    sphere = box(b"svhd", bytes(4) + b"Lavf\0") + box(
        b"proj", box(b"prhd", bytes(16)) + box(b"equi", bytes(20))
    )
    entry = [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"]
    clip = within(
        clips["mp4"], entry, box(b"sv3d", sphere) + box(b"st3d", b"\0\0\0\0\1") + box(b"clli", b"\1" * 4)
    )
    assert found(tmp_path / "a.mp4", clip + box(b"free", bytes(99)) + bytes(9)) == (set(), set())


@pytest.mark.parametrize(
    ("suffix", "key", "value", "kind"),
    [
        *((suffix, "artist", "someone else", "names") for suffix in ("mp4", "mov", "3gp", "mkv", "avi")),
        *((suffix, "location", "+48.85+002.29/", "gps") for suffix in ("mp4", "mov", "mkv")),
        ("ts", "service_name", "Jane Doe", "names"),
    ],
)
def test_tags(tmp_path, suffix, key, value, kind):
    key, value = ("author", value) if suffix == "3gp" else (key, value)
    path = film(
        tmp_path / f"a.{suffix}", PICTURES, prepare=lambda file, _: file.metadata.update({key: value})
    )
    assert found(path)[0] == {kind}


def test_a_whole_video_after_the_end_and_an_unknown_container(clips, tmp_path):
    assert found(tmp_path / "a.mp4", clips["mp4"] + clips["mkv"])[0] == {"preview"}
    assert found(film(tmp_path / "a.flv", PICTURES)) == (set(), {"the inside of a flv file"})


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize(
    ("arguments", "exposures", "unexamined"),
    [
        ("-i a.mp4 -c copy -movflags dash+global_sidx b.mp4", [], []),
        ("-i a.mp4 -c:v mpeg4 b.mp4", [], []),
        ("-i a.mp4 -c:v mjpeg b.avi", [], []),
        ("-i a.mp4 -c copy -timecode 01:00:00:00 b.mov", [], []),
        ("-ss 0.1 -i a.mp4 -c copy b.mp4", [], ["frames that an edit list hides"]),
        ("-i a.mp4 -c copy -bsf:v h264_metadata=crop_top=32 b.mp4", [], ["pixels that the stream crops off"]),
        (
            f"-i a.mp4 -c copy -bsf:v h264_metadata=sei_user_data={'1f' * 16}+Jane_Doe b.mkv",
            ["names"],
            [USER_DATA],
        ),
        ("-i a.mp4 -i a.mp4 -map 0 -map 1 -c copy b.mkv", ["preview"], []),
        ("-i a.mp4 -i s.srt -c copy b.mkv", ["gps"], ["a subtitle stream"]),
    ],
)
def test_streams(clips, tmp_path, arguments, exposures, unexamined):
    (tmp_path / "a.mp4").write_bytes(clips["mp4"])
    (tmp_path / "s.srt").write_text("1\n00:00:00,000 --> 00:00:00,200\n[iso: 100] [latitude: 51.5]\n")
    subprocess.run(["ffmpeg", "-v", "error", *arguments.split()], cwd=tmp_path, check=True)
    assert found(tmp_path / arguments.split()[-1]) == (set(exposures), set(unexamined))


@pytest.mark.parametrize(
    ("codec", "packet", "expected"),
    [
        ("h264", b"\0\0\1\x09\xf0\0\0\1\x0c\xff\xff\xff\xff\xff\x80\0\0\1\x65abc\0", []),
        ("h264", b"\0\0\1\x65abc\0\0\0hidden", [USER_DATA]),
        ("h264", b"\0\0\1\x0c\xff\xff\xffhidden\x80", [USER_DATA]),
        ("h264", b"\0\0\1\x06\x05\x18" + b"u" * 16 + b"x264 Doe\x80", [USER_DATA]),
        ("h264", b"\0\0\1\x14abc", [SECOND_VIEW]),
        ("hevc", b"\0\0\1\x02\x09abc", [SECOND_VIEW]),
        ("hevc", b"\0\0\1\x4e\x01\x90\x04\x03\xe8\x01\x90\x80", []),
        ("av1", b"\x12\0\x32\x03abc", []),
        ("av1", b"\x12\0\x7a\x06hidden", [USER_DATA]),
        ("mpeg2video", b"\0\0\1\xb2GA94", [USER_DATA]),
    ],
)
def test_the_inside_of_a_packet(codec, packet, expected):
    assert [
        name for name, value in Bitstream(codec, b"").packet_parts(packet) if not is_padding(value)
    ] == expected


@pytest.mark.parametrize(
    ("data", "exposed"),
    [
        (b"\x01$GPRMC,1,A,4807.038,N,01131.000,E", True),
        (b"\x01$GPRMC,1,V,0000.000,N,00000.000,E", False),
        (b"STRMGPS5l\x14\0\1" + struct.pack(">2i", 515000000, -1200000), True),
        (b"\0\0\5\0" + struct.pack("<3d", 51.5, -0.12, 9), True),
        (b"\x07+48.85+002.29/", True),
        (np.random.default_rng(0).bytes(2**18), False),
    ],
    ids=["NMEA", "no fix", "GPMF", "camm", "ISO 6709", "noise"],
)
def test_positions_in_telemetry(data, exposed):
    search_bytes(data, examination := Examination(KnownNames(), lambda: None))
    assert examination.exposures == ({"gps"} if exposed else set())


@pytest.mark.parametrize("suffix", PARSERS)
def test_a_parser_ends_whatever_is_cut_or_overwritten(clips, suffix):
    rng = np.random.default_rng(0)
    for _ in range(100):
        data = np.frombuffer(clips[suffix], np.uint8)[: rng.integers(1, 2 * len(clips[suffix]))].copy()
        data[rng.integers(0, len(data), 30)] = rng.choice([0, 1, 255], 30)
        assert (
            sum(1 for _ in PARSERS[suffix](Source(io.BytesIO(data.tobytes())), NOTHING_READ)) < len(data) + 2
        )


def test_boxes_nested_without_end():
    data = JUNK
    for _ in range(2000):
        data = box(b"moov", data)
    assert [part.name for part in iso_parts(Source(io.BytesIO(data)), NOTHING_READ)] == ["MP4 box moov"]


def test_a_large_file_is_not_read_into_memory(clips, tmp_path):
    with (tmp_path / "a.mp4").open("wb") as file:
        file.write(clips["mp4"])
        file.seek(2**25)
        file.write(JPEG)
    tracemalloc.start()
    exposures, peak = found(tmp_path / "a.mp4")[0], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert exposures == {"preview"} and peak < 2**23
