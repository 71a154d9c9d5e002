"""Taking the originals through the same names and geometry as the release."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from faceaudit.data.files import name_key
from faceaudit.data.pictures import is_video, list_pictures_and_videos
from faceaudit.errors import InputError
from faceaudit.recognition.matching import standardised
from faceaudit.regions.crops import resized
from faceaudit.regions.geometry import Box, grown, moved, window

_SEARCHED_SIDE, _COMPARED_SIDE = 384, 192
MARGINS = (0.25, 0.75)  # of a face, by which a mask usually reaches past it, and one for the head
_LEAST_DETAIL = 200  # pixels
ONE_PHOTO = 0.65  # of the detail in place; two shots of one sitter in a studio share less
COMPARED_SIZE = (24, 24)
_RIVALS = 200
# Blurs of a whole thumbnail, and the share of its contrast that may differ.
_BLURS, _BLURRED = np.geomspace(0.5, 4, 7), 0.07
_LEAST_LIKENESS = 0.5  # correlation of the thumbnails
_LEAST_UNPAINTED = 0.05  # of a picture; with less there is nothing to compare, and nothing to give away


def pair_by_name(pictures: Sequence[Path], released: Path, originals: Path) -> dict[Path, Path]:
    """Each picture's original, whatever the suffix, and whatever a tool added to the name (`a_anonymized.jpg`)."""
    exact = {path.relative_to(originals): path for path in list_pictures_and_videos(originals)}
    if not exact:
        raise InputError(f"{originals} holds no pictures. Give the folder that the release was made from.")
    loose = {
        (name_key(name.with_suffix("").as_posix()), is_video(path)): path for name, path in exact.items()
    }
    pairs = {}
    for picture in pictures:
        name = picture.relative_to(released)
        stem = name.with_suffix("")
        keys = [
            name_key(stem.as_posix()),
            name_key(stem.with_suffix("").as_posix()),
            name_key(stem.as_posix()).rpartition("_")[0],
        ]
        if original := exact.get(name) or next(
            filter(None, (loose.get((key, is_video(picture))) for key in keys)), None
        ):
            pairs[picture] = original
    return pairs


def placement(original: np.ndarray, released: np.ndarray) -> np.ndarray | None:
    """The map (2, 3) from shares of the original to shares of the release, if it was cropped, turned or mirrored."""
    before, after = (_grey(pixels) for pixels in (original, released))
    size = (after.shape[1], after.shape[0])
    if _unpainted(after).mean() < _LEAST_UNPAINTED or _agree(resized(before, size), after):
        return None
    unmoved = _distance(resized(before, size), after)
    sift = cv2.SIFT.create(500, contrastThreshold=0.01)
    targets, wanted = sift.detectAndCompute(after, None)
    best, found = 0.9 * unmoved, None
    for mirror in (1, -1):
        points, given = sift.detectAndCompute(np.ascontiguousarray(before[:, ::mirror]), None)
        matches = cv2.BFMatcher(crossCheck=True).match(given, wanted) if points and targets else []
        if len(matches) < 4:
            continue
        sources = np.array([points[match.queryIdx].pt for match in matches])
        warp, inliers = cv2.estimateAffinePartial2D(
            sources, np.array([targets[m.trainIdx].pt for m in matches]), ransacReprojThreshold=1.5
        )
        if warp is None or inliers.sum() < 4 or abs(np.linalg.det(warp[:, :2])) < 1e-2:
            continue
        flip = np.array([[mirror, 0, (mirror < 0)], [0, 1, 0], [0, 0, 1]])
        shares = (
            np.linalg.inv(_to_pixels(after)) @ np.vstack([warp, (0, 0, 1)]) @ _to_pixels(before) @ flip
        )[:2]
        if (distance := _distance(placed(before, shares, size), after)) < best:
            best, found = distance, shares
    return found


