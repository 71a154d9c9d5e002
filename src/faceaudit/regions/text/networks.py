"""The PP-OCR networks that come with RapidOCR."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from faceaudit.regions.sessions import one_core_session

# Mean and deviation, in BGR. RapidOCR gives the detector 0.5 too, at which it misses more faint text in photos.
_SCALING = {"det": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)), "rec": ((0.5,) * 3, (0.5,) * 3)}


@cache
def network(task: Literal["det", "rec"]) -> Any:
    return one_core_session(Path(str(files("rapidocr") / "models" / f"PP-OCRv6_{task}_small.onnx")))


def run(task: Literal["det", "rec"], pixels: np.ndarray) -> np.ndarray:
    """On one RGB picture."""
    mean, std = np.float32(_SCALING[task])[..., None, None]
    planes = (cv2.dnn.blobFromImage(pixels, 1 / 255, swapRB=True) - mean) / std
    return network(task).run(None, {"x": planes})[0][0]
