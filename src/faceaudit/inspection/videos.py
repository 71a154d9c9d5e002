"""Inspecting one released video. Every frame is searched, since one bare frame shows the face."""

from collections import defaultdict
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.video import Video, read_video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.inspection import originals as pairing
from faceaudit.inspection.bare_frames import EXHAUSTIVE_EVERY, BareFaceSearch, is_on
from faceaudit.inspection.bare_text import legible_text_in_video
from faceaudit.inspection.inspected import (
    LEAST_FACE_SCORE,
    NARROWEST_ATTACKED,
    FaceCounts,
    Inspected,
    Inspector,
    is_among,
)
from faceaudit.inspection.metadata.video_fields import examine_frame, examine_video
from faceaudit.inspection.video_bodies import BodySearch, search_times
from faceaudit.inspection.video_originals import Original, lined_up
from faceaudit.regions.crops import resized
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import face_at
from faceaudit.regions.faces.turns import TurningDetector
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import central_box
from faceaudit.regions.people.bodies import BodyTracker, Sighting
from faceaudit.regions.people.tracks import likely_tracks
from faceaudit.regions.region import TEXT, Face, faces_among
from faceaudit.regions.sampling import Sample, samples
from faceaudit.regions.square_pixels import shown, stretch
from faceaudit.regions.track import Track, as_tracks
from faceaudit.regions.track_frames import TrackCutter, sure_tracks

_MOST_ATTACKED = 100  # tracks of one video


def inspect_video(path: Path, original: Path | None, owner: str | None, inspector: Inspector) -> Inspected:
    video = read_video(path)
    before = lined_up(video, read_video(original)) if original else None
    examination = examine_video(video, inspector.known)
    tracks, kept = _tracks(video, before, inspector)
    across, down = stretch(video)
    search = BareFaceSearch(
        [track.moved(across, down) for track in tracks],
        [track.moved(across, down) for track in kept],
        inspector.source.table is not None,
        inspector.source.detector,
        inspector.people,
    )
    names = dict(_named(tracks, owner, inspector, video))
    cutters = [TrackCutter(video, track, name) for track, name in names.items()]
    follows = inspector.follows_bodies and inspector.people.at_hand
    body_times, tracker, shot_changed = search_times(video) if follows else set(), BodyTracker(), False
    named = {track.moved(across, down): names.get(track) for track in tracks}
    bodies = BodySearch(
        named, [one.moved(across, down) for one in kept if one.best.keep != "dismissed"], inspector.people
    )
    due = defaultdict(list)
    for cutter in cutters:
        for seconds in cutter.wanted:
            due[round(seconds, 3)].append((cutter, seconds))

    def searched(
        pair: tuple[Sample, Any],
    ) -> tuple[Sample, np.ndarray, np.ndarray | None, list[Face], list[Sighting] | None]:
        sample, earlier = pair
        examine_frame(sample.frame, examination)
        pixels = shown(video, sample.frame)
        clear = before.pixels(earlier) if before else None
        seen = bodies.at(sample.seconds, pixels, clear) if round(sample.seconds, 3) in body_times else None
        return sample, pixels, clear, search.at(sample.seconds, pixels, clear, sample.thorough), seen

    every = samples(video, video.frames(), EXHAUSTIVE_EVERY)
    pairs = before.paired(every) if before else zip(every, repeat(None))
    bare, thumbnails, filled = [], None, before is not None
    for sample, pixels, clear, faces, seen in prefetch(searched, pairs, 2 * cores()):
        shot_changed = shot_changed or sample.cut_from is not None
        if seen is not None:
            tracker.see(seen, shot_changed)
            shot_changed = False
        filled = filled and clear is not None and search.is_all_filled(sample.seconds, pixels, clear)
        bare += [face.moved(1 / across, 1 / down) for face in faces]
        for cutter, wanted in due.pop(round(sample.seconds, 3), ()):
            cutter.see(wanted, pixels, clear)
        if clear is not None and thumbnails is None and sample.until > video.times[-1] / 2:
            thumbnails = resized(pixels, pairing.COMPARED_SIZE), resized(clear, pairing.COMPARED_SIZE)
    frames = [frame for cutter in cutters if (frame := cutter.frame())]
    declared = sum(track.best.keep != "dismissed" for track in kept)
    counts = _counts(tracks, declared, bare, frames, inspector.source.detector)
    inspected = Inspected(frames, examination, bare, counts, original if before else None, None, thumbnails)
    lines = _kept_text(video, before, inspector)
    text = legible_text_in_video(video, lines) if inspector.reads_text else []
    followed = None if inspector.follows_bodies and not follows else tracker.tracks()
    return replace(inspected, filled=filled, text=text, text_kept=len(lines), bodies=followed)


def _kept_text(video: Video, before: Original | None, inspector: Inspector) -> list[Track]:
    """In the release's pixels."""
    table, end = inspector.source.table, float(video.times[-1])
    listed = as_tracks(table.regions.get(video.path, ()), end) if table else []
    if before:
        listed += before.placed(as_tracks(inspector.reviewed.regions(before.video.path), end))
    return [track for track in listed if track.kind == TEXT and track.kept]


def _tracks(video: Video, before: Original | None, inspector: Inspector) -> tuple[list[Track], list[Track]]:
    """In the release's pixels: those that should be covered, and those that were declared to stay visible."""
    table = inspector.source.table
    detector = inspector.source.detector
    end = float(video.times[-1])
    if table:
        tracks = listed = as_tracks(faces_among(table.regions.get(video.path, ())), end)
    elif before:
        listed = before.placed(as_tracks(inspector.reviewed.faces(before.video.path), end))
        seen = sure_tracks(before.video, detector, LEAST_FACE_SCORE) if detector else []
        if detector:
            seen = likely_tracks(before.video, seen, inspector.people, TurningDetector(detector.path))
        tracks = before.placed(seen) or listed
    else:
        tracks, listed = sure_tracks(video, detector) if detector else [], []
    kept = [track for track in listed if track.kept]
    declared = [track for track in kept if track.best.keep != "dismissed"]
    covered = [track for track in listed if not (track.kept or track.best.doubtful)]

    def is_excused(track: Track) -> bool:
        """A false alarm that was dismissed beside a covered face says nothing of that face."""
        return _is_kept(track, kept) and (_is_kept(track, declared) or not _is_kept(track, covered))

    return [track for track in tracks if not (kept and is_excused(track))], kept


def _is_kept(track: Track, kept: list[Track]) -> bool:
    """At its best, or for the most part: consent covers the frames that it cannot verify."""
    moments = np.linspace(track.times[0], track.times[-1], 9).tolist()
    return (
        is_on(track.best, track.best.seconds or 0, kept)
        or sum(is_on(Face(track.box(seconds)), seconds, kept) for seconds in moments) > len(moments) / 2
    )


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
