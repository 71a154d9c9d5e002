"""Photos in, filtered tuples out (the paper's Eq. 3 and 4), with no files involved."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch

from faceaudit.attack_sets.definitions import Attribute
from faceaudit.attack_sets.edit_recipe import EditRecipe
from faceaudit.attack_sets.filter_models import Filter, passes
from faceaudit.diffusion import inversion
from faceaudit.diffusion.editing import Edit, edit_prompt, sample
from faceaudit.diffusion.model import PERSON, Diffusion
from faceaudit.engine.batches import Batches
from faceaudit.errors import InputError


@dataclass
class Draft:
    """The latest attempt at one value of one photo."""

    photo: int
    attribute: int
    value: str
    pixels: np.ndarray = field(init=False)
    score: float | None = None
    attempts: int = 0
    passed: bool = False


class Editor:
    def __init__(
        self,
        model: Diffusion,
        recipe: EditRecipe,
        attributes: Sequence[Attribute],
        filters: Sequence[Filter] | None,
        threshold: float,
        batch_size: int | None = None,
    ) -> None:
        if not model.plain:
            raise InputError(
                "That is an inpainting or depth model. Give --diffusion-model a text-to-image one."
            )
        self.model = model
        self._recipe = recipe
        self._attributes = attributes
        self._filters, self._threshold = filters, threshold
        self._attempts = [recipe.attempts(attribute.name) for attribute in attributes]
        for attribute in attributes:
            model.embed([edit_prompt(PERSON, phrase) for phrase in attribute.phrases.values()])
        # A CPU or a Mac gains nothing from large batches, and null-text keeps gigabytes of attention for each photo.
        usual = 2 if model.device.type in ("cpu", "mps") else 8 if recipe.inversion == "guided" else 4
        self.photos = Batches(batch_size or usual)

    def edit(self, photos: Sequence[tuple[np.ndarray, Sequence[int]]]) -> list[list[Draft]]:
        """Each photo comes with the indices of the attributes to edit, and gets a draft for each of their values."""
        return self.photos.map(self._edit, photos)

    @torch.no_grad()
    def _edit(self, photos: Sequence[tuple[np.ndarray, Sequence[int]]]) -> list[list[Draft]]:
        drafts = [
            Draft(photo, index, value)
            for photo, (_, wanted) in enumerate(photos)
            for index in wanted
            for value in self._attributes[index].values
        ]
        invert = inversion.guided if self._recipe.inversion == "guided" else inversion.null_text
        held = max(attempts[0].self_attention for attempts in self._attempts)
        latents = self.model.encode(np.stack([pixels for pixels, _ in photos]))
        draw = partial(self._draw, invert(self.model, latents, PERSON, self._recipe.steps, held))
        pending, rows = drafts, 2 * len(photos)
        for _ in range(self._recipe.retries + 1):
            for start in range(0, len(pending), rows):
                draw(pending[start : start + rows])
            self._judge(pending)
            pending = [draft for draft in pending if not draft.passed]
        return [[draft for draft in drafts if draft.photo == photo] for photo in range(len(photos))]

    def _draw(self, inverted: inversion.Inversion, drafts: Sequence[Draft]) -> None:
        edits = []
        for draft in drafts:
            phrase = self._attributes[draft.attribute].phrases[draft.value]
            edits.append(Edit(draft.photo, phrase, *self._attempts[draft.attribute][draft.attempts]))
        for draft, pixels in zip(drafts, self.model.decode(sample(self.model, inverted, edits)), strict=True):
            draft.pixels, draft.attempts, draft.passed = pixels, draft.attempts + 1, self._filters is None

    def _judge(self, drafts: Sequence[Draft]) -> None:
        for index, judge in enumerate(self._filters or []):
            if own := [draft for draft in drafts if draft.attribute == index]:
                intended = np.array([judge.attribute.values.index(draft.value) for draft in own])
                probabilities = judge.probabilities([draft.pixels for draft in own])
                verdicts = passes(probabilities, intended, self._threshold)
                for draft, row, value, passed in zip(own, probabilities, intended, verdicts, strict=True):
                    draft.score = round(float(row[value]), 4)
                    draft.passed = bool(passed)
