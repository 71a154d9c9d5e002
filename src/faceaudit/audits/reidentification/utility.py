"""What a redaction leaves of the pictures' use."""

from collections.abc import Mapping
from copy import replace

import cv2
import numpy as np

from faceaudit.audits.reidentification.attackers.attack_input import Crops
from faceaudit.audits.reidentification.attackers.surroundings import backbone_features
from faceaudit.execution.threads import prefetch
from faceaudit.recognition.recognizer import Recognizer
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import face_at
from faceaudit.regions.frames import Frame
from faceaudit.regions.pictures import Crop, Pictures
from faceaudit.results.findings import Utility

_MOST_PHOTOS = 300
_MOST_EMBEDDED, _LEAST_EMBEDDED = 150, 10
_ANY = Crop((), (), lambda pixels, face, side: pixels[:side, :side])


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """The mean structural similarity (Wang et al., 2004) of two RGB pictures' brightness."""
    x, y = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32) for pixels in (first, second))
    mx, my, xx, yy, xy = (cv2.GaussianBlur(plane, (11, 11), 1.5) for plane in (x, y, x * x, y * y, x * y))
    c1 = (0.01 * 255) ** 2
    c2 = (0.03 * 255) ** 2
    both = mx * my
    each = mx * mx + my * my
    similarity = (2 * both + c1) * (2 * (xy - both) + c2) / ((each + c1) * (xx + yy - each + c2))
    return float((similarity[5:-5, 5:-5] if min(x.shape) > 10 else similarity).mean())


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Squared, between Gaussians fitted to two sets of rows (N, D) (Heusel et al., 2017)."""
    one, other = ((rows - rows.mean(axis=0)) / np.sqrt(len(rows) - 1) for rows in (first, second))
    shared = np.linalg.svd(
        one @ other.T, compute_uv=False
    ).sum()  # the trace of the root of their covariances' product
    gap = np.square(first.mean(axis=0) - second.mean(axis=0)).sum()
    return max(0.0, float(gap + np.square(one).sum() + np.square(other).sum() - 2 * shared))


def kernel_distance(first: np.ndarray, second: np.ndarray) -> float:
    """The squared mean discrepancy under a cubic kernel (Bińkowski et al., 2018), of rows of length 1.

    Row i of both is one photo, so no pair of those is counted, which leaves it unbiased.
    """
    apart = ~np.eye(len(first), dtype=bool)
    within, other, between = (
        ((a @ b.T + 1) ** 3)[apart].mean() for a, b in ((first, first), (second, second), (first, second))
    )
    return float(within + other - 2 * between)


def measure_utility(
    clear: Pictures, shown: Mapping[str, Pictures], detector: FaceDetector | None, backbone: Recognizer | None
) -> list[Utility]:
    """Of each subject's pictures. The distances need a `backbone`, and are between crops of the head and shoulders."""
    found = [_by_pixels(subject, clear, redacted, detector) for subject, redacted in shown.items()]
    sample = clear.frames[:: -(-len(clear.frames) // _MOST_EMBEDDED)]
    if not backbone or len(sample) < _LEAST_EMBEDDED:
        return found

    def features(pictures: Pictures) -> np.ndarray:
        some = replace(pictures, frames=sample)
        return backbone_features(Crops(some.cut([_ANY], 1)[0], some, _ANY), backbone, around=True)[-1]

    before = features(clear)
    return [
        replace(use, frechet=frechet_distance(before, after), kernel=kernel_distance(before, after))
        for use, after in zip(found, map(features, shown.values()), strict=True)
    ]


def _by_pixels(subject: str, clear: Pictures, redacted: Pictures, detector: FaceDetector | None) -> Utility:
    """Detection counts only the faces that were detected before they were redacted."""

    def compare(frame: Frame) -> tuple[float, list[float]]:
        before = clear.shown(frame)
        after = redacted.shown(frame)
        shifts = []
        for box in (face.detected or face.box for face in frame.faces):
            if detector and (old := face_at(before, box, detector)):
                new = face_at(after, box, detector)
                moves = np.asarray(new.landmarks) - old.landmarks if new else np.full((1, 2), np.nan)
                shifts.append(np.linalg.norm(moves, axis=1).mean() / (box[2] - box[0]))
        return ssim(before, after), shifts

    sample = clear.frames[:: -(-len(clear.frames) // _MOST_PHOTOS)]
    similarities, moved = zip(*prefetch(compare, sample), strict=True)
    shifts = np.concatenate(moved)
    found = ~np.isnan(shifts)
    return Utility(
        subject=subject,
        ssim=float(np.mean(similarities)),
        still_detected=found.mean() if len(shifts) else None,
        landmark_shift=shifts[found].mean() if found.any() else None,
    )
