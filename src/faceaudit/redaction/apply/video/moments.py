"""Which frames of a video deserve a look: by a reviewer, and by the recogniser of `--keep-people`."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.data.video import Timed, Video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.faces.frames import Face
from faceaudit.faces.track import TOLERANCE, Track

if TYPE_CHECKING:
    from faceaudit.redaction.apply.consent import Consent

_EVERY, _NEAR = 2.0, 0.4  # seconds
_CHECKED_EVERY = 0.5
_STILL_THEM = 0.6  # of the threshold for a match


def review_times(video: Video, tracks: Sequence[Track]) -> list[float]:
    """Each track's best frame, its ends and its gaps, and some between. Moments that lie close share a frame."""
    chosen: list[float] = []

    def add(seconds: float, track: Track | None) -> None:
        place = bisect_left(chosen, seconds)
        if not any(
            abs(near - seconds) <= _NEAR and (not track or track.shows(near))
            for near in chosen[max(0, place - 1) : place + 1]
        ):
            frame = video.times[min(bisect_left(video.times, seconds - TOLERANCE), len(video.times) - 1)]
            insort(chosen, round(float(frame), 3))

    for track in tracks:
        add(track.best.seconds or 0.0, track)
    for track in tracks:
        for key in (key for key in track.keys if key.score is None or key in (track.keys[0], track.keys[-1])):
            add(key.seconds or 0.0, track)
    for seconds in np.arange(0, video.times[-1] + TOLERANCE, _EVERY):
        add(float(seconds), None)
    return sorted(set(chosen))


def with_consent(video: Video, tracks: Sequence[Track], consent: "Consent") -> list[Track]:
    """A track may pass from one person to another, so it is kept only if each clear look at it shows the same one."""
    looks = defaultdict(list)
    for track in (track for track in tracks if not track.keys[0].keep and not track.best.doubtful):
        seen = [
            key.seconds or 0.0 for key in track.keys if not key.doubtful and key.score
        ] or track.times.tolist()
        for seconds in {
            track.best.seconds or 0.0,
            seen[-1],
            *np.arange(seen[0], seen[-1], _CHECKED_EVERY).tolist(),
        }:
            looks[seconds].append(track)

    def judged(timed: Timed) -> list[tuple[Track, np.ndarray | None]]:
        pixels = video.rgb(timed[1])
        return [(track, consent.cosines(pixels, Face(track.box(timed[0])))) for track in looks[timed[0]]]

    cosines: dict[Track, list[np.ndarray]] = defaultdict(list)
    for found in prefetch(judged, video.frames_at(looks), 2 * cores()):
        for track, own in found:
            cosines[track] += [] if own is None else [own]

    def agreed(track: Track) -> bool:
        own = np.reshape(cosines[track], (-1, len(consent.templates)))
        strict, throughout = (
            (own >= consent.threshold).any(axis=0),
            (own >= _STILL_THEM * consent.threshold).all(axis=0),
        )
        return bool((strict & throughout).any())

    return [
        Track([replace(key, keep="matched") for key in track.keys]) if agreed(track) else track
        for track in tracks
    ]
