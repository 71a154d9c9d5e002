"""How photos are edited: the inversion, and the ever stronger attempts at each value."""

from dataclasses import dataclass
from typing import NamedTuple

from faceaudit.errors import InputError

_STEPS = {"guided": 10, "null-text": 50}
_GUIDANCE, _HELD, _RETRIES = 7.5, 0.4, 3
_PAPER_HELD = {"hair_color": 0.6, "racial_appearance": 0.6}  # its section A.4


class Attempt(NamedTuple):
    self_attention: float  # the share of the steps that keep the photo's self-attention
    guidance: float


@dataclass(frozen=True)
class EditRecipe:
    inversion: str
    steps: int
    guidance: float
    self_attention: float | None
    retries: int

    def attempts(self, attribute: str) -> list[Attempt]:
        """The gentlest edit that passes is the best, since a tuple should differ in nothing else."""
        held = self.self_attention
        if held is None:
            held = _PAPER_HELD.get(attribute, _HELD) if self.inversion == "null-text" else _HELD
        # The photo's layout is let go first. More guidance comes later, because it also changes the person.
        return [Attempt(held / 2**n, self.guidance * max(1, (n + 1) / 2)) for n in range(self.retries + 1)]


def make_recipe(
    preset: str | None = None,
    inversion: str | None = None,
    steps: int | None = None,
    guidance: float | None = None,
    self_attention: float | None = None,
    retries: int | None = None,
) -> EditRecipe:
    if preset not in (None, "paper"):
        raise InputError(f"The only --preset is `paper`, not `{preset}`.")
    if preset:
        if inversion not in (None, "null-text") or any(
            x is not None for x in (steps, guidance, self_attention, retries)
        ):
            raise InputError(
                "--preset paper fixes the whole recipe. To change a part, use --inversion null-text."
            )
        return EditRecipe("null-text", _STEPS["null-text"], _GUIDANCE, None, 0)
    inversion = inversion or "guided"
    if inversion not in _STEPS:
        raise InputError(f"--inversion is `guided` or `null-text`, not `{inversion}`.")
    for option, given, low, high in (
        ("--steps", steps, 2, 200),
        ("--guidance", guidance, 1, 30),
        ("--self-attention", self_attention, 0, 1),
        ("--retries", retries, 0, 5),
    ):
        if given is not None and not low <= given <= high:
            raise InputError(f"{option} must be from {low} to {high}, not {given}.")
    retries = _RETRIES if retries is None else retries
    return EditRecipe(inversion, steps or _STEPS[inversion], guidance or _GUIDANCE, self_attention, retries)
