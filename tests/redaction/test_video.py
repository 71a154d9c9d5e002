import shutil
import subprocess
from functools import partial

import av
import cv2
import numpy as np
import pytest

import faceaudit
from faceaudit.data.files import every_file
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.data.tables import read_table
from faceaudit.data.video import read_video
from faceaudit.errors import InputError
from faceaudit.redaction.video.redact_video import VideoRedactor
from tests.filming import film, watch
from tests.launching import launch
from tests.people import control, pattern, write_event

SCENE = cv2.resize(pattern(np.random.default_rng(0), 40, 160), (160, 96)).clip(50, 200).astype(np.uint8)
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


def pictures(count=40, unseen=()):
    """A face that moves right by a pixel a frame. Its nose is large enough to survive an encoder."""
    for number in range(count):
        pixels = np.roll(SCENE, number, axis=1)
        if number not in unseen:
            pixels[32:40, 32 + number // 2 * 2 : 38 + number // 2 * 2] = (255, 0, 0)
        yield pixels


def dark(frames):
    return [pixels[36, 35 + number].max() < 30 for number, (_, pixels) in enumerate(frames)]


@pytest.fixture
def redact(detector, tmp_path):
    return partial(faceaudit.redact, tmp_path / "in", out=tmp_path / "out", detector=detector)


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "a.webm", "a.avi"])
def test_every_frame_is_covered_and_keeps_its_time_and_colour(redact, audit, tmp_path, name):
    times = None if name == "a.avi" else np.cumsum(np.tile([20, 40, 65, 33], 10)).tolist()
    codec = {"codec": "libvpx-vp9", "b": "0", "deadline": "realtime"} if name == "a.webm" else {}
    before = watch(film(tmp_path / "in" / name, pictures(unseen=range(12, 24)), times=times, **codec))
    assert not redact().held_back
    after = watch(tmp_path / "out" / name)
    assert dark(after) == [True] * 40
    assert [time for time, _ in after] == pytest.approx(
        [time for time, _ in before] if times else np.arange(40) / 25, abs=0.045 * (not times) + 1e-3
    )
    assert np.abs(after[5][1][70:].mean(axis=(0, 1)) - before[5][1][70:].mean(axis=(0, 1))).max() < 2
    result = audit()
    assert (result.exposures, control(result, "metadata").status, result.release.videos) == ([], "held", 1)


@needs_ffmpeg
@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (270, True)])
def test_a_phones_video_comes_out_upright_in_hdr_and_bare_of_all_else(
    redact, audit, tmp_path, degrees, mirrored
):
    def hlg(_, stream):
        stream.set_display_rotation(degrees, hflip=mirrored)
        context = stream.codec_context
        context.colorspace, context.color_primaries, context.color_trc = 9, 9, 18

    plain = film(tmp_path / "plain.mp4", pictures(), pixels="yuv420p10le", prepare=hlg)
    (tmp_path / "in").mkdir()
    (tmp_path / "s.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nJane Doe\n")
    ffmpeg = partial(subprocess.run, check=True, capture_output=True)
    inputs = ["-i", plain, "-f", "lavfi", "-i", "sine=d=1.6", "-i", tmp_path / "s.srt"]
    ffmpeg(
        [
            "ffmpeg",
            *inputs,
            "-c:v",
            "copy",
            "-c:s",
            "mov_text",
            "-metadata",
            "location=+48.8577+002.2950/",
            tmp_path / "in/a.mp4",
        ]
    )
    ffmpeg(["ffmpeg", "-i", tmp_path / "in/a.mp4", "-crf", "5", tmp_path / "upright.mp4"])
    (tmp_path / "boxes.csv").write_text("file,x1,y1,x2,y2\na.mp4,2,2,10,10")
    for keep_audio in (True, False):
        redact(keep_audio=keep_audio, faces=tmp_path / "boxes.csv", detector="none")
        with av.open(str(tmp_path / "out/a.mp4")) as container:
            assert [stream.type for stream in container.streams] == ["video", "audio"][: 1 + keep_audio]
            frame = next(container.decode(video=0))
            assert (frame.format.name, frame.color_trc, frame.rotation, "location" in container.metadata) == (
                "yuv420p10le",
                18,
                0,
                False,
            )
        assert ("sound" in control(audit(), "metadata").summary) == keep_audio
    ours, theirs = (
        watch(path)[0][1][20:].astype(int) for path in (tmp_path / "out/a.mp4", tmp_path / "upright.mp4")
    )
    assert ours.shape == (140, 96, 3) and np.abs(ours - theirs).mean() < 8
    result = audit(released=tmp_path / "in", originals=None)
    assert (
        "gps" in [exposure.kind for exposure in result.exposures]
        and "subtitle" in control(result, "metadata").summary
    )


def test_a_broken_video_is_held_back_and_the_rest_go_on(redact, tmp_path):
    whole = film(tmp_path / "in/a.mkv", pictures(100), 10).read_bytes()
    (tmp_path / "in/cut.mkv").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "in/list.mp4").write_text("ffconcat version 1.0\nfile a.mkv\n")
    done = redact()
    assert [picture.source.name for picture in done.held_back] == [
        "cut.mkv",
        "list.mp4",
    ] and done.exit_code == 3
    assert [path.name for path in every_file(tmp_path / "out")] == ["a.mkv"]


