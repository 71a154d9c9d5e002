"""The body view: naming people by their clothes and build, with the face removed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faceaudit.audits.reidentification import controls
from faceaudit.audits.reidentification.attack import Attempt, Experiment, Outcomes, Subject, strongest
from faceaudit.audits.reidentification.attackers.attack_input import AttackInput, Crops, TrainingSet
from faceaudit.audits.reidentification.attackers.features import SIDE
from faceaudit.audits.reidentification.attackers.learned import by_features
from faceaudit.audits.reidentification.attackers.surroundings import by_surroundings
from faceaudit.audits.reidentification.attackers.table import Attacker
from faceaudit.audits.reidentification.detail import BODY, FEW, RELEASED, Adversary
from faceaudit.audits.reidentification.findings import identifications
from faceaudit.audits.reidentification.plan import Effort
from faceaudit.audits.reidentification.selection import Selection
from faceaudit.data.files import name_key
from faceaudit.execution.progress import tracked
from faceaudit.inspection.release import Release
from faceaudit.recognition.ranks import Ranks
from faceaudit.recognition.recognizer import Recognizer
from faceaudit.regions.crops import resized
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import Box
from faceaudit.regions.people.bodies import BodyTrack, bodies_in, body_of, faceless
from faceaudit.regions.people.detect import PeopleModel
from faceaudit.regions.pictures import Crop, Pictures
from faceaudit.regions.region import Face
from faceaudit.results.findings import Control
from faceaudit.results.result import Result
from faceaudit.results.verdict import worst_case

_ROOM = 1.5  # heights of a face below its chin, without which a picture shows no body to speak of
_MOST_PEOPLE = 150  # in pictures, and again in videos
_MOST_PHOTOS = 2  # of each, in the gallery and among the probes
_ATTACKS, _NEAR_CHANCE = 4, 0.25
_WHOLE = Crop((BODY,), (), lambda pixels, face, side: resized(pixels, (side, side)))
_ADVERSARIES: tuple[Adversary, ...] = ("naive", "parrot")


class Body(NamedTuple):
    person: str
    is_probe: bool
    path: Path
    seconds: float | None
    clear: np.ndarray
    redacted: Mapping[str, np.ndarray]  # by subject


def with_bodies(
    result: Result,
    release: Release | None,
    selection: Selection,
    experiment: Experiment | None,
    subjects: Sequence[Subject],
    effort: Effort,
) -> tuple[Result, BodyAttack | None]:
    """The result with this view's findings, if two people show a body, and the attack behind them."""
    model = PeopleModel()
    bodies = _in_pictures(experiment, subjects, model) if experiment else []
    if bodies is None or (release and any(item.bodies is None for item in release.items.values())):
        summary = "Bodies may be in view, but there was no model to find them, so nobody was sought by their clothes."
        remedy = model.obstacle or (release.obstacle if release else "")
        control = Control(name="bodies", status="not-run", summary=summary, remedy=remedy)
        return replace(result, controls=[*result.controls, control]), None
    if release:
        bodies += _in_videos(release, selection.groups, {body.person for body in bodies if not body.is_probe})
    gallery = [body for body in bodies if not body.is_probe]
    known = {body.person for body in gallery}
    probes = [body for body in bodies if body.is_probe and body.person in known]
    if len({body.person for body in probes}) < 2:
        return result, None
    attack = BodyAttack(gallery, probes, effort.general)
    gated = {one.name: one.gated for one in subjects} or {RELEASED: True}
    return attack.added_to(result, gated, not release or release.has_originals), attack


