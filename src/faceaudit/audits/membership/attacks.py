"""The attacks on one set of answers, and their findings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from faceaudit.audits.membership import features
from faceaudit.audits.membership.detail import PERSON, PHOTO, Membership
from faceaudit.audits.membership.features import Answers
from faceaudit.audits.membership.groups import STOOD_OUT, stood_out
from faceaudit.audits.membership.scoring import Trials, cross_fitted
from faceaudit.results.attack_id import AttackId
from faceaudit.results.findings import Finding


@dataclass(frozen=True, eq=False)
class Experiment:
    """What every level of access shares."""

    trials: list[tuple[str, Trials]]  # by subject
    own: np.ndarray | None  # each member's class
    groups: Mapping[str, np.ndarray]
    queries: int
    gated: str
    seed: int

    def findings(self, answers: Answers, view: str, output: str | None = None) -> Iterator[Finding]:
        """Another `output` than the main one may hold scores or an embedding, and is read as both."""
        for subject, trials in self.trials:
            pooled = trials.photos.shape[1] > 1
            # To know a person's class is to know that they are a member, so only `photo` may use it.
            own = None if self.own is None or subject == PERSON or output else self.own[trials.person]
            parts = [features.tightness(answers, trials)] if pooled or subject == PHOTO else []
            if output or view == "embedding":
                parts.append(features.of_embeddings(answers, trials))
            if output or view != "embedding":
                parts.append(features.of_scores(answers, trials, own))
            if view in ("logits", "probabilities") and not (pooled or output):
                plain = features.plain(answers, trials, own)
                yield self._finding(subject, AttackId("threshold"), view, plain, trials, 1)
            attack = AttackId("cluster" if pooled and view == "embedding" else "learned", output)
            attack = attack.having("pooled") if pooled else attack
            yield self._finding(subject, attack, view, np.column_stack(parts), trials, self.queries)

    def _finding(
        self, subject: str, attack: AttackId, view: str, read: np.ndarray, trials: Trials, queries: int
    ) -> Finding:
        calls = cross_fitted(read.astype(np.float64), trials, self.seed)
        leakage = calls.leakage()
        groups = {name: np.isin(trials.person, np.flatnonzero(among)) for name, among in self.groups.items()}
        detail = Membership(
            members=trials.people(trials.member),
            strangers=trials.people(~trials.member),
            photos=trials.photos.shape[1],
            queries=queries,
            auc=calls.auc(),
            found=calls.found(),
            exposed=calls.groups(groups | ({STOOD_OUT: stood_out(calls)} if subject == PERSON else {})),
        )
        return Finding(
            subject=subject,
            attack=attack,
            view=view,
            gated=view == self.gated,
            people=len(np.unique(trials.person)),
            accuracy=(1 + leakage.value) / 2,
            chance=0.5,
            leakage=leakage,
            detail=detail,
        )
