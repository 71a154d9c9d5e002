import numpy as np
import pytest

from faceaudit.regions.tracker import find_tracks
from faceaudit.regions.video_search import Sightings

NO_CUTS = np.empty((0, 2))


def seen(times, start=0, speed=50, score=0.9):
    return np.array([(t, start + speed * t, 20, start + speed * t + 40, 60, score) for t in times])


def tracks_of(*parts, cuts=NO_CUTS):
    rows = np.concatenate(parts)
    return find_tracks(
        Sightings({"face": rows[np.argsort(rows[:, 0], kind="stable")]}, np.array(cuts)), 10.0, 0.12
    )


def test_a_gap_is_bridged_and_both_ends_are_extended():
    (track,) = tracks_of(seen([2, 2.1, 2.2, 3.2, 3.3]))
    for seconds in (1.7, 2.7, 3.6):
        x1, _, x2, _ = track.box(seconds)
        assert track.shows(seconds) and x1 <= 50 * seconds + 1 and x2 >= 50 * seconds + 39
    assert not track.shows(1.5)


def test_a_cut_starts_afresh_and_nothing_reaches_over_it():
    first, second = tracks_of(seen(np.arange(2, 4, 0.1)), cuts=[(2.96, 3.0)])
    assert (first.times[-1], second.times[0]) == (2.96, 3.0)


def test_crossing_faces_keep_their_tracks():
    times = np.arange(0, 4, 0.1)
    found = tracks_of(seen(times), seen(times, 200, -50))
    assert sorted(round(track.box(3.9)[0] - track.box(0)[0], -1) for track in found) == pytest.approx(
        [-195, 195], abs=10
    )


def test_a_doubtful_flicker_is_dropped_and_a_doubtful_face_is_not():
    assert [len(tracks_of(seen(times, score=0.35))) for times in ([1], [1, 1.1, 1.2])] == [0, 1]


def test_a_steadied_box_holds_what_was_seen_with_few_keyframes():
    rows = seen(np.arange(0, 8, 0.1))
    rows[:, 1:5] += np.random.default_rng(0).normal(0, 0.5, (len(rows), 4))
    (track,) = tracks_of(rows)
    assert (
        len(track.keys) < 15
        and max(np.abs(np.subtract(track.box(row[0]), row[1:5])).max() for row in rows) < 5
    )
