"""DDIM's arithmetic (Song et al. 2021, Eq. 12), in either direction and for any prediction target."""

from dataclasses import dataclass
from math import sqrt

from torch import Tensor

PREDICTIONS = ("epsilon", "v_prediction")
CLEAN = -1  # the timestep of a latent with no noise added


@dataclass(frozen=True)
class NoiseSchedule:
    signal: tuple[float, ...]  # ᾱ at each training timestep, then at CLEAN
    prediction: str
    offset: int = 0

    def leading(self, steps: int) -> list[int]:
        """Stable Diffusion's own timesteps, noisiest first, ending in CLEAN. Length `steps + 1`."""
        stride = (len(self.signal) - 1) // steps
        return [i * stride + self.offset for i in reversed(range(steps))] + [CLEAN]

    def even(self, steps: int, top: float) -> list[int]:
        """Equal strides from the share `top` of the noise down to CLEAN. Length `steps + 1`.

        `leading` spends its last step between timesteps 1 and 0, which a short run cannot afford.
        """
        last = len(self.signal) - 2
        return [round(top * last * i / steps) for i in range(steps, 0, -1)] + [CLEAN]

    def noised(self, clean: Tensor, noise: Tensor, timestep: int) -> Tensor:
        return sqrt(self.signal[timestep]) * clean + sqrt(1 - self.signal[timestep]) * noise

    def split(self, latents: Tensor, output: Tensor, timestep: int) -> tuple[Tensor, Tensor]:
        """The clean latents and the noise that the UNet's output implies. All shapes are (N, C, H, W)."""
        signal = sqrt(self.signal[timestep])
        noise = sqrt(1 - self.signal[timestep])
        if self.prediction == "v_prediction":
            return signal * latents - noise * output, signal * output + noise * latents
        return (latents - noise * output) / signal, output

    def step(self, latents: Tensor, output: Tensor, now: int, then: int) -> Tensor:
        """The deterministic step from timestep `now` to `then`, which may be the noisier one."""
        return self.noised(*self.split(latents, output, now), then)

    def step_back(self, latents: Tensor, output: Tensor, now: int, then: int) -> Tensor:
        """Undo the step from `now` to `then`, given the output for the cleaner latents under timestep `now`."""
        noise = self.split(latents, output, now)[1]
        clean = (latents - sqrt(1 - self.signal[then]) * noise) / sqrt(self.signal[then])
        return self.noised(clean, noise, now)

    def random_step(self, latents: Tensor, output: Tensor, now: int, then: int, fresh: Tensor) -> Tensor:
        """The denoising step with η = 1, where `fresh` is standard normal noise."""
        clean, noise = self.split(latents, output, now)
        before, after = self.signal[now], self.signal[then]
        variance = (1 - after) / (1 - before) * (1 - before / after)
        return sqrt(after) * clean + sqrt(max(0.0, 1 - after - variance)) * noise + sqrt(variance) * fresh
