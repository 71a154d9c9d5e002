"""The class head that follows a classifier's repair."""

import numpy as np
from scipy.special import softmax

from faceaudit.recognition.gallery import unit
from faceaudit.recognition.matching import SHARPNESS, standardised


def contrasted(templates: np.ndarray, strangers: np.ndarray, contrast: float) -> np.ndarray:
    """Each class's template, turned away from the strangers who resemble it (Rocchio's negative feedback).

    Those mostly share its value, even once the values' Gaussians agree, and an attacker counts them.
    The `templates` (classes, width) and `strangers` (photos, width) have length 1.
    """
    resemblance = softmax(SHARPNESS * len(templates) ** 0.5 * standardised(strangers @ templates.T), axis=1)
    alike = unit(resemblance.T @ strangers)
    return unit(templates - contrast * (alike - (alike * templates).sum(axis=1, keepdims=True) * templates))
