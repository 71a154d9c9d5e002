"""Finding faces of any size with YuNet (Wu, Peng and Yu, 2023)."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from faceaudit.data.files import opening
from faceaudit.errors import InputError, first_line
from faceaudit.options import PathLike
from faceaudit.regions.faces.yunet import STRIDES, load_yunet
from faceaudit.regions.pyramid import Pyramid, tiles
from faceaudit.regions.region import Face

HUB_FILE = ("opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx")
THRESHOLD = 0.6
_REMEDY = "Download that file where there is a network, and name it with --detector FILE."


class FaceDetector:
    """One detector serves any number of threads, and each call uses one core."""

    def __init__(self, path: PathLike | None = None, threshold: float = THRESHOLD) -> None:
        if path is None:
            from faceaudit.models.hub import hub_file

            path = hub_file(*HUB_FILE, _REMEDY)
        self.path, self.threshold = Path(path), threshold
        opening(self.path)
        try:
            self._network = load_yunet(self.path)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(
                f"{path} is not an ONNX model of the YuNet face detector, 2023 or later ({first_line(error)}). "
                f"Give --detector a file such as {HUB_FILE[1]} from {HUB_FILE[0]}."
            ) from error

    def detect(self, pixels: np.ndarray) -> list[Face]:
        """The faces in RGB uint8 pixels of shape (height, width, 3), surest first."""
        return self.detect_in(Pyramid.of(pixels))

    def detect_in(self, pyramid: Pyramid) -> list[Face]:
        found = []
        for copy in pyramid.copies:
            scale = np.divide(pyramid.size, copy.shape[1::-1])
            for left, top, tile in tiles(copy):
                points, scores = self._search(tile)
                # A face cut by a tile's edge is whole in the next tile or copy, so it must lose to that.
                inner = np.array([left, top]) > 0, np.add((left, top), tile.shape[1::-1]) < copy.shape[1::-1]
                cut = ((points[:, 0] < 4) & inner[0]) | ((points[:, 1] + 4 > tile.shape[1::-1]) & inner[1])
                found.append(((points + np.array([left, top])) * scale, scores, scores - cut.any(axis=1)))
        points, scores, merit = map(np.concatenate, zip(*found, strict=True))
        boxes = np.hstack([points[:, 0], points[:, 1] - points[:, 0]])
        kept = np.array(cv2.dnn.NMSBoxes(boxes.tolist(), (merit + 1).tolist(), 0.0, 0.3), int)
        kept = kept[~_parts(points[kept, 0], points[kept, 1], scores[kept])]
        return [
            Face(tuple(points[i, :2].ravel().tolist()), score=float(scores[i]), landmarks=points[i, 2:])
            for i in kept[np.argsort(-scores[kept], kind="stable")]
        ]

    def _search(self, tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's two corners and five landmarks, shape (N, 7, 2), and its score."""
        height, width = (-(-side // 32) * 32 for side in tile.shape[:2])
        planes = np.zeros((1, 3, height, width), np.float32)
        for plane, channel in zip(planes[0, ::-1], cv2.split(tile), strict=True):
            plane[: tile.shape[0], : tile.shape[1]] = channel
        outputs = self._network(planes)
        points, scores = [np.empty((0, 7, 2))], [np.empty(0, np.float32)]
        for level, stride in enumerate(STRIDES):
            kind, presence, box, marks = (output[0] for output in outputs[4 * level : 4 * level + 4])
            score = np.sqrt(kind.clip(0, 1) * presence.clip(0, 1)).ravel()
            if not len(cells := np.flatnonzero(score >= self.threshold)):
                continue
            origin = np.stack(np.divmod(cells, width // stride)[::-1], axis=1)[:, None]
            centre = box[cells, None, :2]
            half = np.exp(box[cells, None, 2:]) / 2
            offsets = np.hstack([centre - half, centre + half, marks[cells].reshape(-1, 5, 2)])
            points.append((origin + offsets) * stride)
            scores.append(score[cells])
        every = np.concatenate(points)
        inside = (every[:, 0] < tile.shape[1::-1]).all(axis=1) & (every[:, 1] > 0).all(axis=1)
        return every[inside], np.concatenate(scores)[inside]


def check_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise InputError(f"--threshold must lie between 0 and 1, such as 0.15, not {threshold}.")


def default_detector() -> FaceDetector | None:
    """The hub's, where it can be had."""
    with suppress(InputError):
        return FaceDetector()
    return None


def _parts(low: np.ndarray, high: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Which boxes, given by corners of shape (N, 2), are a large part of a surer face seen from too close."""
    size = high - low
    shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(axis=2)
    within = shared > 0.9 * size.prod(axis=1)[:, None]
    return (within & (size[:, :1] > size[:, 0] / 5) & (scores[:, None] < scores)).any(axis=1)