def test_a_stopped_run_leaves_no_video_and_resumes_at_its_chunk(redact, tmp_path, monkeypatch):
    monkeypatch.setattr("faceaudit.data.video.CHUNK_SECONDS", 0.3)
    assert len(read_video(film(tmp_path / "in/a.mp4", pictures(), g="10", sc_threshold="0")).chunks) == 4
    encoded, real = [], VideoRedactor._encode

    def stopping(*given):
        encoded.append(given[-3])
        if len(encoded) == 3:
            raise KeyboardInterrupt
        real(*given)

    monkeypatch.setattr(VideoRedactor, "_encode", stopping)
    with pytest.raises(KeyboardInterrupt):
        redact()
    assert not every_file(tmp_path / "out")
    monkeypatch.setattr(VideoRedactor, "_search", lambda *_: 1 / 0)
    redact()
    after = watch(tmp_path / "out/a.mp4")
    assert len(encoded) == 5 and dark(after) == [True] * 40
    assert [time for time, _ in after] == pytest.approx(np.arange(40) / 25)


def test_a_track_keeps_one_mosaic_and_other_replacements_are_refused(redact, tmp_path):
    film(tmp_path / "in/a.mp4", [np.roll(SCENE, 3 * n, axis=1) for n in range(20)])
    (tmp_path / "boxes.csv").write_text(
        "file,x1,y1,x2,y2,track,seconds\na.mp4,40,20,88,68,0,0\na.mp4,40,20,88,68,0,1"
    )
    redact(method="pixelate", faces=tmp_path / "boxes.csv")
    frames = np.array([pixels[24:64, 44:84] for _, pixels in watch(tmp_path / "out/a.mp4")], float)
    assert frames.std(axis=0).mean() < 2 < frames[0].std(axis=(0, 1)).mean()
    with pytest.raises(InputError, match="who is who"):
        redact(method="k-same")


def test_without_pyav_a_video_gets_the_install_line(redact, tmp_path, monkeypatch):
    film(tmp_path / "in/a.mp4", pictures(2))
    monkeypatch.setattr("faceaudit.data.pictures.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"faceaudit\[video\]"):
        redact()


def test_the_audit_flags_a_single_bare_frame_and_says_when(audit, tmp_path):
    film(tmp_path / "in/a.mp4", pictures())
    covered = list(pictures())
    for number, pixels in enumerate(covered):
        if number != 17:
            pixels[12:60, 10 + number : 60 + number] = 0
    film(tmp_path / "out/a.mp4", covered)
    assert audit(per_photo=tmp_path / "list.csv").verdict == "fail"
    table = read_table(tmp_path / "list.csv", ["reason"])
    assert set(zip(table.column("reason"), table.column("seconds"), strict=True)) == {
        ("untouched-face", "0.680")
    }


def test_a_bare_face_on_no_track_is_counted_once(audit, tmp_path, monkeypatch):
    monkeypatch.setattr("faceaudit.inspection.videos.sure_tracks", lambda *_: [])
    for folder in ("in", "out"):
        film(tmp_path / folder / "a.mp4", pictures())
    found = audit().release
    assert (found.faces, found.uncovered) == (1, 1)


@pytest.mark.slow
def test_two_processes_share_a_long_video(tmp_path, detector):
    film(tmp_path / "in/a.mp4", pictures(50), 1, g="25", sc_threshold="0")
    watched = "faceaudit.redaction.video.redact_video:VideoRedactor._encode"
    run = launch(tmp_path, "redact", "in", "--out", "out", "--detector", detector, watched=watched)
    assert (run.returncode, run.calls) == (0, [1, 1]), run.stderr
    assert dark(watch(tmp_path / "out/a.mp4")) == [True] * 50


def test_tracks_are_attacked_as_a_whole_with_a_gallery_of_videos(audit, tmp_path):
    def clip(person, take, change=lambda pixels: pixels):
        face = pattern(np.random.default_rng(person), 10, 96).clip(50, 200).astype(np.uint8)
        for number in range(6):
            pixels = np.roll(face, take, axis=0)
            pixels[40:48, 40:48] = (255, 0, 0)
            yield change(np.roll(pixels, 8 * (number // 3), axis=1))

    for person in range(6):
        film(tmp_path / f"gallery/{person}.mp4", clip(person, 2))
        film(tmp_path / f"in/{person}/a.mp4", clip(person, 0))
        film(tmp_path / f"out/{person}/a.mp4", clip(person, 0, partial(cv2.blur, ksize=(9, 9))))
    found = {
        finding.attack: finding
        for finding in audit(gallery=tmp_path / "gallery").findings
        if finding.view == "scene"
    }
    assert {f.detail.probes for f in found.values()} == {6}
    assert [found[f"parrot-correlation{way}"].accuracy for way in ("-pooled", "-merged")] == [1, 1]


def test_a_track_of_someone_who_agreed_stays_visible(event_models, tmp_path, monkeypatch):
    # The test detector's landmarks have one size, which a close look would change.
    monkeypatch.setattr(
        "faceaudit.redaction.consent.face_at", lambda pixels, _, detector: detector.detect(pixels)[0]
    )
    write_event(tmp_path / "agreed/someone", [7], [1, 2])
    for path in list_pictures(write_event(tmp_path / "stills", [7, 8], [0])):
        film(
            tmp_path / "in" / f"{path.stem}.mkv",
            [read_picture(path)] * 8,
            codec="libx264rgb",
            pixels="rgb24",
            crf="0",
        )
    done = faceaudit.redact(
        tmp_path / "in", out=tmp_path / "out", keep_people=tmp_path / "agreed", **event_models
    )
    assert [watch(video.output)[4][1].max(axis=2).min() > 15 for video in done.pictures] == [True, False]
