"""Running the attackers against one redaction at a time, and against the clear probes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from faceaudit.audits.reidentification.attackers.attack_input import AttackInput, Crops, TrainingSet
from faceaudit.audits.reidentification.attackers.features import SIDE
from faceaudit.audits.reidentification.attackers.table import FUSED, QUICK, Attacker, tightest
from faceaudit.audits.reidentification.crops import VIEWS, crops_for
from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.execution.progress import progress
from faceaudit.execution.threads import cores, on_streams
from faceaudit.recognition.ranks import Ranks
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.faces.locate import FaceSource
from faceaudit.regions.pictures import Crop, Pictures
from faceaudit.results.attack_id import AttackId

_FACES_AT_ONCE = 16_000  # of the gallery, over the crops that are attacked together. Each takes about 40 kB.


class Attempt(NamedTuple):
    view: str
    attacker: Attacker
    variants: tuple[str, ...]  # the crop's, and that of the way in which a track is attacked
    surroundings: bool = False  # with a replaced face blacked out

    @property
    def id(self) -> AttackId:
        return self.attacker.id.having(*self.variants, *["surroundings"] * self.surroundings)

    @property
    def matching(self) -> tuple[object, ...]:
        """What it shares with its control."""
        return self.view, self.attacker.matcher, self.attacker.recognizer, self.variants


type Outcomes = dict[Attempt, Ranks]


@dataclass(frozen=True, eq=False)
class Experiment:
    """What every redaction under test shares. `clear` shows the probes unredacted, where they are known."""

    split: GalleryProbeSplit
    clear: Pictures | None
    source: FaceSource
    mask: Mask
    attackers: Sequence[Attacker] = tuple(QUICK)  # of the first pass

    @cached_property
    def crops(self) -> list[Crop]:
        return crops_for(self.mask, self.source, self.split.gallery)

    @cached_property
    def unredacted(self) -> Outcomes:
        """The control: each matcher, with nothing redacted on either side."""
        if not self.clear:
            return {}
        probes = [replace(crops, is_control=True) for crops in self.cut(self.clear)]
        return Matching(self, probes, self.gallery).run([one for one in self.attackers if one.control])

    @cached_property
    def gallery(self) -> list[Crops]:
        return self.cut(Pictures(self.split.gallery))

    @property
    def faces(self) -> Crops:
        """The clear gallery as a recogniser likes it best: aligned, or else in the face's own crop."""
        return self.gallery[-1 if self.source.detector else 0]

    def cut(self, pictures: Pictures) -> list[Crops]:
        cuts = pictures.cut(self.crops, SIDE)
        return [Crops(pixels, pictures, crop) for pixels, crop in zip(cuts, self.crops, strict=True)]


@dataclass(frozen=True, eq=False)
class Subject:
    """One thing under test: a method, or a release."""

    name: str
    gated: bool
    probes: Pictures
    galleries: list[Pictures]  # redacted in each way that the attacker tries
    method: Method | None = None
    blanked: Subject | None = None  # the same with the faces blacked out, since a replaced face misleads


@dataclass(frozen=True)
class Attacked:
    """What the attackers have made of a subject so far."""

    outcomes: Outcomes
    tried: int  # attempts, counting those that a stronger one of the same name displaced
    gallery: Pictures  # the redacted one that served the quick attackers best
    probes: list[Crops]  # a gated subject's are kept, so that no later attacker embeds them again
    cut: list[Crops]  # that gallery's crops, which are large, and so are kept only for a lone subject


def strongest(outcomes: Outcomes, view: str) -> tuple[str, Ranks]:
    attacks = [(attempt.id, ranks) for attempt, ranks in outcomes.items() if attempt.view == view]
    return max(attacks, key=lambda attack: attack[1].accuracy)


