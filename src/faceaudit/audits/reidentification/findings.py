"""The last step: from the attackers' ranks to a result's findings, controls and notes."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace

import numpy as np

from faceaudit.audits.reidentification import controls, notes
from faceaudit.audits.reidentification.attack import Attacked, Attempt, Experiment, Outcomes, Subject
from faceaudit.audits.reidentification.detail import Identification
from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.audits.reidentification.utility import measure_utility
from faceaudit.recognition.recognizer import Recognizer
from faceaudit.results.findings import Finding, Linking
from faceaudit.results.result import Result


def with_context(
    result: Result, experiment: Experiment, subjects: Sequence[Subject], backbone: Recognizer | None
) -> Result:
    """Adds what no attack on a redaction can change."""
    split = experiment.split
    clear = experiment.clear
    source = experiment.source
    found = controls.unredacted(experiment.unredacted, split.views, source.mode == "centre")
    if source.mode == "centre" and clear:
        found.append(controls.box_fits(experiment.unredacted, split, experiment.mask))
    shown = {subject.name: subject.probes for subject in subjects}
    utility = measure_utility(clear, shown, source.detector, backbone) if clear else []
    said = notes.about_split(split, source.mode) + result.notes
    return replace(result, controls=result.controls + found, utility=utility, notes=said)


def with_attacks(
    result: Result,
    experiment: Experiment,
    subjects: Sequence[Subject],
    attacked: Mapping[Subject, Attacked],
    obstacles: Mapping[Subject, str],
) -> Result:
    """`obstacles` say what has kept each subject from facing every attacker, and are empty where nothing has."""
    findings = [finding for subject in subjects for finding in _findings(subject, attacked, experiment)]
    found = [controls.strongest_attackers(s.name, obstacles[s]) for s in subjects]
    said = result.notes + notes.about_replacements(subjects, attacked)
    if release := result.release:
        release = replace(release, linking=_linking(attacked[subjects[0]], experiment))
    return replace(
        result,
        release=release,
        findings=findings + result.findings,
        controls=result.controls + found,
        notes=said,
    )


def _linking(attacked: Attacked, experiment: Experiment) -> Linking | None:
    """The parrots compare redacted pictures with each other. Whoever is seen once has no other to be linked with."""
    split = experiment.split
    if "scene" not in split.views or split.holds_original:
        return None
    tried = [
        (attempt.view, ranks.among_probes(split.counted("scene")[split.counted(attempt.view)]))
        for attempt, ranks in attacked.outcomes.items()
        if attempt.attacker.adversary == "parrot"
    ]
    view, best = max(tried, key=lambda pair: pair[1].accuracy)
    return Linking(view=view, accuracy=best.accuracy, leakage=best.leakage(len(tried)))


def with_surroundings(
    subject: Subject, attacked: Mapping[Subject, Attacked], experiment: Experiment
) -> Attacked:
    """A subject's outcomes, and what is learnt from the scene once its replaced faces are blacked out."""
    if subject.blanked is None or "scene" in experiment.crops[0].views:
        return attacked[subject]
    own, blanked = attacked[subject], attacked[subject.blanked]
    around = {
        attempt._replace(surroundings=True): ranks
        for attempt, ranks in blanked.outcomes.items()
        if attempt.view == "scene" and attempt.attacker.surroundings
    }
    return replace(own, outcomes=own.outcomes | around, tried=own.tried + len(around))


def _best_for_each(outcomes: Outcomes, split: GalleryProbeSplit) -> Outcomes:
    """An attacker who holds some people's very originals uses one matcher on them, and another on the rest."""
    again = split.counted("scene")
    if again.all() or not again.any():
        return {}
    tried = [(attempt, ranks) for attempt, ranks in outcomes.items() if attempt.view == "face"]
    (attempt, first), (_, second) = (
        max(tried, key=lambda pair: pair[1].hits()[part].mean()) for part in (again, ~again)
    )
    fields = ("ahead", "tied", "margin")
    parts = {name: np.where(again, getattr(first, name), getattr(second, name)) for name in fields}
    either = replace(attempt.attacker, adversary="parrot", matcher="best-for-each", recognizer=None)
    return {Attempt("face", either, ()): replace(first, **parts)}


def _findings(
    subject: Subject, everything: Mapping[Subject, Attacked], experiment: Experiment
) -> list[Finding]:
    attacked = with_surroundings(subject, everything, experiment)
    outcomes = attacked.outcomes | _best_for_each(attacked.outcomes, experiment.split)

    def rivals(attempt: Attempt) -> int:
        return attacked.tried ** (1 if attempt in attacked.outcomes else 2)

    return identifications(subject.name, subject.gated, outcomes, experiment.unredacted, rivals)


def identifications(
    subject: str, gated: bool, outcomes: Outcomes, unredacted: Outcomes, rivals: Callable[[Attempt], int]
) -> list[Finding]:
    """`rivals` says among how many attempts one may have been the lucky one."""
    clear = {attempt.matching: ranks.accuracy for attempt, ranks in unredacted.items()}
    findings = [
        Finding(
            subject=subject,
            attack=attempt.id,
            view=attempt.view,
            gated=gated,
            people=len(set(ranks.person.tolist())),
            accuracy=ranks.accuracy,
            chance=1 / ranks.people,
            leakage=ranks.leakage(rivals(attempt)),
            detail=Identification(
                adversary=attempt.attacker.adversary,
                probes=len(ranks.person),
                rank5=ranks.hits(5).mean(),
                margin=float(ranks.margin.mean()),
                unredacted=clear.get(attempt.matching),
                by_rank=ranks.by_rank(),
                by_candidates=ranks.by_candidates(),
            ),
        )
        for attempt, ranks in outcomes.items()
    ]
    return sorted(findings, key=lambda finding: finding.view)
