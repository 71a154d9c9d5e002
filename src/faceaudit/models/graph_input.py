"""The input that an ONNX graph or a served model declares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faceaudit.models.model import Preprocessing


@dataclass(frozen=True)
class GraphInput:
    name: str
    dtype: type
    batch: int | None
    size: tuple[int | None, ...]
    channels_last: bool
    grey: bool

    @classmethod
    def of(cls, name: str, dtype: type, shape: Sequence[object]) -> Self:
        """`shape` has four sides. Anything but a positive number is a free one."""
        sides = [side if isinstance(side, int) and side > 0 else None for side in shape]
        last = sides[3] in (1, 3) and sides[1] not in (1, 3)
        return cls(
            name,
            dtype,
            sides[0],
            tuple(sides[1:3] if last else sides[2:]),
            last,
            sides[3 if last else 1] == 1,
        )

    @property
    def known(self) -> dict[str, Any]:
        """The fields of `Preprocessing` that it settles."""
        known: dict[str, Any] = {"size": self.size} if all(self.size) else {}
        return known | ({"mean": (0.0,) * 3, "std": (1 / 255,) * 3} if self.dtype is np.uint8 else {})

    def tensor(self, pixels: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        """From uint8 RGB of shape (N, H, W, 3)."""
        ordered = pixels[..., ::-1] if preprocessing.bgr else pixels
        mean, std = (np.array(triple, np.float32) * 255 for triple in (preprocessing.mean, preprocessing.std))
        inputs = (ordered - mean) / std
        if self.grey:
            inputs = inputs @ np.array([[0.299], [0.587], [0.114]], np.float32)
        if self.dtype is np.uint8:
            # Scaled pixels would wrap around, or round to nothing.
            if mean.any() or not np.allclose(std, 1, atol=0.01):
                raise ValueError("it takes whole pixels from 0 to 255")
            inputs = np.rint(inputs).clip(0, 255)
        return np.ascontiguousarray(
            inputs if self.channels_last else inputs.transpose(0, 3, 1, 2), self.dtype
        )
