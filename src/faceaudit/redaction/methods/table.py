"""The methods by name, and how `NAME[:SIZE]` is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from faceaudit.errors import InputError
from faceaudit.redaction.methods import filters, generative, k_same
from faceaudit.redaction.methods.redactor import Redactor, RedactPatch
from faceaudit.regions.frames import Frame


@dataclass(frozen=True)
class MethodKind:
    prepare: Callable[[Sequence[Frame], int | None, Redactor, int], RedactPatch]  # with a size and a seed
    size: str | None = None  # what the number after the colon is
    least: int = 1
    replaces: bool = False  # it puts another face there, and must see all the pictures before it redacts any
    averages: bool = False  # its size is a number of people, whose faces it mixes
    draws: bool = False  # it needs a diffusion model
    # The sizes of a sweep, given the usual width of a redacted region and the number of people.
    ladder: Callable[[float, int], list[int]] = lambda width, people: []


def _each(change: Callable[[np.ndarray, int | None, float], np.ndarray]) -> Callable[..., RedactPatch]:
    return lambda frames, size, redactor, seed: lambda frame, face, patch: change(patch, size, frame.scale)


def _kernels(width: float, people: int) -> list[int]:
    return [max(3, round(width * share) | 1) for share in (1 / 8, 1 / 4, 1 / 2, 1, 2)]


def _blocks(width: float, people: int) -> list[int]:
    return [max(2, int(width / across)) for across in (16, 8, 4, 2, 1)]


def _groups(width: float, people: int) -> list[int]:
    return [k for k in (2, 5, 10, 20) if k <= people]


KINDS = {
    "blur": MethodKind(_each(filters.blur), "KERNEL", ladder=_kernels),
    "pixelate": MethodKind(_each(filters.pixelate), "BLOCK", ladder=_blocks),
    "black-box": MethodKind(_each(filters.black_box)),
    "k-same": MethodKind(k_same.prepare, "K", 2, True, averages=True, ladder=_groups),
    "k-same-eigen": MethodKind(
        partial(k_same.prepare, eigen=True), "K", 2, True, averages=True, ladder=_groups
    ),
    "generative": MethodKind(generative.prepare, replaces=True, draws=True),
}
# What is compared when no method is named: all that need no model.
COMPARED = [name for name, kind in KINDS.items() if not kind.draws]


@dataclass(frozen=True)
class Method:
    text: str  # as it was typed
    name: str
    size: int | None

    @classmethod
    def parse(cls, text: str) -> Method:
        name, colon, size = text.strip().partition(":")
        name = name.lower().replace("_", "-")
        if name not in KINDS:
            known = ", ".join(f"{key}[:{kind.size}]" if kind.size else key for key, kind in KINDS.items())
            raise InputError(f"There is no method `{text}`. Choose from {known}.")
        kind = KINDS[name]
        if colon and not kind.size:
            raise InputError(f"{name} takes no size. Write --method {name}.")
        if colon and not (size.isdecimal() and len(size) < 7 and int(size) >= kind.least):
            raise InputError(
                f"In `{text}`, {kind.size} must be a whole number from {kind.least} up. Give one, or write "
                f"--method {name} for the default."
            )
        return cls(text.strip(), name, int(size) if colon else None)

    @property
    def kind(self) -> MethodKind:
        return KINDS[self.name]

    def prepare(self, frames: Sequence[Frame], redactor: Redactor, seed: int) -> RedactPatch:
        return self.kind.prepare(frames, self.size, redactor, seed)

    def sweep(self, width: float, people: int) -> list[Method]:
        return [
            Method.parse(f"{self.name}:{size}") for size in dict.fromkeys(self.kind.ladder(width, people))
        ]
