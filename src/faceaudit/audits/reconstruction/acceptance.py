"""Whether the audited system takes a rebuilt face for the person whose template it came from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from faceaudit.recognition.gallery import unit

_RATES = (1e-4, 1e-3, 1e-2)
_FALSE_MATCHES = 10  # so many must be seen to set a threshold


@dataclass(frozen=True, eq=False)
class Matcher:
    templates: np.ndarray  # (people, width), of length 1
    threshold: float
    rate: float  # of false matches

    @classmethod
    def of(cls, templates: np.ndarray, strangers: np.ndarray, threshold: float | None = None) -> Self:
        """With no `threshold`, at the strictest rate that the pairs of a stranger and a template can measure."""
        impostors = unit(strangers) @ templates.T
        if threshold is not None:
            return cls(templates, threshold, float(np.mean(impostors >= threshold)))
        rate = next((rate for rate in _RATES if rate * impostors.size >= _FALSE_MATCHES), _RATES[-1])
        return cls(templates, float(np.quantile(impostors, 1 - rate, method="higher")), rate)

    def accepts(self, embeddings: np.ndarray) -> np.ndarray:
        """One embedding for each template."""
        return np.sum(unit(embeddings) * self.templates, axis=1) >= self.threshold
