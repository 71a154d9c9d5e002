"""The input that an ONNX graph or a served model declares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faceaudit.models.model import Preprocessing

# By NumPy's name, which ONNX and the Open Inference Protocol each spell in a way of their own.
INPUT_TYPES = {
    name: np.dtype(name).type
    for name in ("float16", "float32", "float64", "uint8", "int8", "int16", "int32", "int64")
}


@dataclass(frozen=True)
class GraphInput:
    name: str
    dtype: type
    batch: int | None
    size: tuple[int | None, ...]
    channels_last: bool
    grey: bool
    # The scale and zero point with which a graph reads its integers.
    quantised: tuple[float, int] | None = None

    @classmethod
    def of(cls, name: str, dtype: type, shape: Sequence[object]) -> Self:
        """`shape` has four sides. Anything but a positive number is a free one."""
        sides = [side if isinstance(side, int) and side > 0 else None for side in shape]
        last = sides[3] in (1, 3) and sides[1] not in (1, 3)
        size, channels = (sides[1:3], sides[3]) if last else (sides[2:], sides[1])
        return cls(name, dtype, sides[0], tuple(size), channels_last=last, grey=channels == 1)

    @property
    def known(self) -> dict[str, Any]:
        """The fields of `Preprocessing` that it settles."""
        known: dict[str, Any] = {"size": self.size} if all(self.size) else {}
        return known | (self._whole_range if self.takes_whole_pixels else {})

    @property
    def usual(self) -> dict[str, Any]:
        """Those that it suggests: quantising spreads the pixels over about the whole range of the integers."""
        return self._whole_range if self.quantised else {}

    @property
    def takes_whole_pixels(self) -> bool:
        return bool(np.issubdtype(self.dtype, np.integer)) and not self.quantised

    @property
    def black(self) -> int:
        """The integer for a pixel of 0."""
        return -128 if self.dtype is np.int8 else 0

    @property
    def _whole_range(self) -> dict[str, Any]:
        scale, zero = self.quantised or (1, 0)
        return {"mean": ((zero - self.black) / 255,) * 3, "std": (1 / (255 * scale),) * 3}

    def tensor(self, pixels: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        """From uint8 RGB of shape (N, H, W, 3)."""
        ordered = pixels[..., ::-1] if preprocessing.bgr else pixels
        mean, std = (np.array(triple, np.float32) * 255 for triple in (preprocessing.mean, preprocessing.std))
        inputs = (ordered - mean) / std
        if self.grey:
            inputs = inputs @ np.array([[0.299], [0.587], [0.114]], np.float32)
        # Scaled pixels would wrap around, or round to nothing.
        if self.takes_whole_pixels and not (
            np.allclose(mean, -self.black, rtol=0.01) and np.allclose(std, 1, atol=0.01)
        ):
            raise ValueError(f"it takes whole pixels from {self.black} to {self.black + 255}")
        if np.issubdtype(self.dtype, np.integer):
            scale, zero = self.quantised or (1, 0)
            inputs = np.rint(inputs / scale + zero).clip(self.black, self.black + 255)
        return np.ascontiguousarray(
            inputs if self.channels_last else inputs.transpose(0, 3, 1, 2), self.dtype
        )
