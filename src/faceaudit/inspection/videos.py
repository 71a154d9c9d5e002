"""Inspecting one released video. Every frame is searched, since one bare frame shows the face."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.video import Timed, Video, read_video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.inspection import originals as pairing
from faceaudit.inspection.bare_frames import BareFaceSearch, is_on
from faceaudit.inspection.inspected import (
    LEAST_FACE_SCORE,
    NARROWEST_ATTACKED,
    FaceCounts,
    Inspected,
    Inspector,
    is_among,
)
from faceaudit.inspection.metadata.video_fields import examine_frame, examine_video
from faceaudit.regions.crops import resized
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import face_at
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import central_box
from faceaudit.regions.region import Face, faces_among
from faceaudit.regions.track import TOLERANCE, Track, as_tracks
from faceaudit.regions.track_frames import TrackCutter, sure_tracks

_MOST_ATTACKED = 100  # tracks of one video


def inspect_video(path: Path, original: Path | None, owner: str | None, inspector: Inspector) -> Inspected:
    video = read_video(path)
    before = read_video(original) if original else None
    end = float(video.times[-1])
    if before and abs(before.times[-1] - end) > max(0.5, 0.02 * end):
        before = original = None  # a trimmed video cannot be laid over its original
    examination = examine_video(video, inspector.known)
    tracks, kept = _tracks(video, before, inspector)
    search = BareFaceSearch(video, tracks, kept, inspector.source.detector)
    cutters = [TrackCutter(video, track, name) for track, name in _named(tracks, owner, inspector, video)]
    due = defaultdict(list)
    for cutter in cutters:
        for seconds in cutter.wanted:
            due[round(seconds, 3)].append((cutter, seconds))

    def searched(pair: tuple[Timed, Any]) -> tuple[float, np.ndarray, np.ndarray | None, list[Face]]:
        (seconds, frame), earlier = pair
        examine_frame(frame, examination)
        pixels = video.rgb(frame)
        clear = resized(before.rgb(earlier), video.size) if before else None
        return seconds, pixels, clear, search.at(seconds, pixels, clear)

    bare, thumbnails = [], None
    for seconds, pixels, clear, faces in prefetch(searched, _paired(video, before), 2 * cores()):
        bare += faces
        for cutter, wanted in due.pop(round(seconds, 3), ()):
            cutter.see(wanted, pixels, clear)
        if clear is not None and thumbnails is None and seconds >= end / 2 - TOLERANCE:
            thumbnails = resized(pixels, pairing.COMPARED_SIZE), resized(clear, pairing.COMPARED_SIZE)
    frames = [frame for cutter in cutters if (frame := cutter.frame())]
    counts = _counts(tracks, len(kept), bare, frames, inspector.source.detector)
    return Inspected(frames, examination, bare, counts, original, None, thumbnails)


def _tracks(video: Video, before: Video | None, inspector: Inspector) -> tuple[list[Track], list[Track]]:
    """In the release's pixels: those that should be covered, and those that were declared to stay visible."""
    table = inspector.source.table
    detector = inspector.source.detector
    end = float(video.times[-1])
    across, down = np.divide(video.size, (before or video).size).tolist()

    def scaled(tracks: Iterable[Track]) -> list[Track]:
        return [Track([key.moved(across, down) for key in track.keys]) for track in tracks]

    if table:
        tracks = listed = as_tracks(faces_among(table.regions.get(video.path, ())), end)
    else:
        listed = scaled(as_tracks(inspector.reviewed.faces(before.path if before else None), end))
        seen = sure_tracks(before or video, detector, LEAST_FACE_SCORE if before else 0.0) if detector else []
        tracks = scaled(seen) or listed
    kept = [track for track in listed if track.kept]
    return [track for track in tracks if not is_on(track.best, track.best.seconds or 0, kept)], kept


def _counts(
    tracks: list[Track], kept: int, bare: list[Face], attacked: list[Frame], detector: FaceDetector | None
) -> FaceCounts:
    uncovered = sum(any(is_on(face, face.seconds or 0, [track]) for face in bare) for track in tracks)
    untracked = _distinct([face for face in bare if not is_on(face, face.seconds or 0, tracks)])
    detectable = sum(bool(detector and face_at(one.pixels(), one.faces[0].box, detector)) for one in attacked)
    return FaceCounts(
        faces=len(tracks) + kept + untracked,
        kept=kept,
        uncovered=uncovered + untracked,
        still_detectable=min(detectable, len(tracks) - uncovered),
    )


def _named(
    tracks: list[Track], owner: str | None, inspector: Inspector, video: Video
) -> list[tuple[Track, str | None]]:
    """The tracks to attack, with whom each shows."""
    if inspector.everyone:
        large = [track for track in tracks if track.best.box[2] - track.best.box[0] >= NARROWEST_ATTACKED]
        return [(track, f"{video.path} {number}") for number, track in enumerate(large[:_MOST_ATTACKED])]
    if not inspector.has_gallery:
        return []
    if inspector.source.table and inspector.source.table.names_people:
        return [(track, track.best.person) for track in tracks if track.best.person]
    central = as_tracks([Face(central_box(*video.size))], float(video.times[-1]))
    return [(track, owner) for track in (tracks or central)[:1]]


def _distinct(sightings: list[Face]) -> int:
    """How many faces they are, in order of time. One seen in the same place within a second is the same."""
    times = np.array([face.seconds for face in sightings], float)
    return sum(
        not is_among(face, sightings[np.searchsorted(times, times[index] - 1) : index])
        for index, face in enumerate(sightings)
    )


def _paired(video: Video, before: Video | None) -> Iterator[tuple[Timed, Any]]:
    """Each frame with the original's. Tools that keep every frame do not always keep its time."""
    originals = before.frames() if before else iter(())
    held, following = next(originals, None), next(originals, None)
    for number, timed in enumerate(video.frames()):
        if before and len(before.times) == len(video.times):
            if number and following:
                held, following = following, next(originals, None)
        else:
            while held and following and following[0] - timed[0] < timed[0] - held[0]:
                held, following = following, next(originals, None)
        yield timed, held and held[1]
