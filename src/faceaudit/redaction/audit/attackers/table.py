"""Every attacker on redacted pictures."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Literal

import numpy as np

from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.redaction.audit.attackers import learned, network
from faceaudit.redaction.audit.attackers.evidence import Evidence
from faceaudit.redaction.audit.attackers.recognizer import by_recognizer
from faceaudit.redaction.audit.crops import VIEWS, Crop

Adversary = Literal["naive", "parrot", "restoring"]


class Cost(IntEnum):
    """The quick attackers try every redacted copy of the gallery, and the others only the best one."""

    QUICK = 0
    INFERENCE = 1
    TRAINING = 2


@dataclass(frozen=True, eq=False)
class Attacker:
    """A parrot matches the probes with a redacted gallery, and the other adversaries with the clear one."""

    adversary: Adversary
    matcher: str  # attackers with one matcher share a control: that matcher with nothing redacted
    scores: Callable[[Evidence], np.ndarray]
    cost: Cost = Cost.QUICK
    crops: Callable[[list[Crop]], list[Crop]] = list
    surroundings: bool = False  # worth repeating with a replaced face blacked out

    @property
    def name(self) -> str:
        return f"{self.adversary}-{self.matcher}"


QUICK = [
    Attacker("naive", "correlation", learned.by_correlation),
    Attacker("naive", "learned", learned.by_features),
    Attacker("naive", "reframed", learned.by_reframing),
    Attacker("parrot", "correlation", learned.by_correlation),
    Attacker("parrot", "fisher", learned.by_shades),
    Attacker("parrot", "learned", learned.by_features, surroundings=True),
    Attacker("parrot", "reframed", learned.by_reframing),
    Attacker("restoring", "learned", learned.by_restoring),
]


def recognizing(name: str, engine: Engine) -> list[Attacker]:
    scores = partial(by_recognizer, engine=engine)
    adversaries: list[Adversary] = ["naive", "parrot"]
    return [Attacker(one, f"recognizer:{name}", scores, Cost.INFERENCE, _tightest) for one in adversaries]


def fine_tuning(start: str, runtime: Runtime) -> list[Attacker]:
    return [
        Attacker(
            "parrot", matcher, partial(scores, start=start, runtime=runtime), Cost.TRAINING, _with_head, True
        )
        for matcher, scores in (
            ("network", network.by_network),
            ("combined", network.by_network_and_features),
        )
    ]


def _tightest(crops: list[Crop]) -> list[Crop]:
    """Recognisers are trained on little but the face."""
    return [crops[0], crops[-1]]


def _with_head(crops: list[Crop]) -> list[Crop]:
    """Around the head there is more to learn than in a whole picture shrunk to a network's size."""
    return [[crop for crop in crops if view in crop.views][:2][-1] for view in VIEWS]
