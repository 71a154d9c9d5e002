"""The people that an embedding model knows. Each one's template is a class."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from faceaudit.models.class_head import ClassHead
from faceaudit.recognition.gallery import Gallery, unit

# Cosines become logits at about the scale that margin-based face losses use.
_COSINE_SCALE = 30.0


@dataclass(frozen=True, eq=False)
class Enrolment:
    embeddings: np.ndarray  # (rows, width)
    person: np.ndarray  # of each row
    centred: bool = True
    bias: np.ndarray | None = None  # makes the rows a plain linear head

    @classmethod
    def of_head(cls, head: ClassHead) -> Self:
        return cls(head.weights, np.arange(len(head.weights)), centred=False, bias=head.bias)

    @cached_property
    def templates(self) -> np.ndarray:
        return Gallery.enrol(unit(self.embeddings), self.person).templates

    def scores(self, embeddings: np.ndarray) -> np.ndarray:
        """Logits of shape (pictures, people)."""
        if self.bias is not None:
            return embeddings @ self.embeddings.T + self.bias
        return _COSINE_SCALE * self._gallery.by_template(unit(embeddings))

    def match_scores(self, embeddings: np.ndarray) -> np.ndarray:
        """What a service holds against its threshold: plain cosines."""
        return unit(embeddings) @ self.templates.T if self.bias is None else self.scores(embeddings)

    def without(self, rows: np.ndarray) -> Self:
        return replace(
            self, embeddings=np.delete(self.embeddings, rows, 0), person=np.delete(self.person, rows)
        )

    @cached_property
    def _gallery(self) -> Gallery:
        return Gallery.enrol(unit(self.embeddings), self.person, self.centred)
