"""Picking the people's bodies out of a released video, to be attacked."""

from collections.abc import Mapping, Sequence

import numpy as np

from faceaudit.data.video import Video
from faceaudit.regions.geometry import Box
from faceaudit.regions.people.bodies import Sighting, bodies_in, body_of, faceless
from faceaudit.regions.people.detect import PeopleModel
from faceaudit.regions.track import Timeline, Track

_MOST_SEARCHES, _STRETCHES = 120, 4
_LEAST_GAP, _MOST_GAP = 0.3, 1.0  # seconds; over a longer one, people cannot be followed


def search_times(video: Video) -> set[float]:
    """Of the frames to search. In a long video they lie in a few stretches."""
    end = float(video.times[-1])
    gap = float(np.clip(end / _MOST_SEARCHES, _LEAST_GAP, _MOST_GAP))
    starts = np.arange(_STRETCHES) * max(end, gap * _MOST_SEARCHES) / _STRETCHES
    wanted = (starts[:, None] + gap * np.arange(_MOST_SEARCHES // _STRETCHES)).ravel()
    return {round(float(one), 3) for one in video.times[np.searchsorted(video.times, wanted[wanted <= end])]}


class BodySearch:
    """`faces` holds the tracks to be covered, with any name, and `kept` those that stay. Any thread may use it."""

    def __init__(self, faces: Mapping[Track, str | None], kept: Sequence[Track], people: PeopleModel) -> None:
        self._names, self._timeline, self._people = faces, Timeline([*faces, *kept]), people

    def at(self, seconds: float, released: np.ndarray, original: np.ndarray | None) -> list[Sighting]:
        clear = released if original is None else original
        faces = {track: track.box(seconds) for track in self._timeline.at(seconds)}
        bodies = bodies_in(clear, self._people)
        wearing = {body_of(box, bodies): track for track, box in faces.items()}

        def sighting(body: Box) -> Sighting:
            before, after = (faceless(pixels, body, faces.values()) for pixels in (clear, released))
            track = wearing.get(body)
            return Sighting(
                seconds,
                body,
                before,
                after,
                self._names.get(track) if track else None,
                bool(track and track.kept),
            )

        return list(map(sighting, bodies))
