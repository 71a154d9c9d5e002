"""`--keep-people` on a video. A track may pass from one person to another, so each of its frames is verified."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise

import numpy as np

from faceaudit.data.video import Timed, Video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.redaction.consent import Consent
from faceaudit.regions.region import FACE, Face
from faceaudit.regions.square_pixels import shown, stretch
from faceaudit.regions.track import TOLERANCE, Track

_SCREENED_EVERY = 0.5  # seconds between the looks that pick the tracks worth verifying
_STILL_THEM = 0.6  # of the threshold for a match
_GUARD = 0.07  # seconds that are covered on both sides of a doubt, where two people may be blended

type Looks = dict[float, np.ndarray | None]  # by the frame's time, the embedding of a face that is clear


def with_consent(video: Video, tracks: Sequence[Track], consent: Consent) -> list[Track]:
    """A track that shows someone who agreed is split, into the parts that are verified and the parts that are not."""
    due = defaultdict(list)
    for track in tracks:
        if track.kind == FACE and not track.keys[0].keep and not track.best.doubtful:
            for seconds in {track.best.seconds or 0.0, *np.arange(*track.times[[0, -1]], _SCREENED_EVERY)}:
                due[float(seconds)].append(track)
    screened = _looks(video, consent, ((timed, due[timed[0]]) for timed in video.frames_at(due)))
    hopeful = [
        track
        for track, looks in screened.items()
        if any(
            one is not None and (consent.templates @ one).max() >= consent.threshold for one in looks.values()
        )
    ]
    looks = _looks(video, consent, _every_frame(video, hopeful))
    numbers = count(max((track.keys[0].track or 0 for track in tracks), default=0) + 1)
    return [
        part
        for track in tracks
        for part in (_split(track, looks[track], consent, numbers) if track in looks else [track])
    ]


def verified(embeddings: Sequence[np.ndarray | None], templates: np.ndarray, threshold: float) -> np.ndarray:
    """Which of a track's frames, in order, show someone who agreed.

    A face may match less well as it turns or speaks. It counts while it still resembles that person, and matches each
    frame in turn back, or on, to one that matched in full.
    """
    nothing = np.zeros(templates.shape[1])
    rows = np.array([nothing if one is None else one for one in embeddings])
    cosines = rows @ templates.T
    matched = cosines.max(axis=1) >= threshold
    kept = matched.copy()
    for order in (range(len(rows)), reversed(range(len(rows)))):
        person = previous = None
        for index in order:
            if matched[index]:
                person = cosines[index].argmax()
            elif (
                person is not None
                and cosines[index, person] >= _STILL_THEM * threshold
                and rows[index] @ rows[previous] >= (1 + threshold) / 2
            ):
                kept[index] = True
            else:
                person = None
            previous = index
    return kept


def _every_frame(video: Video, tracks: Sequence[Track]) -> Iterator[tuple[Timed, list[Track]]]:
    for chunk in video.chunks:
        first, last = map(video.seconds, chunk)
        near = [
            one for one in tracks if one.times[0] - TOLERANCE <= last and one.times[-1] + TOLERANCE >= first
        ]
        for timed in video.frames(chunk) if near else ():
            if showing := [track for track in near if track.shows(timed[0])]:
                yield timed, showing


def _looks(video: Video, consent: Consent, due: Iterable[tuple[Timed, list[Track]]]) -> dict[Track, Looks]:
    def embedded(one: tuple[Timed, list[Track]]) -> list[tuple[Track, float, np.ndarray | None]]:
        (seconds, frame), tracks = one
        pixels = shown(video, frame)
        return [
            (track, seconds, consent.embedding(pixels, Face(track.box(seconds)).moved(*stretch(video))))
            for track in tracks
        ]

    looks: dict[Track, Looks] = defaultdict(dict)
    for found in prefetch(embedded, due, 2 * cores()):
        for track, seconds, embedding in found:
            looks[track][seconds] = embedding
    return looks


def _split(track: Track, looks: Looks, consent: Consent, numbers: Iterator[int]) -> Iterator[Track]:
    """The parts meet midway between two frames."""
    times = np.array(list(looks))
    doubts = times[~verified(list(looks.values()), consent.templates, consent.threshold)]
    kept = np.searchsorted(doubts, times - _GUARD) == np.searchsorted(doubts, times + _GUARD, "right")
    changes = np.flatnonzero(np.diff(kept))
    bounds = [track.times[0], *((times[changes] + times[changes + 1]) / 2).round(3), track.times[-1]]
    for (first, last), start in zip(pairwise(map(float, bounds)), [0, *changes + 1], strict=True):
        keys = {
            end: replace(track.best, box=track.box(end), seconds=end, score=None) for end in (first, last)
        }
        keys |= {key.seconds or 0.0: key for key in track.keys if first <= (key.seconds or 0) <= last}
        number = next(numbers) if start else track.keys[0].track
        yield Track(
            [replace(keys[at], keep="matched" if kept[start] else "", track=number) for at in sorted(keys)]
        )
