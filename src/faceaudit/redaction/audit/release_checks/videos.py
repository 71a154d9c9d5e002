"""Inspecting one released video. Every frame is searched, since one bare frame shows the face."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.video import Timed, Video, read_video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.faces.crops import resized
from faceaudit.faces.detect import FaceDetector
from faceaudit.faces.exhaustive import detect_exhaustively
from faceaudit.faces.frames import Face
from faceaudit.faces.geometry import central_box
from faceaudit.faces.locate import face_at
from faceaudit.faces.track import TOLERANCE, Track, as_tracks
from faceaudit.redaction.audit.release_checks import originals as pairing
from faceaudit.redaction.audit.release_checks.inspected import (
    SURE,
    FaceCounts,
    Inspected,
    Inspector,
    is_among,
)
from faceaudit.redaction.audit.release_checks.metadata.video_fields import examine_frame, examine_video
from faceaudit.redaction.audit.release_checks.untouched import looks_clear, shows_through
from faceaudit.redaction.audit.track_frames import TrackCutter, sure_tracks

_HARDER_EVERY = 2.0  # seconds between searches each way up and at twice the scale
_ON_A_TRACK = 0.45  # the score that is enough where the original has a face
_MOST_ATTACKED = 100  # tracks of one video
_NARROWEST = 12


def inspect_video(path: Path, original: Path | None, owner: str | None, inspector: Inspector) -> Inspected:
    video, before = read_video(path), read_video(original) if original else None
    examination, detector, end = (
        examine_video(video, inspector.known),
        inspector.source.detector,
        float(video.times[-1]),
    )
    if before and abs(before.times[-1] - end) > max(0.5, 0.02 * end):
        before = original = None  # a trimmed video cannot be laid over its original
    across, down = np.divide(video.size, before.size if before else video.size).tolist()

    def fitted(tracks: Iterable[Track]) -> list[Track]:
        return [Track([key.moved(across, down) for key in track.keys]) for track in tracks]

    table = inspector.source.table
    listed = (
        as_tracks(table.faces.get(path, ()), end)
        if table
        else fitted(as_tracks(inspector.reviewed.boxes(original) or (), end))
    )
    kept = [track for track in listed if track.kept]
    seen = fitted(sure_tracks(before or video, detector, SURE if before else 0.0)) if detector else []
    tracks = [t for t in (listed if table else seen or listed) if not _on(t.best, t.best.seconds or 0, kept)]
    cutters = [
        TrackCutter(video, track, name) for track, name in _named(tracks, path, owner, inspector, video)
    ]
    due = defaultdict(list)
    for cutter in cutters:
        for seconds in cutter.wanted:
            due[round(seconds, 3)].append((cutter, seconds))
    harder = set(
        np.round(
            video.times[
                np.searchsorted(video.times, np.arange(0, end + 1e-9, _HARDER_EVERY)).clip(
                    0, len(video.times) - 1
                )
            ],
            3,
        )
    )
    low = FaceDetector(detector.path, _ON_A_TRACK) if detector else None
    spans = np.reshape([track.times[[0, -1]] for track in tracks], (-1, 2))

    def search(pair: tuple[Timed, Any]) -> tuple[float, np.ndarray, np.ndarray | None, list[Face]]:
        (seconds, frame), earlier = pair
        pixels, clear = video.rgb(frame), resized(before.rgb(earlier), video.size) if before else None
        examine_frame(frame, examination)
        now = [
            tracks[i]
            for i in np.flatnonzero(
                (spans[:, 0] - TOLERANCE <= seconds) & (seconds <= spans[:, 1] + TOLERANCE)
            )
        ]
        found = (
            (detect_exhaustively(low, pixels) if round(seconds, 3) in harder else low.detect(pixels))
            if low
            else []
        )
        faces = [f for f in found if (f.score or 0) >= SURE or (clear is not None and _on(f, seconds, now))]
        # Under a bar or half a mask, only the original shows that there is a face.
        faces += [
            key
            for track in now
            for key in track.keys
            if clear is not None
            and (key.score or 0) >= SURE
            and abs((key.seconds or 0) - seconds) <= TOLERANCE
            and not is_among(key, faces)
        ]
        bare = [
            replace(face, seconds=seconds, landmarks=None)
            for face in faces
            if not _on(face, seconds, kept)
            and (looks_clear(pixels, face.box) if clear is None else shows_through(clear, pixels, face))
        ]
        return seconds, pixels, clear, bare

    bare, thumbnails = [], None
    for seconds, pixels, clear, faces in prefetch(search, _paired(video, before), 2 * cores()):
        bare += faces
        for cutter, wanted in due.pop(round(seconds, 3), ()):
            cutter.see(wanted, pixels, clear)
        if clear is not None and thumbnails is None and seconds >= end / 2 - TOLERANCE:
            thumbnails = resized(pixels, pairing.COMPARED_SIZE), resized(clear, pairing.COMPARED_SIZE)
    frames = [frame for cutter in cutters if (frame := cutter.frame())]
    uncovered = {track for track in tracks if any(_on(face, face.seconds or 0, [track]) for face in bare)}
    detectable = (
        sum(bool(face_at(one.pixels(), one.faces[0].box, detector)) for one in frames) if detector else 0
    )
    untracked = _distinct([face for face in bare if not _on(face, face.seconds or 0, tracks)])
    counts = FaceCounts(
        len(tracks) + len(kept) + untracked,
        len(kept),
        len(uncovered) + untracked,
        min(detectable, len(tracks) - len(uncovered)),
    )
    return Inspected(frames, examination, bare, counts, original, None, thumbnails)


def _named(
    tracks: list[Track], path: Path, owner: str | None, inspector: Inspector, video: Video
) -> list[tuple[Track, str | None]]:
    """The tracks to attack, with whom each shows."""
    if inspector.everyone:
        large = [track for track in tracks if track.best.box[2] - track.best.box[0] >= _NARROWEST]
        return [(track, f"{path} {number}") for number, track in enumerate(large[:_MOST_ATTACKED])]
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


def _on(face: Face, seconds: float, tracks: Iterable[Track]) -> bool:
    return is_among(face, (Face(track.box(seconds)) for track in tracks if track.shows(seconds)))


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
