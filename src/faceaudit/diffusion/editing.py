"""Sampling edit prompts from an inversion, under Prompt-to-Prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from faceaudit.diffusion.attention import Replay, shared_tokens
from faceaudit.diffusion.inversion import GUIDANCE, Inversion, held_steps
from faceaudit.diffusion.model import Diffusion


@dataclass(frozen=True)
class Edit:
    photo: int  # its row in the inversion
    phrase: str  # appended to the source prompt; an empty one gives the photo back
    held: float  # the share of the steps that keep the source's self-attention
    guidance: float = GUIDANCE


def edit_prompt(source: str, phrase: str) -> str:
    return f"{source}, {phrase}" if phrase else source


def sample(model: Diffusion, inversion: Inversion, edits: Sequence[Edit]) -> Tensor:
    """The edited latents, shape (edits, C, h, w). The sources are not run again."""
    prompts = [edit_prompt(inversion.prompt, edit.phrase) for edit in edits]
    text = model.embed(prompts)
    source = model.tokenize(inversion.prompt)
    shared = torch.stack([shared_tokens(source, model.tokenize(prompt), model.tokens) for prompt in prompts])
    shared = shared.to(model.device, model.dtype)
    photo = torch.tensor([edit.photo for edit in edits], device=model.device)
    guidance = torch.tensor([float(edit.guidance) for edit in edits], device=model.device).view(-1, 1, 1, 1)
    until = torch.tensor([held_steps(edit.held, len(inversion.steps)) for edit in edits])
    held = [(until > index).nonzero()[:, 0].to(model.device) for index in range(len(inversion.steps))]

    latents = inversion.start[photo]
    for index, step in enumerate(inversion.steps):
        replay = Replay(step.recording, photo, shared, held[index])
        if index == 0:  # every edit still stands where its source does
            positive = model.predict(latents, step.now, text, replay)
            output = inversion.first_negative[photo].lerp(positive, guidance)
        elif step.guided:
            both = torch.cat([step.negative[photo], text])
            negative, positive = model.predict(latents.repeat(2, 1, 1, 1), step.now, both, replay).chunk(2)
            output = negative.lerp(positive, guidance)
        else:
            output = model.predict(latents, step.now, text, replay)
        latents = model.schedule.step(latents, output, step.now, step.then)
        if step.error is not None:
            latents += step.error[photo]
    return latents
