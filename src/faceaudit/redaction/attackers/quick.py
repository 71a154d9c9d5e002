"""The default attackers. They need no download, and learn from the gallery alone."""

from collections.abc import Callable, Iterator
from functools import cached_property

import cv2
import numpy as np

from faceaudit.execution.threads import prefetch
from faceaudit.redaction.attackers import features
from faceaudit.redaction.attackers.matching import correlation, cosine, discriminant, regressed
from faceaudit.redaction.attackers.reframing import jittered, reframed

Scores = tuple[str, np.ndarray]  # an attack's name, and its scores of shape (probes, people)

# For shades, edges and colours.
_SHRINKAGE = (0.01, 0.1, 0.01)
_WEIGHTS = (0.4, 0.35, 0.25)
_FEW_PHOTOS = 3  # per person; under it, moved copies show the matcher how a person varies
_GUESSES = 3


class Crops:
    """uint8 of shape (N, SIDE, SIDE, 3), measured at most once."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels

    @cached_property
    def features(self) -> list[np.ndarray]:
        return features.measure(self.pixels)


class Matcher:
    """What an attacker learns from one gallery, clear or redacted."""

    def __init__(self, gallery: Crops, person: np.ndarray) -> None:
        self.gallery, self.person = gallery, person
        self.blank = bool((gallery.pixels == gallery.pixels[0]).all())
        if self.blank:
            return
        rows, labels = gallery.features, person
        if len(person) < _FEW_PHOTOS * (person.max() + 1):
            moved = [features.measure(pixels) for pixels in jittered(gallery.pixels)]
            rows = [np.concatenate(parts) for parts in zip(rows, *moved, strict=True)]
            labels = np.tile(person, 1 + len(moved))

        def fit(feature: int) -> Callable[[np.ndarray], np.ndarray]:
            project = discriminant(rows[feature], labels, _SHRINKAGE[feature])
            score = cosine(project(gallery.features[feature]), person)
            return lambda seen: score(project(seen))

        self._scorers = list(prefetch(fit, range(len(rows))))

    def correlate(self, probes: Crops) -> np.ndarray:
        if self.blank:
            return self._tie(probes)
        return correlation(_half(probes.pixels), _half(self.gallery.pixels), self.person)

    def learned(self, probes: Crops) -> tuple[np.ndarray, np.ndarray]:
        """Scores from the shades alone, which are all that coarse redactions leave, and from every feature."""
        if self.blank:
            return self._tie(probes), self._tie(probes)
        shades, *others = (score(rows) for score, rows in zip(self._scorers, probes.features, strict=True))
        together = _WEIGHTS[0] * shades
        for weight, part in zip(_WEIGHTS[1:], others, strict=True):
            part *= weight
            together += part
        return shades, together

    def searching(self, probes: Crops, as_framed: np.ndarray) -> np.ndarray:
        """The best learned score over several framings of each probe."""
        if self.blank:
            return as_framed
        average = self.gallery.pixels.mean(axis=0).round().astype(np.uint8)
        for guess in reframed(probes.pixels, average, _GUESSES):
            as_framed = np.maximum(as_framed, self.learned(Crops(guess))[1])
        return as_framed

    def _tie(self, probes: Crops) -> np.ndarray:
        return np.zeros((len(probes.pixels), self.person.max() + 1), np.float32)


def like_with_like(matcher: Matcher, probes: Crops) -> Iterator[Scores]:
    """The parrot attacks, or on clear pictures their control."""
    shades, learned = matcher.learned(probes)
    yield "parrot-correlation", matcher.correlate(probes)
    yield "parrot-fisher", shades
    yield "parrot-learned", learned
    yield "parrot-reframed", matcher.searching(probes, learned)


def naive(clear: Matcher, probes: Crops) -> Iterator[Scores]:
    learned = clear.learned(probes)[1]
    yield "naive-correlation", clear.correlate(probes)
    yield "naive-learned", learned
    yield "naive-reframed", clear.searching(probes, learned)


def restoring(clear: Matcher, redacted: Crops, probes: Crops) -> Iterator[Scores]:
    """Learns from the gallery to undo the redaction, and matches the restored probes with the clear gallery."""
    yield "restoring-learned", clear.learned(Crops(restored(probes, redacted, clear.gallery.pixels)))[1]


def restored(probes: Crops, redacted: Crops, clear: np.ndarray) -> np.ndarray:
    """The probes through the linear map that best turns the `redacted` gallery back into the `clear` one."""
    inputs, given = (_half(crops.pixels) for crops in (redacted, probes))
    outputs = clear.reshape(len(clear), -1).astype(np.float32)
    guessed = regressed(given, inputs, outputs, 1e-3 * (1 + (inputs.shape[1] / len(inputs)) ** 2))
    return guessed.round().clip(0, 255).astype(np.uint8).reshape(probes.pixels.shape)


def _half(pixels: np.ndarray) -> np.ndarray:
    """Crops at half their side, as rows of float32."""
    count, side = pixels.shape[:2]
    tall = pixels.reshape(count * side, side, 3).astype(np.float32)
    return cv2.resize(tall, (side // 2, count * side // 2), interpolation=cv2.INTER_AREA).reshape(count, -1)
