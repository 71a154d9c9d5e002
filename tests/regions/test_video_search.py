from fractions import Fraction

import cv2
import numpy as np
import pytest

from faceaudit.data.video import read_video
from faceaudit.regions.region import Face
from faceaudit.regions.sampling import samples
from faceaudit.regions.tracker import find_tracks
from faceaudit.regions.video_search import Sightings, search_video
from tests.filming import film
from tests.people import pattern

WORLD = pattern(np.random.default_rng(0), 40, 480).clip(70, 190).astype(np.uint8)


class GreenSquares:
    """It misses a squeezed one, and counts the pixels that it is shown."""

    def __init__(self, score=0.9, turns=0):
        self.score, self.turns, self.searched = score, turns, []

    def find(self, pixels, turns=None):
        self.searched.append(pixels[..., 0].size)
        green = (pixels[..., 1] > 200) & (pixels[..., 0] < 60)
        return [
            Face((x, y, x + width, y + height), score=self.score, turns=self.turns)
            for x, y, width, height, _ in cv2.connectedComponentsWithStats(green.astype("u1"))[2][1:].tolist()
            if width > 9 and 0.7 < width / height < 1.4 and (turns is None or self.turns in turns)
        ]


def frames(count, faces, pan=0):
    """`faces` has the boxes of each frame that has any."""
    for number in range(count):
        pixels = WORLD[:272, pan * number :][:, :320].copy()
        for x1, y1, x2, y2 in faces.get(number, ()):
            pixels[y1:y2, x1:x2] = (0, 255, 0)
        yield pixels


def bare(path, faces, detector, tmp_path):
    """The frames in which no track holds a face."""
    video = read_video(path)
    search_video(video, video.chunks[0], {"face": detector}).save(tmp_path / "seen")
    tracks = find_tracks(Sightings.joined([Sightings.load(tmp_path / "seen")]), video.times[-1], 0.12)

    def held(seconds, box):
        shown = (track.box(seconds) for track in tracks if track.shows(seconds))
        return any((np.subtract(box, own) * (-1, -1, 1, 1)).max() <= 4 for own in shown)

    return [number for number in faces if not all(held(video.times[number], box) for box in faces[number])]


@pytest.mark.parametrize("pan", [0, 2])
def test_a_face_of_one_frame_is_covered_wherever_it_falls_at_little_cost(tmp_path, pan):
    faces = {n: [(x := 20 + 56 * (n % 5), y := 10 + 10 * n, x + 16, y + 16)] for n in range(1, 23, 2)}
    detector = GreenSquares()
    assert not bare(film(tmp_path / "a.mp4", frames(24, faces, pan)), faces, detector, tmp_path)
    assert sum(detector.searched) < 0.6 * 24 * 272 * 320


def test_a_face_that_moves_with_the_scene_is_followed_from_its_only_sighting(tmp_path):
    faces = {n: [(200 - 5 * n, 100, 216 - 5 * n, 116)] for n in range(3)}
    assert not bare(film(tmp_path / "a.mp4", frames(8, faces, 5), 50), faces, GreenSquares(), tmp_path)


def test_a_glimpse_does_not_take_its_neighbours_track():
    rows = np.array([(t, 100, 20, 140, 60, 0.9) for t in np.arange(0, 1, 0.12)])
    glimpses = np.array(
        [(0.4, 120, 20, 160, 60, 0.9), (0.52, 102, 20, 142, 60, 0.9), (0.8, 0, 0, 40, 40, 0.3)]
    )
    steady, brief = find_tracks(Sightings({"face": rows}, np.empty((0, 2)), {"face": glimpses}), 1.0, 0.12)
    assert (steady.box(0.4), brief.box(0.4)) == ((100, 20, 140, 60), (120, 20, 160, 60))
    assert np.ptp(brief.times) < 0.25


@pytest.mark.parametrize(("aspect", "box"), [(2, (60, 40, 72, 64)), (Fraction(1, 2), (60, 40, 84, 52))])
def test_faces_are_sought_as_they_are_shown_and_boxed_as_they_are_stored(tmp_path, aspect, box):
    def shaped(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)

    faces = {0: [box], 2: [tuple(np.add(box, 100))]}
    path = film(tmp_path / "a.mp4", frames(5, faces), prepare=shaped)
    assert not bare(path, faces, GreenSquares(), tmp_path)


@pytest.mark.parametrize("looks", [{"score": 0.3}, {"turns": 1}])
def test_a_frame_that_is_held_is_searched_as_a_photo_is(tmp_path, looks):
    faces = {2: [(60, 40, 84, 64)]}
    path = film(tmp_path / "a.mp4", frames(6, faces), times=[0, 33, 66, 1500, 1533, 1566])
    assert not bare(path, faces, GreenSquares(**looks), tmp_path)


def test_so_is_a_picture_that_is_repeated_and_from_its_start(tmp_path):
    faces = {n: [(60, 40, 84, 64)] for n in range(2, 16)}
    video = read_video(film(tmp_path / "a.mp4", frames(18, faces), 10))
    assert sum(sample.thorough for sample in samples(video, video.frames(), 3)) == 2
    assert not bare(video.path, faces, GreenSquares(turns=1), tmp_path)
