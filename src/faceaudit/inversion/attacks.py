"""Which inversions each level of access allows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from faceaudit.errors import InputError
from faceaudit.inversion import queries
from faceaudit.inversion.prior import Prior, answers
from faceaudit.results.access import Access
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.outputs import as_logits
from faceaudit.targets.target import Target

if TYPE_CHECKING:
    from faceaudit.inversion.gradients import WhiteBox


MOST_STRANGERS = 2000


def white_box(target: Target, required: bool) -> WhiteBox | None:
    box = None
    if isinstance(target, LocalTarget) and not target.engine.model.is_opaque:
        from faceaudit.inversion.gradients import WhiteBox

        box = WhiteBox.of(target)
    if required and box is None:
        raise InputError(
            f"--access weights needs gradients, and {target.inputs[0].name} gives none. Give --model the "
            "PyTorch weights, or choose another level of access."
        )
    return box


@dataclass(frozen=True, eq=False)
class Inverter:
    """An attacker who has put the prior's strangers to the target, and knows nothing else of its people."""

    target: Target
    prior: Prior
    outputs: np.ndarray  # the target's, for the strangers
    classes: np.ndarray  # those to rebuild
    seed: int

    @cached_property
    def logits(self) -> np.ndarray:
        return as_logits(self.target.scores_of(self.outputs).copy())

    def attacks(self, access: Access) -> Iterator[tuple[str, str, np.ndarray]]:
        """The name, level of access and codes of each attack that needs no weights, the weakest first."""
        if access.classes:
            yield "blend", access.name, self._blend(self.named(access))
            return
        scored = "probabilities" if access.name == "probabilities" else "logits"
        yield "blend", scored, self.blended()
        yield "regression", scored, self._regression(*self._from_scores)
        if self.target.enrolment and access.name in ("embedding", "weights"):
            yield "regression", "embedding", self._from_templates

    def start(self) -> np.ndarray:
        """Where a search with the weights begins."""
        return self._from_templates if self.target.enrolment else self.blended()

    def blended(self) -> np.ndarray:
        return self._blend(queries.resemblance(self.logits, self.classes))

    def named(self, access: Access) -> np.ndarray:
        """Which strangers' answers name each class, shape (classes, strangers), with any probability shown."""
        logits, shown = self.logits, min(access.classes or 1, self.target.classes)
        named = logits >= np.partition(logits, -shown, axis=1)[:, -shown, None]
        named &= logits > logits.min(axis=1, keepdims=True)  # the lowest score fills in for the rest
        if access.threshold is not None:
            named &= (self.target.matches_of(self.outputs).scores >= access.threshold)[:, None]
        return (named * np.sqrt(softmax(logits, axis=1)) if shown > 1 else named)[:, self.classes].T

    def _blend(self, weights: np.ndarray) -> np.ndarray:
        return queries.blend(weights, self.prior.codes, self.prior.spread)

    @cached_property
    def _from_templates(self) -> np.ndarray:
        assert self.target.enrolment
        return self._regression(lambda rows: rows, self.target.enrolment.templates[self.classes])

    @cached_property
    def _from_scores(self) -> tuple[queries.Reading, np.ndarray]:
        embed, templates = queries.as_templates(self.logits, self.classes)
        return lambda outputs: embed(as_logits(self.target.scores_of(outputs).copy())), templates

    @cached_property
    def _probed(self) -> tuple[np.ndarray, np.ndarray]:
        """The outputs for some drawn faces, and their codes."""
        embeddings = self._from_scores[0](self.outputs)
        codes = queries.probes(embeddings, self.prior.codes, self.prior.spread, self.seed)
        return self._ask(codes), codes

    def _ask(self, codes: np.ndarray) -> np.ndarray:
        assert isinstance(self.target, LocalTarget)
        return answers(self.target, self.prior.draw(codes), "Querying with drawn faces")

    def _regression(self, embed: queries.Reading, templates: np.ndarray) -> np.ndarray:
        # A classifier answers drawn faces too unlike real ones for that to teach anything.
        if not (isinstance(self.target, LocalTarget) and self.target.enrolment):
            return queries.regression(embed(self.outputs), self.prior.codes, templates)
        outputs, codes = self._probed
        return queries.regression(embed(outputs), codes, templates, lambda tried: embed(self._ask(tried)))
