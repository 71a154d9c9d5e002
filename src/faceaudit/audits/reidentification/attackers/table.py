"""Every attacker on redacted pictures."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from faceaudit.audits.reidentification.attackers import learned, recognizer
from faceaudit.audits.reidentification.attackers.adapted import Adaptation
from faceaudit.audits.reidentification.attackers.attack_input import AttackInput
from faceaudit.audits.reidentification.attackers.fusion import by_fusion
from faceaudit.audits.reidentification.attackers.surroundings import by_surroundings
from faceaudit.audits.reidentification.crops import VIEWS
from faceaudit.audits.reidentification.detail import Adversary
from faceaudit.recognition.recognizer import Recognizer
from faceaudit.regions.pictures import Crop
from faceaudit.results.attack_id import AttackId

type Scores = Callable[[AttackInput], np.ndarray]


class Cost(IntEnum):
    """The first pass goes up to `PROBES`. Each higher cost is a pass of its own, on the best redacted gallery."""

    QUICK = 0
    PROBES = 1  # a network runs on the probes and the clear gallery
    GALLERY = 2  # and on the redacted gallery
    TRAINING = 3


@dataclass(frozen=True, eq=False)
class Attacker:
    """A parrot matches the probes with a redacted gallery, and the other adversaries with the clear one."""

    adversary: Adversary
    matcher: str  # attackers with one matcher share a control: that matcher with nothing redacted
    scores: Scores
    cost: Cost = Cost.QUICK
    crops: Callable[[list[Crop]], list[Crop]] = list
    control: bool = False  # it is its matcher's attacker in that control
    fused: bool = False  # it has a part in the fused attacker
    surroundings: bool = False  # worth repeating with a replaced face blacked out
    recognizer: str | None = None  # the name of the one that it uses

    @property
    def id(self) -> AttackId:
        return AttackId(f"{self.adversary}-{self.matcher}", self.recognizer)


def _widest(crops: list[Crop]) -> list[Crop]:
    """Of each view."""
    return [next(crop for crop in crops if view in crop.views) for view in VIEWS]


def tightest(crops: list[Crop]) -> list[Crop]:
    """Of each view, since recognisers are trained on little but the face."""
    return _widest(crops[::-1])


QUICK = [
    Attacker("naive", "correlation", learned.by_correlation),
    Attacker("naive", "learned", learned.by_features),
    Attacker("naive", "reframed", learned.by_reframing),
    Attacker("parrot", "correlation", learned.by_correlation, control=True),
    Attacker("parrot", "fisher", learned.by_shades, control=True),
    Attacker("parrot", "learned", learned.by_features, control=True, fused=True, surroundings=True),
    Attacker("parrot", "reframed", learned.by_reframing, control=True),
    Attacker("restoring", "learned", learned.by_restoring),
]
FUSED = Attacker("restoring", "fused", by_fusion, Cost.TRAINING, _widest, surroundings=True)


def recognizing(name: str, network: Recognizer) -> list[Attacker]:
    attacker = partial(Attacker, matcher="recognizer", crops=tightest, fused=True, recognizer=name)
    naive = partial(recognizer.by_clear_gallery, recognizer=network)
    parrot = partial(recognizer.by_redacted_gallery, recognizer=network)
    return [
        attacker("naive", scores=naive, cost=Cost.PROBES, control=True),
        attacker("parrot", scores=parrot, cost=Cost.GALLERY),
    ]


def adapting(name: str, adaptation: Adaptation) -> list[Attacker]:
    ways: dict[Adversary, Scores] = {
        "parrot": adaptation.by_redacted_gallery,
        "restoring": adaptation.by_both_galleries,
    }
    return [
        Attacker(adversary, "adapted", scores, Cost.TRAINING, tightest, fused=True, recognizer=name)
        for adversary, scores in ways.items()
    ]


def on_surroundings(network: Recognizer) -> Attacker:
    scores = partial(by_surroundings, backbone=network)
    return Attacker(
        "parrot",
        "backbone",
        scores,
        Cost.GALLERY,
        lambda crops: _widest(crops)[1:],
        fused=True,
        surroundings=True,
    )
