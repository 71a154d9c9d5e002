"""Running the attackers against one redaction at a time, and against the clear probes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from faceaudit.execution.progress import progress
from faceaudit.faces.locate import FaceSource
from faceaudit.recognition.ranks import Ranks
from faceaudit.redaction.audit.attackers.evidence import Crops, Evidence
from faceaudit.redaction.audit.attackers.features import SIDE
from faceaudit.redaction.audit.attackers.table import Attacker, Cost
from faceaudit.redaction.audit.crops import VIEWS, Crop, Pictures, crops_for
from faceaudit.redaction.audit.split import GalleryProbeSplit
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.table import Method


class Attempt(NamedTuple):
    view: str
    attacker: Attacker
    suffix: str  # the crop's
    surroundings: bool = False  # with a replaced face blacked out

    @property
    def name(self) -> str:
        return self.attacker.name + self.suffix + "-surroundings" * self.surroundings


Outcomes = dict[Attempt, Ranks]


@dataclass(frozen=True, eq=False)
class Experiment:
    """What every redaction under test shares. `clear` shows the probes unredacted, where they are known."""

    split: GalleryProbeSplit
    clear: Pictures | None
    source: FaceSource
    mask: Mask
    attackers: list[Attacker]  # of the first pass

    @cached_property
    def crops(self) -> list[Crop]:
        return crops_for(self.mask, self.source)

    @cached_property
    def unredacted(self) -> Outcomes:
        """The control: the parrot attackers, with nothing redacted on either side."""
        parrots = [attacker for attacker in self.attackers if attacker.adversary == "parrot"]
        return _run(self, parrots, self.cut(self.clear), self.gallery) if self.clear else {}

    @cached_property
    def gallery(self) -> list[Crops]:
        return self.cut(Pictures(self.split.gallery))

    def cut(self, pictures: Pictures) -> list[Crops]:
        return [
            Crops(pixels, pictures, crop)
            for pixels, crop in zip(pictures.cut(self.crops, SIDE), self.crops, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Subject:
    """One thing under test: a method, or a release."""

    name: str
    gated: bool
    probes: Pictures
    galleries: list[Pictures]  # redacted in each way that the attacker tries
    method: Method | None = None
    blanked: "Subject | None" = None  # the same with the faces blacked out, since a replaced face misleads


@dataclass(frozen=True)
class Attacked:
    """What the attackers have made of a subject so far."""

    outcomes: Outcomes
    tried: int  # attempts, counting those that a stronger one of the same name displaced
    gallery: Pictures  # the redacted one that served the quick attackers best
    unredacted: Outcomes = field(default_factory=dict)  # of the attackers that were trained for this subject


def strongest(outcomes: Outcomes, view: str) -> tuple[str, Ranks]:
    attacks = [(attempt.name, ranks) for attempt, ranks in outcomes.items() if attempt.view == view]
    return max(attacks, key=lambda attack: attack[1].accuracy)


def attack_all(experiment: Experiment, subjects: Sequence[Subject]) -> dict[Subject, Attacked]:
    """Each subject, and each one's blanked copy."""
    due, attacked = dict.fromkeys([*subjects, *(s.blanked for s in subjects if s.blanked)]), {}
    with progress("Attacking", len(due)) as advance:
        for subject in due:
            advance(0, subject.name)
            attacked[subject] = _attack(experiment, subject)
            advance()
    return attacked


def escalate_all(
    experiment: Experiment,
    subjects: Sequence[Subject],
    attacked: dict[Subject, Attacked],
    attackers: Sequence[Attacker],
) -> dict[Subject, Attacked]:
    """The scene around a replaced face is learnt from its blanked copy."""
    views: dict[Subject, set[str]] = defaultdict(set)
    for subject in subjects:
        views[subject].add("face")
        views[subject.blanked or subject].add("scene")
    return attacked | {s: _escalate(experiment, s, attacked[s], attackers, views[s]) for s in views}


def _attack(experiment: Experiment, subject: Subject) -> Attacked:
    quick = [attacker for attacker in experiment.attackers if attacker.cost == Cost.QUICK]
    probes = experiment.cut(subject.probes)
    outcomes = _run(experiment, [a for a in quick if a.adversary == "naive"], probes, experiment.gallery)
    informed = [attacker for attacker in quick if attacker.adversary != "naive"]
    tries = [_run(experiment, informed, probes, experiment.cut(gallery)) for gallery in subject.galleries]
    tried = len(outcomes) + sum(map(len, tries))
    outcomes |= {
        key: max((found[key] for found in tries), key=lambda ranks: ranks.accuracy) for key in tries[0]
    }
    merits = [sum(strongest(found, view)[1].accuracy for view in VIEWS) for found in tries]
    best = subject.galleries[merits.index(max(merits))]
    costly = [attacker for attacker in experiment.attackers if attacker.cost > Cost.QUICK]
    more = _run(experiment, costly, probes, experiment.cut(best)) if costly else {}
    return Attacked(outcomes | more, tried + len(more), best)


def _escalate(
    experiment: Experiment,
    subject: Subject,
    attacked: Attacked,
    attackers: Sequence[Attacker],
    views: Collection[str],
) -> Attacked:
    """A second pass, with attackers that train on this subject's gallery. Each has a control of its own."""
    redacted = experiment.cut(attacked.gallery)
    more = _run(experiment, attackers, experiment.cut(subject.probes), redacted, views=views)
    clear: Outcomes = {}
    if experiment.clear:
        taught = {view for crops in redacted if not crops.blank for view in crops.crop.views if view in views}
        clear = _run(
            experiment, attackers, experiment.cut(experiment.clear), redacted, experiment.gallery, taught
        )
    return Attacked(attacked.outcomes | more, attacked.tried + len(more), attacked.gallery, clear)


def _run(
    experiment: Experiment,
    attackers: Sequence[Attacker],
    probes: list[Crops],
    redacted: list[Crops],
    parroted: list[Crops] | None = None,
    views: Collection[str] = VIEWS,
) -> Outcomes:
    """Parrots match the probes with `parroted`, which is the redacted gallery unless it is given."""
    split = experiment.split
    outcomes: Outcomes = {}
    for crop, shown, clear, known, alike in zip(
        experiment.crops, probes, experiment.gallery, redacted, parroted or redacted, strict=True
    ):
        as_parrot, as_others = (
            Evidence(shown, gallery, known, split.gallery_person) for gallery in (alike, clear)
        )
        for attacker in attackers:
            if crop in attacker.crops(experiment.crops) and set(crop.views) & set(views):
                scores = attacker.scores(as_parrot if attacker.adversary == "parrot" else as_others)
                ranks = Ranks.of(scores, split.probe_person)
                outcomes |= {Attempt(view, attacker, crop.suffix): ranks for view in crop.views}
    return outcomes
