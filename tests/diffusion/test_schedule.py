import pytest
import torch
from diffusers import DDIMScheduler

from faceaudit.diffusion.schedule import CLEAN, NoiseSchedule


@pytest.fixture(params=["epsilon", "v_prediction"])
def pair(request):
    theirs = DDIMScheduler(
        beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear", clip_sample=False,
        set_alpha_to_one=False, steps_offset=1, prediction_type=request.param,
    )  # fmt: skip
    theirs.set_timesteps(50)
    return NoiseSchedule(
        (*theirs.alphas_cumprod.tolist(), float(theirs.final_alpha_cumprod)), request.param, 1
    ), theirs


def tensors(count):
    return torch.randn(count, 2, 4, 3, 3, generator=torch.Generator().manual_seed(0))


def test_steps_are_those_of_diffusers(pair):
    ours, theirs = pair
    latents, output, fresh = tensors(3)
    assert ours.leading(50) == [*theirs.timesteps.tolist(), CLEAN]
    for now, then in ((981, 961), (501, 481), (1, CLEAN)):
        expected = theirs.step(output, now, latents).prev_sample
        assert torch.allclose(ours.step(latents, output, now, then), expected, atol=1e-4)
        expected = theirs.step(output, now, latents, eta=1, variance_noise=fresh).prev_sample
        assert torch.allclose(ours.random_step(latents, output, now, then, fresh), expected, atol=1e-4)


def test_a_step_back_adds_the_noise_that_the_output_implies(pair):
    ours, _ = pair
    latents, output = tensors(2)
    noise = ours.split(latents, output, 600)[1]
    undone = NoiseSchedule(ours.signal, "epsilon").step(
        ours.step_back(latents, output, 600, 500), noise, 600, 500
    )
    assert torch.allclose(undone, latents, atol=1e-5)


def test_even_steps_waste_none(pair):
    assert pair[0].even(3, top=0.9) == [899, 599, 300, CLEAN]