def _in_pictures(
    experiment: Experiment, subjects: Sequence[Subject], model: PeopleModel
) -> list[Body] | None:
    """Of the people who show one in the gallery and among the probes. None if there is no model to find them."""
    split, sides = experiment.split, []
    for frames in (split.gallery, split.probes):
        sides.append(photos := defaultdict[str, list[tuple[Frame, Face]]](list))
        for frame, face in ((one, face) for one in frames if one.seconds is None for face in one.named):
            _, top, _, chin = face.detected or face.box
            if face.person not in split.seen_once and frame.size[1] - chin >= _ROOM * (chin - top):
                photos[name_key(str(face.person))].append((frame, face))
    people = sorted(sides[0].keys() & sides[1].keys())
    if len(people) < 2 or not model.at_hand:
        return [] if len(people) < 2 else None
    due: dict[tuple[Frame, bool], list[Face]] = defaultdict(list)
    for person in people[:: -(-len(people) // _MOST_PEOPLE)]:
        for is_probe, photos in zip((False, True), sides, strict=True):
            for frame, face in photos[person][:_MOST_PHOTOS]:
                due[frame, is_probe].append(face)

    def cut(job: tuple[Frame, bool]) -> list[Body]:
        frame, is_probe = job
        clear = experiment.clear.shown(frame) if is_probe and experiment.clear else frame.pixels()
        shown = {one.name: (one.probes if is_probe else one.galleries[0]).shown(frame) for one in subjects}
        found, faces = bodies_in(clear, model), [face.detected or face.box for face in frame.faces]

        def body(face: Face, box: Box) -> Body:
            redacted = {name: faceless(pixels, box, faces) for name, pixels in shown.items()}
            return Body(
                name_key(str(face.person)), is_probe, frame.path, None, faceless(clear, box, faces), redacted
            )

        return [body(face, box) for face in due[job] if (box := body_of(face.detected or face.box, found))]

    return [body for found in tracked("Finding bodies", cut, due) for body in found]


def _in_videos(release: Release, groups: Mapping[str, str], known: set[str]) -> Iterator[Body]:
    """People are sought by a photo if they are `known` from one, by another track, or else by their track's start."""
    tracks: dict[str, list[tuple[Path, BodyTrack]]] = defaultdict(list)
    for path, item in release.items.items():
        for number, track in enumerate(item.bodies or ()):
            person = groups.get(track.person, track.person) if track.person else f"{path} body {number}"
            tracks[name_key(person)].append((path, track))
    for person, own in list(tracks.items())[:: len(tracks) // _MOST_PEOPLE + 1]:
        for number, (path, track) in enumerate(own):
            sought = person in known or number > 0
            for is_probe, part in ((sought, track.early), (sought or len(own) == 1, track.late)):
                for one in part:
                    yield Body(person, is_probe, path, one.seconds, one.clear, {RELEASED: one.released})


@dataclass(frozen=True, eq=False)
class BodyAttack:
    gallery: list[Body]
    probes: list[Body]
    backbone: Recognizer | str  # or the obstacle

    def added_to(self, result: Result, subjects: Mapping[str, bool], has_clear: bool) -> Result:
        """`subjects` says of each whether it is gated."""
        unredacted = self.outcomes(None) if has_clear else {}
        obstacle = self.backbone if isinstance(self.backbone, str) else ""
        findings, found, notes = [], [], []
        for name, gated in subjects.items():
            own = identifications(name, gated, self.outcomes(name), unredacted, lambda _: _ATTACKS)
            worst = worst_case(own)
            if own[0].people < FEW and worst and worst.low <= 0 and worst.value <= _NEAR_CHANCE:
                # No limit could be passed with so few, however well they are covered.
                findings += [replace(one, gated=False) for one in own if name == RELEASED]
                notes.append(f"The bodies ({name}) are not clearly named, and are too few to be gated.")
            else:
                findings += own
                found.append(replace(controls.strongest_attackers(name, obstacle), view=BODY))
        found += controls.unredacted(unredacted, [BODY], central=False) if found else []
        if alone := len({one.person for one in self.probes if self._is_sought_by_own_video(one)}):
            notes.append(
                f"In the body view, {alone} people were sought with an earlier moment of the same video, so in the "
                "same clothes and light. That is the worst case."
            )
        return replace(
            result,
            findings=result.findings + findings,
            controls=result.controls + found,
            notes=result.notes + notes,
        )

    def named(self, subject: str) -> Iterator[tuple[Body, str, float]]:
        """The probes that the strongest attacker names, with that attack and its margin."""
        attack, ranks = strongest(self.outcomes(subject), BODY)
        every = zip(self.probes, ranks.hits(), ranks.margin.tolist(), strict=True)
        return ((body, attack, margin) for body, hit, margin in every if hit == 1)

    def outcomes(self, subject: str | None) -> Outcomes:
        """With no subject, nothing is redacted."""
        if subject not in self._outcomes:
            probes, clear = _crops(self.probes, subject), self._clear_gallery
            redacted = _crops(self.gallery, subject) if subject else clear
            index = {person: n for n, person in enumerate(sorted({body.person for body in self.gallery}))}
            known, truth = (
                np.array([index[one.person] for one in side]) for side in (self.gallery, self.probes)
            )
            matchers = {"clothes": by_features}
            if not isinstance(self.backbone, str):
                matchers["body"] = partial(by_surroundings, backbone=self.backbone)
            self._outcomes[subject] = {
                Attempt(BODY, Attacker(adversary, matcher, scores), ()): Ranks.of(scores(seen), truth)
                for adversary, gallery in zip(
                    _ADVERSARIES, (clear, redacted)[: 2 if subject else 1], strict=False
                )
                for seen in [
                    AttackInput(probes, gallery, redacted, clear, known, TrainingSet(clear, [], known))
                ]
                for matcher, scores in matchers.items()
            }
        return self._outcomes[subject]

    def _is_sought_by_own_video(self, probe: Body) -> bool:
        return probe.seconds is not None and any(
            (one.person, one.path) == (probe.person, probe.path) for one in self.gallery
        )

    @cached_property
    def _outcomes(self) -> dict[str | None, Outcomes]:
        return {}

    @cached_property
    def _clear_gallery(self) -> Crops:
        return _crops(self.gallery, None)


def _crops(bodies: Sequence[Body], subject: str | None) -> Crops:
    shown = ((body, body.redacted[subject] if subject else body.clear) for body in bodies)
    frames = [
        Frame(
            body.path, [Face((0, 0, len(pixels), len(pixels)), body.person)], (len(pixels),) * 2, kept=pixels
        )
        for body, pixels in shown
    ]
    return Crops(Pictures(frames).cut([_WHOLE], SIDE)[0], Pictures(frames), _WHOLE)
