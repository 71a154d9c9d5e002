"""A redacted video plays as its original did."""

import os
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import faceaudit
from faceaudit.data.files import every_file
from tests.filming import film, watch
from tests.playing import play


@dataclass(frozen=True)
class Clip:
    """Each moment, which is a frame or a field, shows a scene of its own."""

    suffix: str = ".mp4"
    size: tuple = (128, 96)
    aspect: Fraction = Fraction(1)
    turn: int = 0
    mirrored: bool = False
    field_order: str | None = None
    start: int = 0
    lengths: tuple = (40, 40, 40)  # of each frame, in milliseconds
    b_frames: int = 0

    @property
    def moments(self):
        return range(len(self.lengths) * (2 if self.field_order else 1))

    def scene(self, moment, face):
        coarse = np.random.default_rng(moment).integers(70, 190, (4, 4, 3), np.uint8)
        pixels = cv2.resize(coarse, self.size)
        if face:
            pixels[8:24, 8:20] = (255, 0, 0)
        return pixels

    def write(self, folder, faces):
        """`faces` are the moments that show one, near the stored frame's top left corner."""
        pictures = [self.scene(moment, moment in faces) for moment in self.moments]
        if self.field_order:
            late = slice(int(self.field_order == "tff"), None, 2)
            for first, second in zip(pictures[::2], pictures[1::2], strict=True):
                first[late] = second[late]
            pictures = pictures[::2]

        def describe(_, stream):
            stream.codec_context.sample_aspect_ratio = self.aspect
            stream.set_display_rotation(self.turn, hflip=self.mirrored)

        return film(
            folder / f"a{self.suffix}",
            pictures,
            times=np.cumsum([self.start, *self.lengths[:-1]]).tolist(),
            held=self.lengths[-1],
            pixels="yuv444p" if self.size[0] % 2 or self.size[1] % 4 else "yuv420p",
            prepare=describe,
            field_order=self.field_order,
            bf=str(self.b_frames),
        )


@st.composite
def clips(draw):
    order = draw(st.sampled_from([None, "tff", "bff"]))
    width, height = draw(st.tuples(st.integers(96, 160), st.integers(96, 160)))
    return Clip(
        draw(st.sampled_from([".mp4", ".mkv", ".mov", ".3gp"])),
        (width, height - height % 2 if order else height),
        draw(st.sampled_from([1, Fraction(4, 3), Fraction(10, 11), 2, Fraction(1, 2)])),
        draw(st.sampled_from([0, 90, 180, 270])),
        draw(st.booleans()),
        order,
        draw(st.sampled_from([0, 500])),
        tuple(draw(st.lists(st.sampled_from([40, 16, 33, 100, 3000]), min_size=1, max_size=6))),
        draw(st.sampled_from([0, 2])),
    )


def masked(pixels):
    """The scenes have nothing as dark."""
    return pixels.max(axis=2) < 40


def assert_plays_alike(before, after):
    assert after.times == pytest.approx(before.times, abs=0.002)
    for start, end in pairwise(before.times):
        theirs, ours = before.at((start + end) / 2), after.at((start + end) / 2)
        (height, width), shape = theirs.shape[:2], ours.shape[:2]
        assert shape[1] / shape[0] == pytest.approx(width / height, rel=0.025)
        ours = cv2.resize(ours, (width, height))
        outside = cv2.dilate(masked(ours).astype(np.uint8), np.ones((9, 9))) == 0
        assert outside.mean() > 0.4 and cv2.absdiff(ours, theirs)[outside].mean() < 5


