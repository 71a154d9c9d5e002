"""Whether a face came through a redaction as it went in."""

import cv2
import numpy as np

from faceaudit.regions.crops import cropped, resized
from faceaudit.regions.faces.align import usual_landmarks
from faceaudit.regions.geometry import Box, grown, window
from faceaudit.regions.region import Face

_NARROWEST = 16  # pixels across the eyes; a smaller face looks much the same blurred or not
_NARROWEST_SOFT = 8
_SMOOTHED = 20  # levels by which a filter moves a face's coarse colours
_NARROWEST_IN_PARTS = 40  # pixels across the face; the parts of a smaller one match by chance
_LEAST_LIKENESS = 0.85  # correlation of the fine detail
_SOLID = 8  # levels by which compression ripples a fill
_RIM = 2  # pixels that are filtered but not compared


def shows_through(original: np.ndarray, released: np.ndarray, face: Face) -> bool:
    """Whether the face's detail survived, whole or around two of its five landmarks. The pictures share a frame.

    So a see-through box, a bar over the eyes or a half mask hides nothing.
    """
    if is_unchanged(original, released, face.box):
        return True
    width = min(face.box[2] - face.box[0], face.box[3] - face.box[1])
    if width < _NARROWEST_IN_PARTS:
        return False
    landmarks = usual_landmarks(face.box) if face.landmarks is None else face.landmarks
    parts = [(x - width / 8, y - width / 8, x + width / 8, y + width / 8) for x, y in landmarks]
    return sum(_same_detail(original, released, part, min(16, round(width / 4)), 1) for part in parts) >= 2


def is_unchanged(
    original: np.ndarray, released: np.ndarray, box: Box, least: float = _LEAST_LIKENESS
) -> bool:
    """Whether the fine detail from the eyes to the mouth is the same in two pictures of one frame."""
    return _same_detail(original, released, grown(box, -0.2, -0.25, -0.2, -0.15), 32, 4, least)


def is_intact(original: np.ndarray, released: np.ndarray, box: Box) -> bool:
    """Whether a box shows what it showed in the original. It may be too small or flat for `is_unchanged` to say."""
    if is_unchanged(original, released, box):
        return True
    before, after = (_grey(cropped(pixels, box, 12)) for pixels in (original, released))
    return bool(np.median(np.abs(before - after)) < 3)


def is_filled(original: np.ndarray, released: np.ndarray, box: Box) -> bool:
    """Whether a face lies under one colour, which is not its own average."""
    before, after = (
        one[window(grown(box, *[-0.1] * 4), one.shape)].reshape(-1, 3) for one in (original, released)
    )
    fill = np.median(after, axis=0)
    solid = np.quantile(np.abs(after - fill), 0.99) <= _SOLID
    return bool(solid and (fill.max() <= _SOLID or np.abs(before.mean(axis=0) - fill).max() > _SMOOTHED))


def is_filtered_anywhere(original: np.ndarray, released: np.ndarray) -> bool:
    """Whether a part was changed, and not to one colour. A face that no detector finds may lie under such a filter."""
    changed = cv2.blur(cv2.absdiff(original, released).max(axis=2), (7, 7)) > _SOLID
    varied = cv2.morphologyEx(released, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).max(axis=2) > _SOLID
    solid = cv2.dilate(cv2.erode(np.uint8(~varied), np.ones((3, 3))), np.ones((21, 21))) > 0
    return bool(cv2.erode(np.uint8(changed & ~solid), np.ones((5, 5))).any())


