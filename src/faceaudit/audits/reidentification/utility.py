"""What a redaction leaves of the pictures' use."""

import cv2
import numpy as np

from faceaudit.execution.threads import prefetch
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import face_at
from faceaudit.regions.frames import Frame
from faceaudit.regions.pictures import Pictures
from faceaudit.results.findings import Utility

_MOST_PHOTOS = 300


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


def measure_utility(
    subject: str, clear: Pictures, redacted: Pictures, detector: FaceDetector | None
) -> Utility:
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
