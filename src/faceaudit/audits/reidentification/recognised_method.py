"""Recognising one of our own redactions in a release, by repeating it on the originals."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from faceaudit.execution.threads import prefetch
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor, redacted
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import Window, grown, window
from faceaudit.regions.pictures import Pictures

_SAMPLE, _FINALISTS = 8, 24  # every choice is tried on a third of the sample, and the best on all of it
_MARGINS = (0.25, 0.0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
_DEFAULTS = ("black-box", "blur", "pixelate")
_KERNELS = (*range(3, 64, 2), *range(71, 202, 10))
_SIZED = [f"pixelate:{block}" for block in range(2, 65)] + [f"blur:{kernel}" for kernel in _KERNELS]
_LEFT_OVER = 0.3  # of the difference between the original and the release


def on_detected(frames: Sequence[Frame]) -> list[Frame]:
    """With each face's box where the detector saw it."""
    return [
        replace(f, faces=[replace(face, box=face.detected or face.box) for face in f.faces]) for f in frames
    ]


class _Sample(NamedTuple):
    frame: Frame
    original: np.ndarray
    around: Window  # the main face and its surroundings
    released: np.ndarray  # that part of the release
    change: np.ndarray  # from the original to the release, there


def recognised_method(clear: Pictures, stated: Mask) -> tuple[Method, Mask] | None:
    """The filter and mask that `redact` would make this release with, if there are any."""
    seen = [frame for frame in clear.frames if frame.named[0].detected]
    if not (seen := seen[:: max(1, len(seen) // _SAMPLE)][:_SAMPLE]):
        return None
    samples = list(prefetch(partial(_sample, clear), seen))
    masks = [Mask(*parts) for parts in product(("face", "head"), ("rectangle", "ellipse"), _MARGINS)]
    masks = sorted(dict.fromkeys([stated, *masks]), key=lambda mask: _misfit(mask, samples))[:3]
    choices = list(product(map(Method.parse, (*_DEFAULTS, *_SIZED)), masks))
    rough = np.sum(list(prefetch(partial(_left_over, samples[::3]), choices)), axis=1)
    finalists = [choices[index] for index in np.sort(np.argsort(rough, kind="stable")[:_FINALISTS])]
    left_over = np.median(list(prefetch(partial(_left_over, samples), finalists)), axis=1)
    return finalists[int(np.argmin(left_over))] if min(left_over) < _LEFT_OVER else None


def _sample(clear: Pictures, frame: Frame) -> _Sample:
    (moved,), original = on_detected([frame]), clear.shown(frame)
    around = window(grown(moved.named[0].box, 0.9, 1.0, 0.9, 0.7), frame.size[::-1])
    released = frame.pixels()[around]
    return _Sample(moved, original, around, released, _difference(original[around], released).sum(axis=2))


def _left_over(samples: Sequence[_Sample], choice: tuple[Method, Mask]) -> list[float]:
    """For each sample, the share of its change that this redaction does not explain."""
    method, mask = choice
    patch = method.prepare([], Redactor(mask), 0)
    return [
        sum(cv2.sumElems(_difference(redacted(frame, original, patch, mask)[around], released)))
        / max(change.sum(), 1)
        for frame, original, around, released, change in samples
    ]


def _misfit(mask: Mask, samples: Sequence[_Sample]) -> float:
    """The share of the change that lies outside it, and a little for its size."""
    costs = []
    for frame, original, around, _, change in samples:
        covered = mask.holes([face.box for face in frame.faces], original.shape)
        costs.append(change[~covered[around]].sum() / max(change.sum(), 1) + 0.1 * covered[around].mean())
    return float(np.median(costs))


def _difference(pixels: np.ndarray, released: np.ndarray) -> np.ndarray:
    """Beyond what saving as JPEG explains."""
    return cv2.subtract(cv2.absdiff(pixels, released), np.array([3.0, 3, 3, 0]))
