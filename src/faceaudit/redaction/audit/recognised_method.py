"""Recognising one of our own redactions in a release, by repeating it on the originals."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from faceaudit.faces.frames import Frame
from faceaudit.faces.geometry import grown, window
from faceaudit.redaction.audit.crops import Pictures
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor, redacted
from faceaudit.redaction.methods.table import Method

_SAMPLE = 8
_MARGINS = (0.25, 0.0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
_DEFAULTS = ("black-box", "blur", "pixelate")
_SIZED = [f"pixelate:{block}" for block in range(2, 65)] + [
    f"blur:{k}" for k in (*range(3, 64, 2), *range(71, 202, 10))
]
_LEFT_OVER = 0.3  # of the difference between the original and the release


def on_detected(frames: Sequence[Frame]) -> list[Frame]:
    """With each face's box where the detector saw it."""
    return [
        replace(f, faces=[replace(face, box=face.detected or face.box) for face in f.faces]) for f in frames
    ]


def recognised_method(clear: Pictures, stated: Mask) -> tuple[Method, Mask] | None:
    """The filter and mask that `redact` would make this release with, if there are any."""
    seen = [frame for frame in clear.frames if frame.named[0].detected]
    if not (seen := seen[:: max(1, len(seen) // _SAMPLE)][:_SAMPLE]):
        return None
    samples = []
    for frame, moved in zip(seen, on_detected(seen), strict=True):
        around = window(grown(moved.named[0].box, 0.9, 1.0, 0.9, 0.7), frame.size[::-1])
        samples.append((moved, clear.shown(frame), frame.pixels()[around].astype(np.int16), around))

    def left_over(choice: tuple[str, Mask]) -> float:
        patch = Method.parse(choice[0]).prepare([], Redactor(choice[1]), 0)
        shares = [
            _difference(redacted(frame, before, patch, choice[1])[around], after).sum()
            / max(_difference(before[around], after).sum(), 1)
            for frame, before, after, around in samples
        ]
        return float(np.median(shares))

    def misfit(mask: Mask) -> float:
        """The share of the change that lies outside it, and a little for its size."""
        costs = []
        for frame, before, after, around in samples:
            covered = np.zeros(before.shape[:2], bool)
            for face in frame.faces:
                place, inside = mask.pixels(face.box, before.shape)
                covered[place] |= inside
            change = _difference(before[around], after)
            costs.append(change[~covered[around]].sum() / max(change.sum(), 1) + 0.1 * covered[around].mean())
        return float(np.median(costs))

    masks = dict.fromkeys(
        [stated, *(Mask(*parts) for parts in product(("face", "head"), ("rectangle", "ellipse"), _MARGINS))]
    )
    method, mask = min(product((*_DEFAULTS, *_SIZED), sorted(masks, key=misfit)[:3]), key=left_over)
    return (Method.parse(method), mask) if left_over((method, mask)) < _LEFT_OVER else None


def _difference(pixels: np.ndarray, released: np.ndarray) -> np.ndarray:
    """Beyond what saving as JPEG explains."""
    return (np.abs(pixels - released) - 3).clip(0).sum(axis=2)
