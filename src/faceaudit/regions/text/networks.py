"""The PP-OCR networks that come with RapidOCR."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from faceaudit.regions.sessions import one_core_session


@cache
def network(task: Literal["det", "rec"]) -> Any:
    return one_core_session(Path(str(files("rapidocr") / "models" / f"PP-OCRv6_{task}_small.onnx")))


def run(task: Literal["det", "rec"], pixels: np.ndarray) -> np.ndarray:
    """On one RGB picture."""
    planes = cv2.dnn.blobFromImage(pixels, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
    return network(task).run(None, {"x": planes})[0][0]
