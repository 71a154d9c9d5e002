"""Batches that shrink until they fit the device."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from faceaudit.errors import InputError
from faceaudit.execution.progress import note

_OUT_OF_MEMORY = re.compile(
    "memoryerror|out of memory|allocate memory|not enough memory|invalid buffer size|alloc_failed|bad.alloc",
    re.IGNORECASE,
)


class Batches:
    """Remembers the size that fitted, so that a long run meets the limit once."""

    def __init__(self, size: int) -> None:
        self.size = size

    def map[Product](
        self, work: Callable[[Any], Iterable[Product]], items: Sequence[Any] | np.ndarray
    ) -> list[Product]:
        """One product per item. `work` takes a slice of them, and must have no effect other than its result."""
        products: list[Product] = []
        while len(batch := items[len(products) : len(products) + self.size]):
            try:
                products.extend(work(batch))
            except Exception as error:
                if not out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise InputError(
                        "The device has too little free memory for even one picture. "
                        "Free some, or choose another with --device."
                    ) from error
                self.size = len(batch) // 2
                note(f"Out of memory; going on in batches of {self.size}.")
        return products


def out_of_memory(error: Exception) -> bool:
    """torch has an error class for this on GPUs only, and ONNX Runtime has none."""
    return bool(_OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"))
