"""`infer` with no attack set: the labelled people's own photos serve as one, in folds by person."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
from threadpoolctl import threadpool_limits

from faceaudit.attack_sets.class_labels import Labels
from faceaudit.audits.attributes.controls import ground_truth
from faceaudit.audits.attributes.evaluate import answers_of, findings_of
from faceaudit.audits.attributes.measure import Measured, about_labels, read_truths
from faceaudit.audits.attributes.scoring.answers import Answers, Queries, Scorer
from faceaudit.audits.attributes.scoring.attacks import Attack, attacks_for
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.results.access import Access, choose_views
from faceaudit.results.findings import Control
from faceaudit.results.gate import Gate
from faceaudit.results.result import Audited, Input, Result
from faceaudit.targets.outputs import EMBEDDING_REMEDY
from faceaudit.targets.target import Target

_FOLDS = 10
_MOST_PHOTOS = 800  # in one fold's attack set
_CANNOT_PASS = Control(
    name="attack-set",
    status="weak",
    summary="The people's own photos stood in for an attack set. That can understate rare values, so it cannot pass.",
    remedy="For a pass, attack with labelled strangers: --photos DIR --from-labels TABLE, or --attack-set DIR.",
)


@dataclass(frozen=True, eq=False)
class Folded:
    """One attribute. No class is judged by an attack that saw its photos or its label."""

    trial: Trial
    person: np.ndarray  # the class of each row of the answers
    seed: int

    def attacks(self, view: str) -> list[tuple[Attack, Queries]]:
        everyone = Queries(np.flatnonzero(self.trial.truth[self.person] >= 0)[:, None])
        # The paper's attack needs pictures that differ in nothing but the attribute.
        usable = [one for one in attacks_for(view, False, self.trial.labelled) if one.name != "advantage"]
        return [(replace(one, scorer=partial(self._held_out, one.scorer)), everyone) for one in usable]

    @cached_property
    def _folds(self) -> list[tuple[np.ndarray, list[int], Queries]]:
        """Each fold's classes, the values that the other people have, and their photos in even pools."""
        truth, rng = self.trial.truth, np.random.default_rng(self.seed)
        fold = np.empty(len(truth), int)
        fold[np.lexsort((rng.random(len(truth)), truth))] = np.arange(len(truth)) % _FOLDS
        found = []
        for held in range(_FOLDS):
            shown = np.where(fold[self.person] == held, -1, truth[self.person])
            values = np.unique(shown[shown >= 0]).tolist()
            if len(values) > 1:
                tuples = min(np.sum(shown >= 0), _MOST_PHOTOS) // len(values) + 1
                pools = [np.resize(rng.permutation(np.flatnonzero(shown == z)), tuples) for z in values]
                found.append((np.flatnonzero(fold == held), values, Queries(np.stack(pools))))
        return found

    def _held_out(self, scorer: Scorer, answers: Answers, _: Queries, classes: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(self.trial.values), len(classes)), np.float32)
        for held, values, queries in self._folds:
            if len(at := np.flatnonzero(np.isin(classes, held))):
                own = answers.remembered(scorer, queries, classes[at])
                scores[np.ix_(values, at)] = own - own.mean(axis=0)
        return scores


def measure_own_photos(
    target: Target,
    table: Labels,
    values: dict[str, list[str]],
    access: Access,
    only: bool,
    gate: Gate,
    seed: int,
) -> Measured:
    """`only` declares the classes with no label out of scope."""
    if (shown := target.verification) is None:
        raise InputError(
            "With no --attack-set, the people's own photos are the attack. Give them with --verify DIR."
        )
    if access.name == "embedding" and target.enrolment is None:
        raise InputError(f"--access embedding needs the people's templates. {EMBEDDING_REMEDY}")
    answers, (withheld, _) = answers_of(target, target.verified_outputs.copy(), access)
    gated, views = choose_views(access, withheld, target.enrolment is not None)
    truths = read_truths(table, [], target, gate)
    attributes = [
        Folded(Trial(name, values[name], answers, truths[name]), shown.classes, seed) for name in values
    ]
    with threadpool_limits(1):  # the systems are too small to share out, so each core takes an attribute
        found = list(prefetch(partial(findings_of, views=views, access=gated), attributes))
    result = Result(
        kind="infer",
        findings=list(chain(*found)),
        controls=[
            *target.controls({}),
            *(ground_truth.labelled(name, truths[name], None, only) for name in values),
            _CANNOT_PASS,
        ],
        notes=[*target.notes, *about_labels(attributes, table)],
        audited=Audited(
            inputs=[*target.inputs, shown.input, Input.of("labels", table.table.path)],
            settings=target.describe(),
            protocol={"access": gated, "own_photos": True},
            seed=seed,
        ),
    )
    return Measured(result, attributes, target, gated)
