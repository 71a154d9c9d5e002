"""Batches that shrink until they fit the device."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from faceaudit.engine.progress import note
from faceaudit.errors import InputError

Item = TypeVar("Item")
Product = TypeVar("Product")


class Batches:
    """Remembers the size that fitted, so that a long run meets the limit once."""

    def __init__(self, size: int) -> None:
        self.size = size

    def map(
        self, work: Callable[[Sequence[Item]], Sequence[Product]], items: Sequence[Item]
    ) -> list[Product]:
        """One product per item. `work` must have no effect other than its result."""
        products: list[Product] = []
        while batch := items[len(products) :][: self.size]:
            try:
                products += work(batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise InputError(
                        "The device has too little free memory for even one picture. "
                        "Free some, or choose another with --device."
                    ) from error
                self.size = len(batch) // 2
                note(f"Out of memory; going on in batches of {self.size}.")
        return products
