"""Reading videos and writing them anew, with nothing redacted."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from faceaudit.data.pictures import list_videos
from faceaudit.data.video import read_video
from faceaudit.data.video_output import join_segments, write_segment
from faceaudit.data.video_timing import _first_fields
from faceaudit.errors import InputError
from tests.filming import film, watch
from tests.playing import play


def greys(count, size=(64, 48), first=0):
    return [np.full((*size[::-1], 3), 40 + 4 * number, np.uint8) for number in range(first, first + count)]


def numbers(frames):
    """Of frames from `greys`."""
    return [
        round((pixels[pixels.shape[0] // 2, pixels.shape[1] // 2].mean() - 39.5) / 4) for _, pixels in frames
    ]


def rewritten(path, keep_audio=False):
    video, out = read_video(path), path.with_stem("out")
    segments = [path.with_name(f"{number}.nut") for number in range(len(video.chunks))]
    for segment, chunk in zip(segments, video.chunks, strict=True):
        write_segment(segment, video, video.frames(chunk), lambda *_: None)
    join_segments(out, segments, video, keep_audio)
    return out


def with_sound(codec, samples, rate=8000):
    def prepare(container, _):
        stream = container.add_stream(codec, rate, layout="mono")

        def write():
            frame = av.AudioFrame.from_ndarray(np.float32([samples]), "fltp", "mono")
            frame.sample_rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
            container.mux([*stream.encode(frame), *stream.encode()])

        return write

    return prepare


def tone(seconds, loud, rate=8000):
    """Silence, but for the span `loud`."""
    times = np.arange(round(seconds * rate)) / rate
    return 0.5 * np.sin(2 * np.pi * 440 * times) * ((times >= loud[0]) & (times < loud[1]))


def heard(path, **options):
    """The codec, and the seconds after the first frame at which the sound is loud."""
    zero = 0 if path.suffix == ".avi" else watch(path)[0][0]  # AVI has no times, and PyAV guesses them
    with av.open(str(path), container_options=options) as container:
        loud = [np.empty(0)]
        for frame in container.decode(audio=0):
            samples = frame.to_ndarray()[0]
            level = 0.25 * (2**15 if samples.dtype == np.int16 else 1)
            loud.append(frame.time - zero + np.flatnonzero(samples > level) / frame.sample_rate)
        return container.streams.audio[0].codec_context.codec.canonical_name, np.concatenate(loud)


def inside_entry(path, *boxes):
    """Adds boxes to the description of an MP4's H.264 stream."""
    data, added = bytearray(path.read_bytes()), b"".join(boxes)
    at = data.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(name, at)
        size = int.from_bytes(data[at - 4 : at])
        data[at - 4 : at] = (size + len(added)).to_bytes(4)
    path.write_bytes(data[: at - 4 + size] + added + data[at - 4 + size :])
    return path


def box(name, *parts):
    return (8 + sum(map(len, parts))).to_bytes(4) + name + b"".join(parts)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("order", [None, "tff"])
def test_chunks_and_times_agree_with_the_frames(tmp_path, monkeypatch, name, order):
    monkeypatch.setattr("faceaudit.data.video.CHUNK_SECONDS", 1)
    settings = {"g": "6", "x264-params": "open-gop=1:scenecut=0:b-adapt=0"}
    video = read_video(film(tmp_path / name, greys(24), 5, field_order=order, **settings))
    frames = [(seconds, video.rgb(frame)) for chunk in video.chunks for seconds, frame in video.frames(chunk)]
    assert len(video.chunks) == 4 and [seconds for seconds, _ in frames] == video.times.tolist()
    assert numbers(frames) == np.repeat(range(24), 2 if order else 1).tolist()
    shown = [(seconds, video.rgb(frame)) for seconds, frame in video.frames_at([0, 3.6, 3.79, 99])]
    assert numbers(shown) == [0, 18, 18, 23]


def test_a_camcorders_two_packets_make_one_frame():
    stamps = np.array([0, 20, 40, 60, 80, 120, 140, 160])
    assert _first_fields(stamps, [0, 40, 80]).tolist() == [0, 40, 80, 120, 160]


