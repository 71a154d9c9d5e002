"""From rebuilt faces to findings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from faceaudit.audits.reconstruction import controls
from faceaudit.audits.reconstruction.acceptance import Matcher
from faceaudit.audits.reconstruction.detail import ACCEPTED, NAMED, Reconstruction
from faceaudit.inversion.attacks import Inverter
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.recognition.ranks import Ranks
from faceaudit.results.access import Access
from faceaudit.results.attack_id import AttackId
from faceaudit.results.findings import Control, Finding
from faceaudit.results.intervals import clustered_leakage

_EARLIER = 0.4


@dataclass(frozen=True, eq=False)
class Rebuilt:
    """One attack's pictures, one for each person, and what the judge and the target make of them."""

    attack: str
    view: str
    pictures: np.ndarray
    scores: np.ndarray  # the judge's: (pictures, people)
    outputs: np.ndarray | None  # the target's, if it can be asked

    @property
    def ranks(self) -> Ranks:
        return Ranks.of(self.scores, np.arange(len(self.scores)))


def findings_of(
    rebuilt: list[Rebuilt], inverter: Inverter, person: np.ndarray, access: Access, seed: int
) -> Iterator[Finding | Control]:
    """With the control of each subject. `person` numbers the --verify photos as the pictures are numbered."""
    people = len(inverter.classes)
    # Each person is given the face that was rebuilt for the next, in a random circle.
    circle = np.random.default_rng(seed).permutation(people)
    shuffle = np.roll(circle, 1)[np.argsort(circle)]

    def finding(
        subject: str, one: Rebuilt, hits: np.ndarray, chance: float, detail: Reconstruction
    ) -> Finding:
        return Finding(
            subject=subject,
            attack=AttackId(one.attack),
            view=one.view,
            gated=one.view == access.name,
            people=people,
            accuracy=hits.mean(),
            chance=chance,
            leakage=clustered_leakage(hits, np.arange(people), chance, len(rebuilt) + 1),
            detail=detail,
        )

    # Whoever has made several pictures of each person shows the judge all of them. The last attack's counts
    # most, unless it was only redrawn, which may lose as much likeness as it adds.
    *earlier, last = sorted(rebuilt, key=lambda one: one.attack != "diffusion")
    scores = last.scores + _EARLIER * sum(one.scores for one in earlier)
    for one in (*rebuilt, *([replace(last, attack="fusion", scores=scores)] if earlier else [])):
        yield finding(NAMED, one, one.ranks.hits(), 1 / people, Reconstruction(by_rank=one.ranks.by_rank()))
    mixed = [Ranks.of(one.scores[shuffle], np.arange(people)).hits() for one in rebuilt]
    yield controls.shuffled(NAMED, max(mixed, key=np.sum), 1 / people)

    target = inverter.target
    asked = [(one, one.outputs) for one in rebuilt if one.outputs is not None]
    if not (asked and target.enrolment and target.enrolment.bias is None):
        return
    stored = Matcher.of(target.enrolment.templates[inverter.classes], inverter.outputs, access.threshold)
    renewed = Matcher.of(
        Gallery(unit(target.verified_outputs), person).templates, inverter.outputs, access.threshold
    )
    chance = min(stored.rate, 0.5)
    for one, outputs in asked:
        detail = Reconstruction(false_match_rate=stored.rate, renewed=renewed.accepts(outputs).mean())
        yield finding(ACCEPTED, one, stored.accepts(outputs), chance, detail)
    mixed = [stored.accepts(outputs[shuffle]) for _, outputs in asked]
    yield controls.shuffled(ACCEPTED, max(mixed, key=np.sum), chance)
