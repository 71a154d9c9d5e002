"""How photos are edited: the inversion, and the ever stronger attempts at each value."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from faceaudit.errors import InputError
from faceaudit.options import PathLike, option

_STEPS = {"guided": 10, "null-text": 50}
_GUIDANCE, _HELD, _RETRIES = 7.5, 0.4, 3
_PAPER_HELD = {"hair_color": 0.6, "racial_appearance": 0.6}  # its section A.4


class EditStrength(NamedTuple):
    self_attention: float  # the share of the steps that keep the photo's self-attention
    guidance: float


@dataclass(frozen=True)
class EditRecipe:
    inversion: str
    steps: int
    guidance: float
    self_attention: float | None
    retries: int

    def attempts(self, attribute: str) -> list[EditStrength]:
        """The gentlest edit that passes is the best, since a tuple should differ in nothing else."""
        held = self.self_attention
        if held is None:
            held = _PAPER_HELD.get(attribute, _HELD) if self.inversion == "null-text" else _HELD
        # The photo's layout is let go first. More guidance comes later, because it also changes the person.
        return [
            EditStrength(held / 2**n, self.guidance * max(1, (n + 1) / 2)) for n in range(self.retries + 1)
        ]


_option = partial(option, panel="Editing")


@dataclass(frozen=True)
class EditOptions:
    diffusion_model: PathLike | None = _option(
        "ID|DIR", "Stable Diffusion 1.x or 2.x; 1.5 if not given.", typed_as=str
    )
    inversion: str | None = _option(
        "guided|null-text", "guided is fast and the default; null-text is the paper's."
    )
    preset: str | None = _option("paper", "The paper's whole recipe, with no retries.")
    steps: int | None = _option("N", "Denoising steps: 10 for guided, 50 for null-text.")
    guidance: float | None = _option("X", "How hard a phrase pulls; 7.5 if not given.")
    self_attention: float | None = _option(
        "SHARE", "The steps that keep the photo's layout; 0.4 if not given."
    )
    retries: int | None = _option("N", "Stronger edits of a rejected value; 3 if not given.")

    def recipe(self) -> EditRecipe:
        inversion = self.inversion or ("null-text" if self.preset else "guided")
        ranges = (
            ("--steps", self.steps, 2, 200),
            ("--guidance", self.guidance, 1, 30),
            ("--self-attention", self.self_attention, 0, 1),
            ("--retries", self.retries, 0, 5),
        )
        if self.preset not in (None, "paper"):
            raise InputError(f"The only --preset is `paper`, not `{self.preset}`.")
        if self.preset and (inversion != "null-text" or any(given is not None for _, given, _, _ in ranges)):
            raise InputError(
                "--preset paper fixes the whole recipe. To change a part, use --inversion null-text."
            )
        if inversion not in _STEPS:
            raise InputError(f"--inversion is `guided` or `null-text`, not `{inversion}`.")
        for name, given, low, high in ranges:
            if given is not None and not low <= given <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {given}.")
        retries = 0 if self.preset else _RETRIES if self.retries is None else self.retries
        steps = self.steps or _STEPS[inversion]
        return EditRecipe(inversion, steps, self.guidance or _GUIDANCE, self.self_attention, retries)
