"""What the user says about a model. None leaves a field to the model's metadata."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from faceaudit.errors import InputError
from faceaudit.options import PathLike, option

# A file, a folder, a hub id, an `nn.Module`, or any callable on float32 tensors of shape (N, 3, H, W).
type ModelSource = PathLike | Callable[..., Any]
# As the options spell them ("96x112", "0.485,0.456,0.406"), or as numbers. A pair of sides is (height, width).
type Size = int | tuple[int, int] | str | None
type Scale = float | Sequence[float] | str | None

_option = partial(option, panel="Describing the model")


@dataclass(frozen=True)
class InputOptions:
    size: Size = _option("PX", "Input side in pixels, or WIDTHxHEIGHT.", typed_as=str)
    mean: Scale = _option("X", "One number or three, for pixels from 0 to 1.", typed_as=str)
    std: Scale = _option("X", "One number or three, like --mean.", typed_as=str)
    align: str = _option(
        "auto|none|arcface|box", "arcface warps each face onto that template; box crops it.", "auto"
    )

    def stated(self) -> dict[str, Any]:
        """The fields of `Preprocessing` that were given, checked."""
        if self.align not in ("auto", "none", "arcface", "box"):
            raise InputError(f"--align is `auto`, `none`, `arcface` or `box`, not `{self.align}`.")
        fields: dict[str, Any] = {} if self.align == "auto" else {"align": self.align}
        if self.size is not None:
            sides = _numbers(self.size, "[xX×]")[:: -1 if isinstance(self.size, str) else 1]
            if len(sides) not in (1, 2) or not all(1 <= x <= 4096 and x.is_integer() for x in sides):
                raise InputError(
                    f"--size is from 1 to 4096 pixels, written as 224 or as 96x112, not `{self.size}`."
                )
            fields["size"] = int(sides[0]), int(sides[-1])
        for name, given in (("mean", self.mean), ("std", self.std)):
            if given is not None:
                numbers = _numbers(given, ",")
                if len(numbers) not in (1, 3) or not all(abs(x) <= 4 for x in numbers):
                    raise InputError(
                        f"--{name} takes one number or three with commas, for pixels that run from 0 to "
                        f"1, not {given}. Divide 0–255 figures by 255."
                    )
                fields[name] = tuple(numbers * (3 // len(numbers)))
        if min(fields.get("std", [1])) <= 0:
            raise InputError(f"--std must be above 0, not {self.std}.")
        return fields


@dataclass(frozen=True)
class ModelOptions(InputOptions):
    bgr: bool | None = _option(None, "The model's channel order.", flag="--bgr/--rgb")
    arch: str | None = _option("NAME", "A torchvision or timm name, or file.py:factory.")
    trust_model: bool = _option(None, "Allow model files that can run code.", False)

    def stated(self) -> dict[str, Any]:
        return super().stated() | ({} if self.bgr is None else {"bgr": self.bgr})


def _numbers(given: Any, separator: str) -> list[float]:
    """Empty if any part is not a number."""
    import numpy as np  # `--help` reads this module

    parts = re.split(separator, given) if isinstance(given, str) else np.ravel(given)
    try:
        return [float(part) for part in parts]
    except ValueError:
        return []
