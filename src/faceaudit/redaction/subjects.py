"""One thing under test, a method or a release, and what the attackers have made of it so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from faceaudit.engine.runtime import Runtime
from faceaudit.redaction.framings import VIEWS, Pictures
from faceaudit.redaction.methods.painting import Studio, painted
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.photos import Photo
from faceaudit.redaction.trials import Outcomes, Trials, strongest
from faceaudit.results.findings import Finding, Identification
from faceaudit.results.intervals import clustered_leakage

SURROUNDINGS = "-surroundings"


def redacted(photos: Sequence[Photo], method: Method, studio: Studio, seed: int) -> Pictures:
    paint = method.prepare(photos, studio, seed)
    return Pictures(photos, lambda photo: painted(photo, photo.pixels(), paint, studio.cover))


@dataclass(eq=False)
class Subject:
    """`parrots` are the gallery, redacted in each way that the attacker tries.

    A replaced face misleads an attacker who looks at it, so `blanked` is the same set with the faces blacked out.
    """

    name: str
    gated: bool
    trials: Trials
    probes: Pictures
    parrots: list[Pictures]
    blanked: "Subject | None" = None
    own: Outcomes = field(default_factory=dict)
    unredacted: Outcomes = field(default_factory=dict)  # of the networks trained for this subject
    tried: int = 0  # attacks, counting those that a stronger one of the same name displaced
    trained: set[str] = field(default_factory=set)  # views

    def attack(self) -> None:
        if self.own:
            return
        if self.blanked:
            self.blanked.attack()
        naive, *parroting = self.trials.attack(self.probes, self.parrots)
        for outcomes in (naive, *parroting):
            self._add(outcomes)
        # The costly attackers get the one parrot that served the quick ones best.
        merits = [sum(strongest(outcomes, view)[1].accuracy for view in VIEWS) for outcomes in parroting]
        self.parrots = [self.parrots[merits.index(max(merits))]]
        self._add(self.trials.recognise(self.probes, self.parrots[0]))

    def fine_tune(self, view: str, start: str, runtime: Runtime, seed: int) -> None:
        if view in self.trained:
            return
        if self.blanked and view == "scene":
            self.blanked.fine_tune(view, start, runtime, seed)
        else:
            outcomes, clear = self.trials.fine_tune(self.probes, self.parrots[0], view, start, runtime, seed)
            self._add(outcomes)
            self.unredacted |= clear
        self.trained |= set(VIEWS) if self.trials.one_view else {view}

    @property
    def outcomes(self) -> Outcomes:
        around = self.blanked.own.items() if self.blanked and not self.trials.one_view else ()
        learning = ("parrot-learned", "parrot-network", "parrot-combined")
        return self.own | {
            (view, attack + SURROUNDINGS): ranks
            for (view, attack), ranks in around
            if view == "scene" and attack.startswith(learning)
        }

    def findings(self) -> list[Finding]:
        person, outcomes = self.trials.lineup.probe_person, self.outcomes
        clear = self.trials.unredacted | (self.blanked.unredacted if self.blanked else {}) | self.unredacted
        attacks, findings = self.tried + len(outcomes) - len(self.own), []
        for (view, attack), ranks in outcomes.items():
            adversary: Any = attack.partition("-")[0]
            control = clear.get((view, attack.replace(adversary, "parrot", 1).removesuffix(SURROUNDINGS)))
            details = Identification(
                adversary=adversary,
                probes=len(person),
                rank5=ranks.hits(5).mean(),
                margin=float(ranks.margin.mean()),
                unredacted=control.accuracy if control else None,
                by_rank=ranks.by_rank(),
                by_candidates=ranks.by_candidates(),
            )
            findings.append(
                Finding(
                    subject=self.name,
                    attack=attack,
                    view=view,
                    gated=self.gated,
                    people=len(set(person.tolist())),
                    accuracy=ranks.accuracy,
                    chance=1 / ranks.people,
                    leakage=clustered_leakage(ranks.hits(), person, 1 / ranks.people, attacks),
                    identification=details,
                )
            )
        return sorted(findings, key=lambda finding: finding.view)

    def _add(self, outcomes: Outcomes) -> None:
        self.tried += len(outcomes)
        for key, ranks in outcomes.items():
            if key not in self.own or ranks.accuracy > self.own[key].accuracy:
                self.own[key] = ranks
