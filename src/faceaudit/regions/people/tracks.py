"""The second opinion on a video: once for each doubtful track, at its best frame."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from faceaudit.data.video import Video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.regions.faces.turns import UNMISTAKABLE
from faceaudit.regions.geometry import overlap
from faceaudit.regions.kinds import Detector
from faceaudit.regions.people.detect import PeopleModel
from faceaudit.regions.people.second_opinion import SecondOpinion, unvouched
from faceaudit.regions.region import FACE, Face, faces_among
from faceaudit.regions.square_pixels import shown, stretch
from faceaudit.regions.track import Track

_SAMPLED_EVERY, _MOST_SAMPLED = 2.0, 60  # seconds, and frames
_SURE_MEANWHILE = 5.0  # seconds from a sure face, within which it vouches for others of its size


def likely_tracks(
    video: Video, tracks: Sequence[Track], model: PeopleModel, detector: Detector
) -> list[Track]:
    """Without the tracks of faces that are on nobody."""
    best = {
        track: Face(track.best.box, score=track.best.score).moved(*stretch(video))
        for track in tracks
        if track.kind == FACE
    }
    sure = [track for track in best if (track.best.score or 1) >= UNMISTAKABLE]
    spans = np.reshape([track.times[[0, -1]] for track in sure], (-1, 2))
    asked = defaultdict(list)
    for track, face in best.items():
        seconds = track.best.seconds or 0.0
        meanwhile = np.flatnonzero(np.abs(seconds - np.clip(seconds, *spans.T)) <= _SURE_MEANWHILE)
        if unvouched([face], [best[sure[index]] for index in meanwhile]):
            asked[seconds].append(track)
    if not (asked and model.at_hand):
        return list(tracks)

    def on_nobody(moment: tuple[float, np.ndarray]) -> list[Track]:
        seconds, pixels = moment
        seen = faces_among(detector.find(pixels))  # a track does not know which way up it is
        faces = {_turned_as(best[track], seen): track for track in asked[seconds]}
        likely = SecondOpinion(pixels, model).likely(list(faces))
        return [track for face, track in faces.items() if face not in likely]

    moments = ((seconds, shown(video, frame)) for seconds, frame in video.frames_at(asked))
    spared = {track for own in prefetch(on_nobody, moments, cores()) for track in own}
    return [track for track in tracks if track not in spared]


def shows_a_faceless_person(video: Video, model: PeopleModel) -> bool:
    """Of a video in which no face was found, by a sample of its frames."""
    end = float(video.times[-1])
    times = np.linspace(0, end, min(_MOST_SAMPLED, 2 + int(end / _SAMPLED_EVERY))).tolist()
    frames = (shown(video, frame) for _, frame in video.frames_at(times))
    return any(
        prefetch(lambda pixels: SecondOpinion(pixels, model).shows_a_faceless_person([]), frames, cores())
    )


def _turned_as(face: Face, seen: Sequence[Face]) -> Face:
    turns = next((one.turns for one in seen if overlap(one.box, face.box) > 0.3), 0)
    return Face(face.box, score=face.score, turns=turns)