def placed(original: np.ndarray, shares: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    """The original in the release's frame, at `size` (width, height)."""
    if shares is None:
        return resized(original, size)
    zoom = np.sqrt(
        abs(np.linalg.det(shares[:, :2])) * size[0] * size[1] / (original.shape[0] * original.shape[1])
    )
    if zoom < 0.7:  # warping alone would alias
        original = resized(
            original, (max(1, round(original.shape[1] * zoom)), max(1, round(original.shape[0] * zoom)))
        )
    warp = (
        _to_pixels(np.empty(size[::-1], bool))
        @ np.vstack([shares, (0, 0, 1)])
        @ np.linalg.inv(_to_pixels(original))
    )
    return cv2.warpAffine(original, warp[:2], size, borderMode=cv2.BORDER_REPLICATE)


def is_pair(original: np.ndarray, released: np.ndarray, faces: Sequence[Box]) -> bool | None:
    """Whether two pictures of one frame are one photo. None if they share their shades, but no fine detail."""
    before, after = (_grey(pixels) for pixels in (original, released))
    if _agree(before, after) or same_throughout(original, released, faces):
        return True
    before, after = (resized(grey, COMPARED_SIZE) for grey in (before, after))
    telling = _unpainted(after)
    if telling.mean() < _LEAST_UNPAINTED:
        return None
    blurs = (cv2.GaussianBlur(before, (0, 0), sigma) for sigma in _BLURS)
    if any(cv2.absdiff(blurred, after).mean() < _BLURRED * after.std() for blurred in blurs):
        return True
    first, second = standardised(np.stack([before[telling], after[telling]]))
    alike = abs(first @ second) > _LEAST_LIKENESS or np.median(cv2.absdiff(before, after)[telling]) <= 2
    return None if alike else False


def same_throughout(original: np.ndarray, released: np.ndarray, faces: Sequence[Box]) -> bool:
    """Whether two pictures of one frame have the same fine detail, but for masks around these faces."""
    whole = (0, 0, released.shape[1], released.shape[0])
    shares = (share_in_place(original, released, whole, masks_of(faces, margin)) for margin in MARGINS)
    return any((share or 0) >= ONE_PHOTO for share in shares)


def masks_of(faces: Iterable[Box], margin: float) -> list[Box]:
    return [grown(face, *[margin] * 4) for face in faces]


def share_in_place(
    original: np.ndarray, released: np.ndarray, box: Box, masks: Iterable[Box]
) -> float | None:
    """How much of the original's fine detail in a box is in place, away from the masks. None if little is left."""
    rows, columns = window(box, released.shape)
    before, after = (_grey(pixels[rows, columns], _COMPARED_SIDE, 1) for pixels in (original, released))
    across, down = np.divide(after.shape, (rows.stop - rows.start, columns.stop - columns.start))[::-1]
    masked = cv2.morphologyEx(np.uint8((after < 8) & (before > 24)), cv2.MORPH_OPEN, np.ones((3, 3)))
    for mask in masks:
        masked[
            window(moved(mask, across, down, -columns.start * across, -rows.start * down), masked.shape)
        ] = 1
    detailed, same = _detail_in_place(before, after, 5)
    detailed &= cv2.dilate(masked, np.ones((11, 11))) == 0  # as far as the filters spread a mask's edge
    return float(same[detailed].mean()) if detailed.sum() >= _LEAST_DETAIL else None


def resemble_their_own(released: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Which thumbnails (N, side, side, 3) are nearer to their own original than to nearly all the others.

    Few large differences (a box) and many small ones (a blur) need different measures, and either will do.
    """
    after, before = (
        side.mean(axis=3, dtype=np.float32).reshape(len(side), -1) for side in (released, originals)
    )
    rivals = np.unique(np.linspace(0, len(before) - 1, _RIVALS, dtype=int))
    a, b = standardised(after), standardised(before)
    alike = []
    for index, row in enumerate(after):
        telling = _unpainted(row.reshape(released.shape[1:3])).ravel()
        others = rivals[np.abs(before[index] - before[rivals]).mean(axis=1) > 2]
        distances = np.sqrt(np.abs(row - before[[index, *others]])) @ telling
        nearer = distances[1:] < distances[0]
        closer = b[others] @ a[index] > b[index] @ a[index] + 1e-5
        alike.append(
            telling.mean() < _LEAST_UNPAINTED or min(nearer.sum(), closer.sum()) <= len(rivals) // 100
        )
    return np.array(alike)


def _grey(pixels: np.ndarray, longest: int = _SEARCHED_SIDE, most_zoom: float = 2) -> np.ndarray:
    scale = min(most_zoom, longest / max(pixels.shape[:2]))
    size = (max(8, round(pixels.shape[1] * scale)), max(8, round(pixels.shape[0] * scale)))
    return cv2.cvtColor(resized(pixels, size), cv2.COLOR_RGB2GRAY)


def _agree(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether a fair part of the original's fine detail is still in place, which spares the search."""
    detailed, same = _detail_in_place(before, after, 15)
    return bool(same[detailed].sum() > 0.15 * detailed.sum())


def _detail_in_place(before: np.ndarray, after: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the first grey picture has fine detail, and where the second has the same, in windows of `side`."""
    first, second = (
        cv2.Laplacian(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.5), -1) for grey in (before, after)
    )
    detail, change = (cv2.blur(plane**2, (side, side)) for plane in (first, first - second))
    return detail > 0.2, change < 0.1 * detail


def _unpainted(grey: np.ndarray) -> np.ndarray:
    """Where no solid fill lies. A fill says nothing about the original, and would make the darkest one the nearest."""
    fill = np.abs(grey.astype(np.float32) - np.bincount(grey.round().astype(int).ravel()).argmax()) <= 1
    solid = cv2.erode(fill.astype(np.uint8), np.ones((3, 3), np.uint8))
    return cv2.dilate(solid, np.ones((5, 5), np.uint8)) == 0  # with the rim, which scaling mixes with it


def _distance(before: np.ndarray, after: np.ndarray) -> float:
    """The root makes the redacted part, which differs whatever the placement, count for little."""
    return float(np.sqrt(cv2.absdiff(before, after)[_unpainted(after)], dtype=np.float32).mean())


def _to_pixels(pixels: np.ndarray) -> np.ndarray:
    return np.array([[pixels.shape[1], 0, -0.5], [0, pixels.shape[0], -0.5], [0, 0, 1]])
