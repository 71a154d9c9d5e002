"""Two ways to find the noise from which a diffusion model would draw a given photo."""

from dataclasses import dataclass

import torch
from torch import Tensor

from faceaudit.diffusion.attention import Recording
from faceaudit.diffusion.model import Diffusion

GUIDANCE = 7.5
_TOP = 0.9  # of the noise, as far as Stable Diffusion's own ten steps go
_GUIDED_SHARE = 0.5  # the noisy half of the steps decides what is drawn; the rest adds detail


@dataclass(frozen=True)
class Step:
    """What every edit of N photos needs from the sources at one denoising step."""

    now: int
    then: int
    recording: Recording
    negative: Tensor  # (N, tokens, width): the text that guidance pushes away from
    error: Tensor | None = None  # (N, C, h, w): the source's path minus its sample
    guided: bool = True  # without guidance, a step takes one pass per edit instead of two


@dataclass(frozen=True)
class Inversion:
    prompt: str
    start: Tensor  # (N, C, h, w)
    first_negative: Tensor  # the UNet's output for `start` under the first negative text
    steps: list[Step]


def guided(model: Diffusion, latents: Tensor, prompt: str, steps: int, held: float) -> Inversion:
    """Negative-prompt inversion (Miyake et al. 2023) with the correction of direct inversion (Ju et al. 2024).

    The UNet is asked at each point of the path under that point's own timestep, so one pass both leads to the
    next point and is the source's pass that sampling needs. `held` is the largest share of the steps for
    which an edit may keep the source's self-attention.
    """
    times = model.schedule.even(steps, _TOP)
    text = model.embed([prompt] * len(latents))
    output = model.predict(latents, times[-2], text)
    noisier = model.schedule.step_back(latents, output, times[-2], times[-1])
    path: list[Step] = []
    for index in reversed(range(steps)):
        now, then = times[index], times[index + 1]
        recording = _recording(model, index, steps, held)
        output = model.predict(noisier, now, text, recording)
        error = latents - model.schedule.step(noisier, output, now, then)
        path.insert(0, Step(now, then, recording, text, error, guided=index < _GUIDED_SHARE * steps))
        latents = noisier
        noisier = model.schedule.step(noisier, output, now, times[max(0, index - 1)])
    return Inversion(prompt, latents, output, path)


def null_text(
    model: Diffusion, latents: Tensor, prompt: str, steps: int, held: float, early_stop: bool = True
) -> Inversion:
    """Null-text inversion (Mokady et al. 2023) with its published settings, each photo optimised by itself."""
    times = model.schedule.leading(steps)
    text = model.embed([prompt] * len(latents))
    targets = []
    for now, then in zip(times[-2::-1], times[:0:-1], strict=True):
        targets.append(latents)
        latents = model.schedule.step_back(latents, model.predict(latents, now, text), now, then)
    start, negative = latents, model.embed([""] * len(latents))
    path, negative_outputs = [], []
    for index, target in enumerate(reversed(targets)):
        now, then = times[index], times[index + 1]
        recording = _recording(model, index, steps, held)
        positive = model.predict(latents, now, text, recording)

        nulls = [row.clone().requires_grad_() for row in negative]
        optimiser = torch.optim.Adam(nulls, lr=0.01 * (1 - index / max(100, 2 * steps)))
        busy = list(range(len(nulls)))
        for _ in range(10):
            with torch.enable_grad():
                output = model.predict(latents[busy], now, torch.stack([nulls[i] for i in busy]))
                sample = model.schedule.step(latents[busy], output.lerp(positive[busy], GUIDANCE), now, then)
                losses = (sample - target[busy]).square().mean((1, 2, 3))
                optimiser.zero_grad()
                losses.sum().backward()
            optimiser.step()
            enough = 1e-5 + index * 2e-5 if early_stop else 0
            if not (busy := [i for i, loss in zip(busy, losses.tolist(), strict=True) if loss >= enough]):
                break

        negative = torch.stack(nulls).detach()
        negative_outputs.append(model.predict(latents, now, negative))
        latents = model.schedule.step(latents, negative_outputs[-1].lerp(positive, GUIDANCE), now, then)
        path.append(Step(now, then, recording, negative))
    return Inversion(prompt, start, negative_outputs[0], path)


def held_steps(share: float, steps: int) -> int:
    return round(share * steps)


def _recording(model: Diffusion, index: int, steps: int, held: float) -> Recording:
    return Recording(self_tokens=(model.latent_side // 2) ** 2 if index < held_steps(held, steps) else 0)