def _same_detail(
    original: np.ndarray,
    released: np.ndarray,
    box: Box,
    side: int,
    search: int,
    least: float = _LEAST_LIKENESS,
) -> bool:
    """Compared at `side` pixels, of which a registration may be `search` off.

    Dimming, tinting or inverting scales all detail alike, while a blur takes more of the finer.
    """
    rim = search + _RIM
    before, after = (
        _bands(cropped(pixels, grown(box, *[rim / side] * 4), side + 2 * rim))
        for pixels in (original, released)
    )
    fine, coarse = (band[rim:-rim, rim:-rim] for band in before)
    if fine.std() < 0.5:  # flat in the original too: no face to speak of
        return False
    likeness = np.abs(cv2.matchTemplate(after[0][_RIM:-_RIM, _RIM:-_RIM], fine, cv2.TM_CCOEFF_NORMED))
    top, left = np.add(np.unravel_index(likeness.argmax(), likeness.shape), _RIM)
    kept_fine, kept_coarse = (
        band[top : top + side, left : left + side].std() / was.std()
        for band, was in zip(after, (fine, coarse), strict=True)
    )
    return bool(likeness.max() > least and kept_fine > max(0.02, min(0.5, 0.75 * kept_coarse)))


def differs_anywhere(original: np.ndarray, released: np.ndarray) -> bool:
    """Whether two pictures of one frame differ, somewhere, by more than saving again would explain."""
    shrink = min(1.0, 512 / max(released.shape))
    size = (max(1, round(released.shape[1] * shrink)), max(1, round(released.shape[0] * shrink)))
    before, after = (resized(pixels, size).mean(axis=2, dtype=np.float32) for pixels in (original, released))
    return bool(np.abs(cv2.GaussianBlur(before - after, (0, 0), 1.5))[2:-2, 2:-2].max(initial=0) > 16)


def looks_clear(pixels: np.ndarray, box: Box) -> bool:
    """Whether a detected face, or a half of it that a bar or mask leaves, has the detail of a photograph.

    Detectors also find blurred and pixelated faces. Blur removes the fine share of the contrast, and blocks leave most
    rows and columns with no step at all.
    """
    core = grown(box, -0.15, -0.25, -0.15, -0.1)
    if (width := round(core[2] - core[0])) < _NARROWEST:
        return False
    small, large = (_grey(cropped(pixels, core, min(width, side))) for side in (24, 96))

    def detailed(top: float, bottom: float) -> bool:
        coarse, close = (grey[round(top * len(grey)) : round(bottom * len(grey))] for grey in (small, large))
        # A band has too few rows to tell by.
        return _is_detailed(coarse, close, *((0.24, (0, 1)) if bottom - top == 1 else (0.3, (1,))))

    painted_rows = (np.abs(large - np.bincount(large.astype(int).ravel()).argmax()) < 3).mean(axis=1) > 0.9
    return detailed(0, 1) or (
        bool(painted_rows.mean() > 0.08)
        and (detailed(0, 0.4) or detailed(0.6, 1))
        and width >= _NARROWEST_IN_PARTS
    )


def looks_soft(pixels: np.ndarray, box: Box) -> bool:
    """Whether a face has the detail of a small or badly focused photograph, at least. A strong blur leaves less."""
    core = grown(box, -0.15, -0.25, -0.15, -0.1)
    if (width := round(core[2] - core[0])) < _NARROWEST_SOFT:
        return False
    coarse, close = (_grey(cropped(pixels, core, min(width, side))) for side in (24, 96))
    return _is_detailed(coarse, close, 0.12, (0, 1))


def is_smoothed(original: np.ndarray, released: np.ndarray, box: Box) -> bool:
    """Whether a box has its original's coarse colours, as a blur or a mosaic leaves them."""
    before, after = (cropped(pixels, box, 4).astype(np.float32) for pixels in (original, released))
    return bool(np.abs(before - after).mean() < _SMOOTHED)


def _is_detailed(coarse: np.ndarray, close: np.ndarray, least: float, axes: tuple[int, ...]) -> bool:
    fine = (coarse - cv2.GaussianBlur(coarse, (0, 0), 1.0)).std() / (coarse.std() + 2)
    steps = [np.abs(np.diff(close, axis=axis)).mean(axis=1 - axis) for axis in axes]
    return bool(
        fine > least and any(np.quantile(step, 0.3) > 0.38 * np.quantile(step, 0.9) for step in steps)
    )


def _grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _bands(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fine detail and the coarser."""
    sharp, soft, softer = (cv2.GaussianBlur(_grey(pixels), (0, 0), sigma) for sigma in (0.7, 1.5, 3))
    return sharp - soft, soft - softer
