"""`--keep-people` on a video's tracks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faceaudit.data.video import Timed, Video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.redaction.consent import Consent
from faceaudit.regions.region import FACE, Face
from faceaudit.regions.track import Track

_CHECKED_EVERY = 0.5
_STILL_THEM = 0.6  # of the threshold for a match


def with_consent(video: Video, tracks: Sequence[Track], consent: Consent) -> list[Track]:
    """A track may pass from one person to another, so it is kept only if each clear look at it shows the same one."""
    looks = defaultdict(list)
    for track in tracks:
        if track.kind != FACE or track.keys[0].keep or track.best.doubtful:
            continue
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
        strict = (own >= consent.threshold).any(axis=0)
        throughout = (own >= _STILL_THEM * consent.threshold).all(axis=0)
        return bool((strict & throughout).any())

    return [
        Track([replace(key, keep="matched") for key in track.keys]) if agreed(track) else track
        for track in tracks
    ]