@pytest.mark.parametrize(("size", "aspect"), [((48, 96), 1), ((64, 48), Fraction(3, 8))])
def test_joined_recordings_play_on_and_keep_their_shapes(tmp_path, size, aspect):
    def later(container, stream):
        stream.codec_context.sample_aspect_ratio = aspect
        return with_sound("aac", tone(1, (0.5, 0.7)))(container, stream)

    first = film(tmp_path / "1.ts", greys(10), 10, prepare=with_sound("aac", tone(1, (0, 0))))
    second = film(tmp_path / "2.ts", greys(10, size, 10), 10, prepare=later)
    (tmp_path / "a.mp4").write_bytes(first.read_bytes() + second.read_bytes())
    frames = watch(out := rewritten(tmp_path / "a.mp4", keep_audio=True))
    assert numbers(frames) == list(range(20)) and np.diff([t for t, _ in frames]) == pytest.approx(0.1)
    assert (frames[-1][1][..., 1] > 50).sum(axis=1).tolist() == [24] * 48
    assert heard(out)[1][[0, -1]] == pytest.approx([1.5, 1.7], abs=0.02)


def test_a_recording_that_starts_between_keyframes_plays_from_the_first(tmp_path):
    whole = film(tmp_path / "a.ts", greys(20), g="10", sc_threshold="0").read_bytes()
    (tmp_path / "a.ts").write_bytes(whole[188 * 12 :])
    assert len(read_video(tmp_path / "a.ts").times) == 10
    assert numbers(watch(rewritten(tmp_path / "a.ts"))) == list(range(10, 20))


@pytest.mark.parametrize(
    ("size", "pixels"), [((1, 1), "yuv444p"), ((35, 3), "yuv444p10le"), ((33, 65), "gray")]
)
def test_an_odd_size_gains_a_line_and_halves_its_chroma(tmp_path, size, pixels):
    with av.open(
        str(rewritten(film(tmp_path / "a.mkv", greys(2, size), codec="ffv1", pixels=pixels)))
    ) as out:
        frame = next(out.decode(video=0))
    assert (frame.width - 1, frame.height - 1) == size and frame.format.name.startswith(
        ("yuv420p", "yuvj420p")
    )
    assert np.abs(frame.to_ndarray(format="rgb24") - 40.0).max() < 4


