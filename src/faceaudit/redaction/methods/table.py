"""The methods by name, and how `NAME[:SIZE]` is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from faceaudit.errors import InputError
from faceaudit.redaction.methods import filters, generative, k_same, k_same_net
from faceaudit.redaction.methods.redactor import Redactor, RedactPatch
from faceaudit.regions.frames import Frame
from faceaudit.regions.kinds import REGION_KINDS
from faceaudit.regions.region import FACE


@dataclass(frozen=True)
class MethodKind:
    prepare: Callable[[Sequence[Frame], int | None, Redactor, int], RedactPatch]  # with a size and a seed
    size: str | None = None  # what the number after the colon is
    least: int = 1
    # With none, it puts another face there, and must see all the pictures.
    filter: filters.Filter | None = None
    # In video it is applied to each frame or once for the whole track, or the track is filled, or gets one invented
    # face throughout. None refuses video.
    on_track: Literal["each frame", "once", "fill", "one face"] | None = None
    averages: bool = False  # its size is a number of people, whose faces it mixes
    draws: bool = False  # it needs a diffusion model
    # The sizes of a sweep, given the usual width of a redacted region and the number of people.
    ladder: Callable[[float, int], list[int]] = lambda width, people: []

    @property
    def replaces(self) -> bool:
        return self.filter is None


def _filtering(change: filters.Filter, **fields: Any) -> MethodKind:
    def prepare(frames: Sequence[Frame], size: int | None, redactor: Redactor, seed: int) -> RedactPatch:
        return lambda frame, face, patch: change(patch, size, frame.scale)

    return MethodKind(prepare, filter=change, **fields)


def _kernels(width: float, people: int) -> list[int]:
    return [max(3, round(width * share) | 1) for share in (1 / 8, 1 / 4, 1 / 2, 1, 2)]


def _blocks(width: float, people: int) -> list[int]:
    return [max(2, int(width / across)) for across in (16, 8, 4, 2, 1)]


def _groups(width: float, people: int) -> list[int]:
    return [k for k in (2, 5, 10, 20) if k <= people]


KINDS = {
    "blur": _filtering(filters.blur, size="KERNEL", on_track="each frame", ladder=_kernels),
    # A mosaic that followed its face would show a new grid in each frame, and those add up to the face.
    "pixelate": _filtering(filters.pixelate, size="BLOCK", on_track="once", ladder=_blocks),
    "black-box": _filtering(filters.black_box, on_track="fill"),
    "k-same": MethodKind(k_same.prepare, "K", 2, averages=True, ladder=_groups),
    "k-same-eigen": MethodKind(partial(k_same.prepare, eigen=True), "K", 2, averages=True, ladder=_groups),
    "k-same-net": MethodKind(
        k_same_net.prepare, "K", 2, on_track="one face", averages=True, draws=True, ladder=_groups
    ),
    "generative": MethodKind(generative.prepare, on_track="one face", draws=True),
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

    def on(self, kind: str) -> Method:
        """What covers regions of this kind in its place. Only a face can be replaced."""
        suited = REGION_KINDS[kind].methods
        suits = (suited is None or self.name in suited) and (kind == FACE or not self.kind.replaces)
        return self if suits else Method.parse("black-box")

    def turn_of(self, kind: str) -> int:
        """Solid fills come first, so that no filter smears what they hide over its surroundings. Faces end on top."""
        return 2 if kind == FACE else int(self.on(kind).kind.on_track != "fill")

    def filtered(self, patch: np.ndarray, scale: float = 1.0) -> np.ndarray:
        assert self.kind.filter
        return self.kind.filter(patch, self.size, scale)

    def prepare(self, frames: Sequence[Frame], redactor: Redactor, seed: int) -> RedactPatch:
        return self.kind.prepare(frames, self.size, redactor, seed)

    def sweep(self, width: float, people: int) -> list[Method]:
        sizes = dict.fromkeys(self.kind.ladder(width, people))
        return [Method.parse(f"{self.name}:{size}") for size in sizes]