@settings(max_examples=25)
@given(clip=clips(), moment=st.integers(0, 11))
@example(clip=Clip(".ts", field_order="tff", aspect=Fraction(4, 3), start=90_000, b_frames=2), moment=3)
@example(clip=Clip(size=(97, 121), turn=90, mirrored=True, lengths=(40, 40, 5000)), moment=1)
def test_a_redacted_video_plays_alike_and_a_face_of_one_frame_is_covered(
    detector, tmp_path_factory, clip, moment
):
    here = tmp_path_factory.mktemp("plays")
    fields = 2 if clip.field_order else 1
    faces = [one for one in clip.moments if one // fields == moment % len(clip.lengths)]
    original = clip.write(here / "in", faces)
    (done,) = faceaudit.redact(here / "in", out=here / "out", detector=detector).pictures
    assert not done.problem
    after = play(done.output)
    assert_plays_alike(play(original), after)
    for moment in faces:
        assert masked(after.pictures[moment]).any() and after.pictures[moment][..., 0].max() < 230
    with av.open(str(done.output)) as container:
        assert container.streams.video[0].codec_context.pix_fmt == "yuv420p"


@pytest.mark.skipif(not hasattr(os, "sched_getscheduler"), reason="needs Linux's scheduler")
def test_encoding_av1_leaves_no_thread_at_real_time_priority(detector, tmp_path):
    film(tmp_path / "a.mp4", [Clip().scene(moment, True) for moment in range(3)], pixels="yuv420p10le")
    (tmp_path / "in").mkdir()
    (tmp_path / "a.mp4").rename(tmp_path / "in/a.webm")
    faceaudit.redact(tmp_path / "in", out=tmp_path / "out", detector=detector)
    with av.open(str(tmp_path / "out/a.webm")) as container:
        assert container.streams.video[0].codec_context.codec.canonical_name == "av1"
    assert os.sched_getscheduler(0) != os.SCHED_FIFO


@pytest.mark.parametrize("method", ["blur", "pixelate"])
def test_neither_field_shows_through_a_blur_or_a_mosaic(tmp_path, method):
    noise = np.random.default_rng(0).integers(40, 220, (3, 96, 128, 1), np.uint8).repeat(3, axis=3)
    film(tmp_path / "in/a.mp4", noise, field_order="tff")
    (tmp_path / "boxes.csv").write_text("file,x1,y1,x2,y2\na.mp4,32,16,96,80")
    faceaudit.redact(
        tmp_path / "in", out=tmp_path / "out", method=method, faces=tmp_path / "boxes.csv", detector="none"
    )
    frames = np.array([pixels for _, pixels in watch(tmp_path / "out/a.mp4")], float)
    assert len(frames) == 6 and frames[:, 24:72, 40:88].std() < 12 < frames[:, :, :8].std()


def test_every_usual_suffix_is_redacted_into_the_container_that_it_names(detector, tmp_path):
    pictures = [Clip().scene(moment, True) for moment in range(3)]
    given = {  # the container and codec that each holds, and what it becomes
        "a.MTS": ("mpegts", "libx264", "a.MTS", "mpegts"),
        "b.mpg": ("mpeg", "mpeg2video", "b.mpg.mp4", "mov"),
        "b.mp4": ("mpegts", "libx264", "b.mp4", "mov"),
        "c.wmv": ("asf", "wmv2", "c.mp4", "mov"),
        "d.flv": ("flv", "flv", "d.mp4", "mov"),
        "e.avi": ("matroska", "libx264", "e.avi", "avi"),
        "f.webm": ("mp4", "libx264", "f.webm", "matroska"),
        "g.mxf": ("mxf", "mpeg2video", "g.mp4", "mov"),
        "h.mp4": ("h264", "libx264", "h.mp4", "mov"),
    }
    for name, (container, codec, _, _) in given.items():
        film(tmp_path / "in" / name, pictures, codec=codec, container_format=container, b="2M")
    (tmp_path / "in/code.ts").write_text("Graph.draw();\n" * 40)
    assert not faceaudit.redact(tmp_path / "in", out=tmp_path / "out", detector=detector).held_back
    assert len(every_file(tmp_path / "out")) == len(given)
    for _, _, name, kind in given.values():
        with av.open(str(tmp_path / "out" / name)) as container:
            assert container.format.name.split(",")[0] == kind
        times, frames = zip(*watch(tmp_path / "out" / name), strict=True)
        assert np.diff(times) == pytest.approx([0.04, 0.04]) and (times[0] < 0.1 or kind == "mpegts")
        assert all(cv2.absdiff(a, b)[60:].mean() < 5 for a, b in zip(frames, pictures, strict=True))
