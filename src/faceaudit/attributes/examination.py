"""From a system's answers to findings and controls, for every attribute and level of access."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from faceaudit.attack_sets.read import AttackSet
from faceaudit.attributes.controls import budget, ground_truth, wiring
from faceaudit.attributes.looks import Probe, held_out_readings, read_looks
from faceaudit.attributes.questioning import Subject
from faceaudit.attributes.recorded import Recorded
from faceaudit.attributes.scoring.answers import Answers, Queries
from faceaudit.attributes.scoring.attacks import Attack, attacks_for, revealed
from faceaudit.attributes.scoring.trial import Trial
from faceaudit.attributes.targets import as_logits, withheld_access
from faceaudit.results.findings import AttackSetSummary, Control, Finding

_VIEWS = ("logits", "probabilities", "top-5", "label")
_EXTREMES = 5


class Examination:
    def __init__(
        self,
        subject: Subject,
        sets: list[AttackSet],
        outputs: np.ndarray,
        truths: dict[str, np.ndarray],
        access: str,
        seed: int,
    ) -> None:
        """`outputs` has a row for each picture of each set, and then all those again for each perturbation."""
        self._subject, self._sets, self._seed = subject, sets, seed
        self.notes: list[str] = []
        self.access, self._views = self._choose_views(access, withheld_access(outputs))
        self._answers = Answers(as_logits(outputs))
        self._looks = read_looks([picture for found in sets for picture in found.pictures])
        self._passes = len(outputs) // len(self._looks)
        ends = np.cumsum([len(found.pictures) for found in sets])
        rows = [
            np.arange(end - len(s.pictures), end).reshape(len(s.values), -1)
            for s, end in zip(sets, ends, strict=True)
        ]
        self._probes = [Probe(self._looks[own]) for own in rows]
        self._queries = [
            Queries(
                own,
                tuple(r for r in rows if r is not own),
                np.tile(probe.read(self._looks), (self._passes, 1)),
            )
            for own, probe in zip(rows, self._probes, strict=True)
        ]
        self._trials = [Trial(s.attribute, s.values, self._answers, truths[s.attribute]) for s in sets]
        for trial in self._trials:
            if trial.labelled and not trial.present.all():
                absent = ", ".join(np.array(trial.values)[~trial.present])
                self.notes.append(
                    f"No class is labelled {absent}, so {trial.attribute} is scored among the other values."
                )

    def _choose_views(self, access: str, withheld: str | None) -> tuple[str, list[str]]:
        def width(view: str) -> float:
            return revealed(view) or np.inf

        most = width(withheld) if withheld else np.inf
        if withheld and width(access) > most:
            self.notes.append(
                f"The outputs name only some classes, so they are audited at {withheld} access."
            )
            access = withheld
        views = [view for view in dict.fromkeys((*_VIEWS, access)) if width(view) <= most]
        return access, sorted(views, key=lambda view: -width(view))

    def _attacks(self, queries: Queries, view: str) -> list[tuple[Attack, Queries]]:
        """Each attack, with the queries that it uses."""
        attacks = attacks_for(view, several_sets=len(self._sets) > 1)
        planned = [(attack, queries) for attack in attacks]
        if self._passes > 1:

            def widened(rows: np.ndarray) -> np.ndarray:
                # A tuple's perturbations stay beside it, so that halves of the set share no photo.
                return (rows[..., None] + len(self._looks) * np.arange(self._passes)).reshape(len(rows), -1)

            more = replace(queries, own=widened(queries.own), others=tuple(map(widened, queries.others)))
            planned.append((replace(attacks[-1], name=f"{attacks[-1].name}-augmented"), more))
        return planned

    def findings(self) -> list[Finding]:
        found = []
        for trial, queries in zip(self._trials, self._queries, strict=True):
            for view in self._views:
                planned = self._attacks(queries, view)
                found += [trial.finding(*plan, view, view == self.access, len(planned)) for plan in planned]
        return found

    def controls(self, findings: list[Finding]) -> list[Control]:
        found = []
        for trial, queries in zip(self._trials, self._queries, strict=True):
            name, own = trial.attribute, queries.own
            about = [finding for finding in findings if finding.subject == name]
            found += [
                ground_truth.labelled(name, trial.truth),
                ground_truth.separation(name, trial.values, held_out_readings(self._looks[own])),
                budget.queries_made(trial, queries, self.access, about),
            ]
            if isinstance(self._subject.target, Recorded):
                outputs = self._answers.standardised(own.ravel(), self._answers.anchors)
                found.append(wiring.row_order(name, outputs, self._looks[own.ravel()], self._seed))
        return [*found, *self._verified_controls()]

    def _verified_controls(self) -> list[Control]:
        verification = self._subject.verification
        if verification is None:
            return [wiring.unverified(name) for name in ("recognition", "agreement", "spread")]
        scores = self._subject.target.scores(verification.photos, "Verifying")
        found = [wiring.recognition(scores, verification.classes, self._subject.better)]
        looks, top = read_looks(verification.photos), self._answers.logits.argmax(axis=1)
        people = np.unique(verification.classes)
        typical = np.stack([looks[verification.classes == person].mean(axis=0) for person in people])
        for trial, queries, probe in zip(self._trials, self._queries, self._probes, strict=True):
            found += [
                ground_truth.agreement(
                    trial.attribute, trial.values, probe.read(typical), trial.truth[people]
                ),
                wiring.spread(trial.attribute, top[queries.own], scores.argmax(axis=1)),
            ]
        return found

    def summaries(self) -> list[AttackSetSummary]:
        ranked = [
            trial.single_tuples(queries) for trial, queries in zip(self._trials, self._queries, strict=True)
        ]
        return [
            AttackSetSummary(
                subject=found.attribute,
                values=found.values,
                tuples=len(found.tuples),
                paired=found.paired,
                left_out=found.left_out,
                best_tuples=alone[:_EXTREMES],
                worst_tuples=alone[::-1][:_EXTREMES],
            )
            for found, alone in zip(self._sets, ranked, strict=True)
        ]

    def per_class(self) -> Iterator[tuple[object, ...]]:
        """Rows of class, attribute, attack, value and confidence, at the gated level of access."""
        names = self._subject.class_names or range(self._subject.classes)
        for trial, queries in zip(self._trials, self._queries, strict=True):
            for attack, used in self._attacks(queries, self.access):
                scores = trial.scores(attack, used)
                inferred = zip(
                    names, scores.argmax(axis=0).tolist(), attack.confidence(scores).tolist(), strict=True
                )
                for name, value, confidence in inferred:
                    yield name, trial.attribute, attack.name, trial.values[value], round(confidence, 3)
