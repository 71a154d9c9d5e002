"""The passes after the first: attackers that take minutes, from the cheapest up."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from faceaudit.audits.reidentification.attack import Attacked, Experiment, Matching, Subject
from faceaudit.audits.reidentification.attackers.table import FUSED, Attacker
from faceaudit.audits.reidentification.crops import VIEWS


def escalate(
    experiment: Experiment, subject: Subject, attacked: dict[Subject, Attacked], costly: Sequence[Attacker]
) -> Iterator[dict[Subject, Attacked]]:
    """All outcomes so far, after each attacker. What lies around a replaced face is learnt from its blanked copy."""
    around = subject.blanked if "scene" not in experiment.crops[0].views else None
    plans: list[tuple[Subject, Sequence[str], list[Attacker]]] = [
        (subject, VIEWS, [a for a in costly if not (around and a.surroundings)])
    ]
    plans += [(around, ("scene",), [a for a in costly if a.surroundings])] if around else []
    for target, views, attackers in plans:
        due = [*sorted(attackers, key=lambda attacker: attacker.cost), FUSED]
        if all(any(attempt.attacker is one for attempt in attacked[target].outcomes) for one in due):
            continue  # another method shares this blanked copy
        probes = attacked[target].probes or experiment.cut(target.probes)
        gallery = attacked[target].cut or experiment.cut(attacked[target].gallery)
        matching = Matching(experiment, probes, gallery)
        for attacker in due:
            more = matching.run([attacker], views, [*experiment.attackers, *attackers])
            before = attacked[target]
            after = replace(before, outcomes=before.outcomes | more, tried=before.tried + len(more))
            attacked = attacked | {target: after}
            yield attacked