def attack_all(experiment: Experiment, subjects: Sequence[Subject]) -> dict[Subject, Attacked]:
    """Each subject, and each one's blanked copy."""
    due = dict.fromkeys([*subjects, *(s.blanked for s in subjects if s.blanked)])
    attacked = {}
    with progress("Attacking", len(due)) as advance:
        for subject in due:
            advance(0, subject.name)
            attacked[subject] = _attack(experiment, subject, alone=len(due) == 1)
            advance()
    return attacked


def _attack(experiment: Experiment, subject: Subject, alone: bool) -> Attacked:
    probes = experiment.cut(subject.probes)
    naive = [attacker for attacker in experiment.attackers if attacker.adversary == "naive"]
    outcomes = Matching(experiment, probes, experiment.gallery).run(naive)
    informed = [attacker for attacker in experiment.attackers if attacker not in naive]
    kept = experiment.cut(subject.galleries[0]) if alone and len(subject.galleries) == 1 else []
    galleries = [kept] if kept else map(experiment.cut, subject.galleries)
    tries = [Matching(experiment, probes, gallery).run(informed) for gallery in galleries]
    tried = len(outcomes) + sum(map(len, tries))
    for attempt in tries[0]:
        outcomes[attempt] = max((found[attempt] for found in tries), key=lambda ranks: ranks.accuracy)
    merits = [sum(strongest(found, view)[1].accuracy for view in experiment.split.views) for found in tries]
    best = subject.galleries[merits.index(max(merits))]
    return Attacked(outcomes, tried, best, probes if subject.gated else [], kept)


class Matching:
    """One set of probes and one redacted gallery, with all that attackers have derived from them."""

    def __init__(self, experiment: Experiment, probes: list[Crops], redacted: list[Crops]) -> None:
        self._crops, self._split = experiment.crops, experiment.split
        person = experiment.split.gallery_person
        faces = experiment.faces
        aligned = tightest(experiment.crops) if experiment.source.detector else experiment.crops[:1]
        training_set = TrainingSet(faces, [crops for crops in redacted if crops.crop in aligned], person)
        self._inputs: dict[tuple[Crop, bool], AttackInput] = {}  # by whether it is a parrot's
        for crop, shown, clear, known in zip(self._crops, probes, experiment.gallery, redacted, strict=True):
            clearest = faces if experiment.source.detector else clear
            self._inputs[crop, True] = AttackInput(shown, known, known, clearest, person, training_set)
            self._inputs[crop, False] = AttackInput(shown, clear, known, clearest, person, training_set)

    def run(
        self, attackers: Sequence[Attacker], views: Collection[str] = VIEWS, beside: Sequence[Attacker] = ()
    ) -> Outcomes:
        """The fused attacker draws on those `beside` it: in the face view, on their crops of the face alone."""
        outcomes: Outcomes = {}
        fused = [other for other in beside if other.fused]

        def scored(attacker: Attacker, crop: Crop, seen: AttackInput) -> np.ndarray:
            usable = VIEWS if "scene" in crop.views else ["face"]
            others = [(other.scores, given) for other in fused for _, given in self._given(other, usable)]
            return attacker.scores(replace(seen, others=others) if attacker is FUSED else seen)

        for attacker in attackers:
            due = dict(self._given(attacker, set(views) & set(self._split.views)))
            # A quick attacker shares nothing between its crops, and leaves cores idle on one alone.
            streams = (
                min(cores(), _FACES_AT_ONCE // len(self._split.gallery_person)) if attacker in QUICK else 1
            )
            found = on_streams(lambda job: scored(*job), [(attacker, *job) for job in due.items()], streams)
            for crop, scores in zip(due, found, strict=True):
                for view in (view for view in crop.views if view in self._split.views):
                    for way, ranks in self._split.ranks(scores, view).items():
                        outcomes[Attempt(view, attacker, crop.variants + way)] = ranks
        return outcomes

    def _given(self, attacker: Attacker, views: Collection[str]) -> list[tuple[Crop, AttackInput]]:
        crops = [crop for crop in dict.fromkeys(attacker.crops(self._crops)) if set(crop.views) & set(views)]
        return [(crop, self._inputs[crop, attacker.adversary == "parrot"]) for crop in crops]
