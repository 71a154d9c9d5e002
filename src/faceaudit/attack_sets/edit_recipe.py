"""How photos are edited: the inversion, and the ever stronger attempts at each value."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from faceaudit.errors import InputError
from faceaudit.options import PathLike, option

_GUIDANCE, _HELD = 7.5, 0.4
_PAPER_HELD = {"hair_color": 0.6, "racial_appearance": 0.6}  # its section A.4


class EditStrength(NamedTuple):
    self_attention: float  # the share of the steps that keep the photo's self-attention
    guidance: float


@dataclass(frozen=True)
class EditRecipe:
    inversion: str
    steps: int
    retries: int

    def attempts(self, attribute: str) -> list[EditStrength]:
        """The gentlest edit that passes is the best, since a tuple should differ in nothing else."""
        held = _PAPER_HELD.get(attribute, _HELD) if self.inversion == "null-text" else _HELD
        # The photo's layout is let go first. More guidance comes later, because it also changes the person.
        return [EditStrength(held / 2**n, _GUIDANCE * max(1, (n + 1) / 2)) for n in range(self.retries + 1)]


_option = partial(option, panel="Editing")


@dataclass(frozen=True)
class EditOptions:
    diffusion_model: PathLike | None = _option(
        "ID|DIR", "Stable Diffusion 1.x or 2.x; 1.5 if not given.", typed_as=str
    )
    preset: str | None = _option("paper", "The paper's slower recipe: null-text inversion, and no retries.")
    steps: int | None = _option("N", "Denoising steps: 10 if not given, or 50 with --preset paper.")

    def recipe(self) -> EditRecipe:
        if self.preset not in (None, "paper"):
            raise InputError(f"The only --preset is `paper`, not `{self.preset}`.")
        if self.steps is not None and not 2 <= self.steps <= 200:
            raise InputError(f"--steps must be from 2 to 200, not {self.steps}.")
        if self.preset:
            return EditRecipe("null-text", self.steps or 50, retries=0)
        return EditRecipe("guided", self.steps or 10, retries=3)
