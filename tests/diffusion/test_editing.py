import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from faceaudit.diffusion import inversion
from faceaudit.diffusion.attention import install, shared_tokens
from faceaudit.diffusion.editing import Edit, edit_prompt, sample
from faceaudit.diffusion.model import PERSON
from faceaudit.errors import InputError

PHRASE = "wearing eyeglasses"


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def photos(model, count):
    return model.encode(
        np.random.default_rng(0).integers(0, 256, (count, model.side, model.side, 3), np.uint8)
    )


def close(one, other, share=1e-3):
    return float((one - other).norm() / other.norm()) < share


def test_shared_tokens_skip_the_new_words_and_follow_the_end_of_text():
    shared = shared_tokens([9, 1, 2, 8], [9, 1, 2, 5, 6, 8], length=8)
    assert shared.nonzero().tolist() == [[0, 0], [1, 1], [2, 2], [3, 5], [6, 6], [7, 7]]


class ExplicitMaps:
    """Prompt-to-Prompt as it is published, on rows (negative source, negative edit, source, edit)."""

    def __init__(self, model):
        self.source, self.edit = (len(model.tokenize(edit_prompt(PERSON, phrase))) for phrase in ("", PHRASE))
        self.small, self.holding = (model.latent_side // 2) ** 2, False

    def __call__(self, attn, hidden_states, encoder_hidden_states=None, attention_mask=None, control=None):
        context = hidden_states if encoder_hidden_states is None else encoder_hidden_states
        query, key, value = map(
            attn.head_to_batch_dim, (attn.to_q(hidden_states), attn.to_k(context), attn.to_v(context))
        )
        maps = attn.get_attention_scores(query, key).unflatten(0, (4, -1))
        if encoder_hidden_states is not None:
            maps[3, ..., : self.source - 1] = maps[2, ..., : self.source - 1]
            maps[3, ..., self.edit - 1] = maps[2, ..., self.source - 1]
            maps[3, ..., self.edit :] = maps[2, ..., self.edit :]
        elif self.holding and query.shape[1] <= self.small:
            maps[3] = maps[2]
        return attn.to_out[0](attn.batch_to_head_dim(maps.flatten(0, 1) @ value))


@pytest.mark.parametrize("invert", [inversion.guided, inversion.null_text])
def test_an_edit_equals_sampling_beside_the_source_with_explicit_maps(model, invert):
    inverted = invert(model, photos(model, 1), PERSON, 4, held=0.5)
    reference, maps = copy.deepcopy(model), ExplicitMaps(model)
    reference.unet.set_attn_processor(maps)
    latents, text = inverted.start.repeat(2, 1, 1, 1), model.embed([PERSON, edit_prompt(PERSON, PHRASE)])
    for index, step in enumerate(inverted.steps):
        maps.holding = index < 2
        rows = torch.cat([step.negative, step.negative, text])
        negative, positive = reference.predict(latents.repeat(2, 1, 1, 1), step.now, rows).chunk(2)
        output = negative + (7.5 if step.guided else 1) * (positive - negative)
        latents = model.schedule.step(latents, output, step.now, step.then) + (
            0 if step.error is None else step.error
        )
    source, edited, loose = sample(
        model, inverted, [Edit(0, "", 0.5), Edit(0, PHRASE, 0.5), Edit(0, PHRASE, 0)]
    )
    # Measured against the edit's own effect, which is small with random weights.
    assert close(edited - source, latents[1] - latents[0], 2e-3)
    assert not close(loose - source, latents[1] - latents[0], 2e-3)


def test_an_empty_guided_edit_returns_the_photo_and_the_source_runs_once_a_step(model):
    latents, rows = photos(model, 2), []
    with model.unet.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0]))):
        inverted = inversion.guided(model, latents, PERSON, 10, held=0.4)
        assert sum(rows) == 2 * 11
        assert close(sample(model, inverted, [Edit(1, "", 0.4), Edit(0, "", 0)]), latents.flip(0), 1e-2)
        assert sum(rows) == 2 * 11 + 2 * 14


def test_null_text_fits_each_photo_by_itself_and_better_than_the_empty_prompt(model):
    latents = photos(model, 2)
    both, alone = (inversion.null_text(model, part, PERSON, 2, held=0.5) for part in (latents, latents[1:]))
    assert close(
        sample(model, both, [Edit(1, PHRASE, 0.5)]), sample(model, alone, [Edit(0, PHRASE, 0.5)]), 1e-2
    )
    empty = model.embed([""])
    unfitted = replace(
        alone,
        first_negative=model.predict(alone.start, alone.steps[0].now, empty),
        steps=[replace(step, negative=empty) for step in alone.steps],
    )
    fitted, plain = (
        (sample(model, one, [Edit(0, "", 0.5)]) - latents[1:]).norm() for one in (alone, unfitted)
    )
    assert fitted < plain


def test_half_precision_follows_float32(model):
    half = replace(model, unet=copy.deepcopy(model.unet).half(), vae=copy.deepcopy(model.vae).half())
    exact, rough = (
        one.decode(sample(one, inversion.guided(one, photos(one, 1), PERSON, 3, 0.4), [Edit(0, PHRASE, 0.4)]))
        for one in (model, half)
    )
    assert exact.shape == (1, model.side, model.side, 3)
    assert np.abs(exact.astype(int) - rough).mean() < 3


def test_a_unet_that_takes_no_processor_is_refused(model):
    unet = copy.deepcopy(model.unet)
    unet.set_default_attn_processor = unet.set_attn_processor = lambda *_: None
    for module in unet.modules():
        if hasattr(module, "processor"):
            module.processor = object()
    with pytest.raises(InputError, match="0 self-attention"):
        install(unet)


def test_a_long_prompt_is_refused_not_cut(model):
    with pytest.raises(InputError, match=f"reads {model.tokens}"):
        model.embed(["x" * 100])
