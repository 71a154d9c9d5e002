"""The fourth step: which subjects face which attackers, and when there is no need to go on."""

import math
from copy import replace
from dataclasses import dataclass
from functools import cache

from faceaudit.audits.reidentification import controls, notes
from faceaudit.audits.reidentification.attack import Attacked, Experiment, Subject, attack_all
from faceaudit.audits.reidentification.attackers import table
from faceaudit.audits.reidentification.attackers.adapted import Adaptation
from faceaudit.audits.reidentification.attackers.surroundings import Backbone
from faceaudit.audits.reidentification.crops import crop_pairs
from faceaudit.audits.reidentification.detail import parts_of
from faceaudit.audits.reidentification.escalation import escalate
from faceaudit.audits.reidentification.findings import with_attacks, with_context
from faceaudit.engine.runtime import Runtime
from faceaudit.execution.progress import note
from faceaudit.execution.threads import cores
from faceaudit.recognition.recognizer import LARGEST_SIDE, Recognizer
from faceaudit.recognition.recognizer_models import RecognizerModels
from faceaudit.results.gate import Gate
from faceaudit.results.result import Result
from faceaudit.results.verdict import Ruling, assess, meets_limits

_STOPPED = "It had clearly failed, so the costlier attackers were left out. Without a limit, they all run."
_QUICK = "Run again without --quick."
_COMPARED = "Name it with --method, and it faces them all."


@dataclass(frozen=True)
class Effort:
    recognizers: RecognizerModels
    backbone: Backbone
    runtime: Runtime
    quick: bool
    thorough: bool
    stops_early: bool

    @property
    def general(self) -> Recognizer | str:
        """The backbone, or what keeps it from running."""
        return _QUICK if self.quick else self.backbone.loaded


def fitted_recognizers(experiment: Experiment, effort: Effort) -> dict[str, Recognizer]:
    if not (models := effort.recognizers.fastest(effort.runtime)):
        return {}
    crop = experiment.crops[-1 if experiment.source.detector else 0]
    pairs = crop_pairs(experiment.split.gallery, crop, LARGEST_SIDE)
    return {name: Recognizer.fitted(model, *pairs, effort.runtime) for name, model in models.items()}


class AttackPlan:
    def __init__(
        self, subjects: list[Subject], recognizers: dict[str, Recognizer], effort: Effort, gate: Gate
    ) -> None:
        self._subjects, self._recognizers = subjects, recognizers
        self._effort, self._gate = effort, gate
        self._frozen = [one for name, own in recognizers.items() for one in table.recognizing(name, own)]
        self._surroundings = cache(
            table.on_surroundings
        )  # methods that share a blanked copy share its attacker

    def run(self, experiment: Experiment, result: Result) -> tuple[Result, dict[Subject, Attacked]]:
        """The result with its findings, and the ranks behind them."""
        effort, subjects = self._effort, self._subjects
        first = [one for one in self._frozen if effort.quick or one.cost <= table.Cost.PROBES]
        experiment = replace(experiment, attackers=[*table.QUICK, *first])
        if self._gate.is_set:
            note(notes.smallest_limit(experiment.split))
        attacked = attack_all(experiment, subjects)
        # A lone gate needs no measure of how natural the pictures look.
        compares = len(subjects) > 1 or not (self._gate.is_set or result.release)
        general = effort.general if compares else ""
        result = with_context(result, experiment, subjects, None if isinstance(general, str) else general)
        names = list(self._recognizers)
        aligned = bool(experiment.source.detector)
        found = controls.recognizers(experiment.unredacted, names, effort.recognizers.obstacle, aligned)
        result = replace(result, controls=result.controls + found)
        if effort.quick:
            obstacles = dict.fromkeys(subjects, _QUICK)
        else:
            attacked, obstacles = self._later_passes(result, experiment, attacked)
        return with_attacks(result, experiment, subjects, attacked, obstacles), attacked

    def _later_passes(
        self, result: Result, experiment: Experiment, attacked: dict[Subject, Attacked]
    ) -> tuple[dict[Subject, Attacked], dict[Subject, str]]:
        """All outcomes, and what kept each subject from facing every attacker."""
        effort, subjects = self._effort, self._subjects
        obstacles = dict.fromkeys(subjects, _COMPARED)

        def rulings(subject: Subject) -> list[Ruling]:
            so_far = with_attacks(result, experiment, subjects, attacked, obstacles)
            return [
                ruling for ruling in assess(so_far).rulings if parts_of(ruling.subject)[1] == subject.name
            ]

        def has_failed(subject: Subject) -> bool:
            if not (effort.stops_early and self._gate.is_set):
                return False
            return bool(result.exposures) or any(ruling.counted == "fail" for ruling in rulings(subject))

        def within_limits(subject: Subject) -> bool:
            return meets_limits(self._gate, rulings(subject))

        useful = {use.subject: use.usefulness for use in result.utility}
        gated = [subject for subject in subjects if subject.gated]
        for subject in gated or sorted(subjects, key=lambda subject: -useful.get(subject.name, 0)):
            # A comparison goes on only with the most useful method that may meet the limit, or if it is thorough.
            wanted = subject.gated or (effort.thorough and not (subject.method and subject.method.size))
            if not wanted and not (self._recognizers and within_limits(subject)):
                continue
            if has_failed(subject):
                obstacles[subject] = _STOPPED
                continue
            costly, obstacles[subject] = self._costly(experiment)
            self._announce(experiment, subject)
            for more in escalate(experiment, subject, attacked, costly):
                attacked = more
                outcomes = more[subject.blanked or subject].outcomes
                done = any(attempt.attacker is table.FUSED for attempt in outcomes)
                if not done and (has_failed(subject) or not (wanted or within_limits(subject))):
                    obstacles[subject] = _STOPPED
                    break
            if not wanted and within_limits(subject):
                break
        return attacked, obstacles

    def _costly(self, experiment: Experiment) -> tuple[list[table.Attacker], str]:
        """The attackers after the first pass, and what keeps any from running."""
        effort, general = self._effort, self._effort.backbone.for_heads(experiment.split.gallery_person)
        trainable = {name: model for name, model in effort.recognizers.models.items() if model.has_layers}
        costly = [one for one in self._frozen if one.cost > table.Cost.PROBES]
        for name, model in trainable.items():
            adaptation = Adaptation(self._recognizers[name], model, effort.runtime, effort.thorough)
            costly += table.adapting(name, adaptation)
        obstacles = [general] if isinstance(general, str) else []
        if not trainable:
            unfit = "No recogniser could be fine-tuned. Add one such as SFace."
            obstacles.append(effort.recognizers.obstacle or unfit)
        if not isinstance(general, str):
            costly.append(self._surroundings(general))
        return costly, " ".join(obstacles)

    def _announce(self, experiment: Experiment, subject: Subject) -> None:
        faces = len(experiment.split.gallery_person) + len(experiment.split.probe_person)
        training = (100 if self._recognizers else 0) * (4 if self._effort.thorough else 1)
        minutes = math.ceil((faces * 0.03 + training) / min(cores(), 8) / 60)
        note(f"{subject.name} faces every attacker: about {minutes} min on a CPU. --quick is faster.")