def test_the_default_stream_is_the_one_that_is_read(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        streams = [container.add_stream("ffv1", 25, width=width, height=48) for width in (64, 32)]
        streams[1].disposition = av.stream.Disposition.default
        for stream in streams:
            container.mux([*stream.encode(av.VideoFrame(32, 48)), *stream.encode()])
    assert read_video(tmp_path / "a.mkv").size == (32, 48)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_the_last_frame_is_held_for_as_long_as_the_sound_lasted(tmp_path, name):
    out = rewritten(
        film(tmp_path / "in.mkv", greys(3), prepare=with_sound("flac", tone(4, (0, 4)))).rename(
            tmp_path / name
        )
    )
    video = read_video(out)
    assert video.times[-1] + video.last_step * video.time_base == pytest.approx(4, abs=0.01)
    with av.open(str(out)) as container:
        assert container.duration == pytest.approx(4e6, rel=0.01)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_file_that_is_cut_between_packets_is_not_taken_for_a_held_frame(tmp_path, name):
    def index_first(container, _):
        if name == "a.mp4":
            container.container_options["movflags"] = "faststart"

    with av.open(str(path := film(tmp_path / name, greys(40), 5, prepare=index_first))) as container:
        cut = list(container.demux())[10].pos
    path.write_bytes(path.read_bytes()[:cut])
    with pytest.raises(InputError, match="cut short"):
        read_video(path)


@pytest.mark.parametrize(
    ("name", "container", "codec", "written"),
    [
        ("a.mp4", "mov", "pcm_alaw", "aac"),
        ("a.mov", "mov", "pcm_s16le", "pcm_s16le"),
        ("a.webm", "matroska", "flac", "opus"),
        ("a.avi", "mp4", "aac", "pcm_s16le"),
        ("a.mp4", "mpegts", "mp2", "aac"),
        ("a.ts", "mpegts", "mp2", "mp2"),
    ],
)
def test_sound_is_kept_in_step_in_a_codec_that_the_container_takes(tmp_path, name, container, codec, written):
    sound = with_sound(codec, tone(1, (0.4, 0.6), 32000), 32000)
    found, loud = heard(
        rewritten(film(tmp_path / name, greys(10), 10, container_format=container, prepare=sound), True)
    )
    assert found == written and loud[[0, -1]] == pytest.approx([0.4, 0.6], abs=0.01)


@pytest.mark.parametrize("codec", ["aac", "pcm_s16le"])
def test_what_an_edit_list_hides_is_not_in_the_output(tmp_path, codec):
    sound = tone(3, (0.3, 0.8), 48000) + tone(3, (2.1, 3), 48000)
    path = film(tmp_path / "a.mov", greys(30), 10, prepare=with_sound(codec, sound, 48000), bf="0")
    data, at = bytearray(path.read_bytes()), 0
    scale = int.from_bytes(data[data.rindex(b"mvhd") + 16 :][:4])
    for _ in range(2):  # each track shows its second second
        at = data.index(b"elst", at + 1)
        ticks = int.from_bytes(data[data.index(b"mdhd", at) + 16 :][:4])
        struct.pack_into(">2I", data, at + 12, scale, ticks)
    path.write_bytes(data)
    out = rewritten(path, keep_audio=True)
    assert numbers(watch(out)) == list(range(10, 20)) and play(out).times[-1] == pytest.approx(1, abs=0.03)
    assert len(heard(path, ignore_editlist="1")[1]) and not len(heard(out, ignore_editlist="1")[1])
    with av.open(str(out)) as container:
        assert container.streams.video[0].frames == 10


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv", "a.webm"])
def test_projection_stereo_and_hdr_levels_are_carried_and_nothing_else(tmp_path, name):
    pose, bounds = struct.pack(">4x3i", 90 << 16, -10 << 16, 0), struct.pack(">4x4I", 0, 0, 2**30, 2**30)
    path = inside_entry(
        film(tmp_path / "in.mp4", greys(2), pixels="yuv420p10le"),
        box(b"st3d", bytes(4), b"\1"),
        box(
            b"sv3d",
            box(b"svhd", bytes(4), b"Jane Doe\0"),
            box(b"proj", box(b"prhd", pose), box(b"equi", bounds)),
        ),
        box(b"mdcv", struct.pack(">8H2I", 8500, 39850, 6550, 2300, 35400, 14600, 15635, 16450, 10**7, 50)),
        box(b"clli", struct.pack(">2H", 1000, 400)),
        box(b"colr", b"nclx", struct.pack(">3HB", 9, 16, 9, 0)),
    ).rename(tmp_path / name)
    before, after = read_video(path), read_video(out := rewritten(path))
    assert before.display.sphere[1:3] == (90 << 16, -10 << 16) and before.display.stereo == (2, 0)
    assert (after.display.sphere, after.display.stereo) == (before.display.sphere, before.display.stereo)
    assert after.display.mastering == pytest.approx(
        [0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329, 0.005, 1000]
    )
    assert (after.display.light, after.canvas, after.canvas.transfer) == ((1000, 400), before.canvas, 16)
    assert b"Jane" not in out.read_bytes() and (b"sv3d" in out.read_bytes()) == (name in ("a.mp4", "a.mov"))


@pytest.mark.parametrize(("turn", "mirrored"), [(0, False), (90, False), (270, True)])
def test_what_the_container_crops_off_is_not_in_the_output(tmp_path, turn, mirrored):
    picture = np.full((48, 64, 3), 250, np.uint8)
    picture[4:36, 6:46] = 90
    path = film(
        tmp_path / "a.mp4", [picture], prepare=lambda _, s: s.set_display_rotation(turn, hflip=mirrored)
    )
    inside_entry(path, box(b"clap", struct.pack(">8i", 40, 1, 32, 1, -6, 1, -4, 1)))
    ((_, pixels),) = watch(rewritten(path))
    assert sorted(pixels.shape[:2]) == [32, 40] and cv2.absdiff(pixels, np.full_like(pixels, 90)).max() < 20


def test_a_huge_frame_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 Ip C420\nFRAME\n\0")
    with pytest.raises(InputError, match=r"16,000 by 16,000 pixels.*Scale it down"):
        read_video(tmp_path / "a.y4m")


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile a.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file_and_typescript_is_no_video(tmp_path, text):
    film(tmp_path / "a.ts", greys(3))
    for name, encoding in (("b.mpg", "utf-8"), ("c.ts", "utf-8"), ("d.mts", "utf-16")):
        (tmp_path / name).write_text(text, encoding)
    assert [path.name for path in list_videos(tmp_path)] == ["a.ts", "b.mpg"]
    with pytest.raises(InputError, match="not a video"):
        read_video(tmp_path / "b.mpg")
