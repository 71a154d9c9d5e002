import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from faceaudit.attack_sets import filter_models
from faceaudit.attack_sets.definitions import resolve
from faceaudit.attack_sets.filter_models import load_filters, passes
from faceaudit.attack_sets.filter_options import FilterOptions
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from tests.diffusion.tiny import tiny_text_config, tiny_tokenizer

CPU = Runtime("cpu", "float32")
FAIRFACE = "White,Black,Latino_Hispanic,East Asian,Southeast Asian,Indian,Middle Eastern"


def answers(attribute, outputs, values=None, span=None):
    options = FilterOptions(
        4, filter_model=lambda x: torch.tensor([outputs] * len(x)), filter_values=values, filter_outputs=span
    )
    (judge,) = load_filters(options, resolve(attribute), CPU)
    return judge.probabilities([np.zeros((4, 4, 3), np.uint8)])[0].tolist()


def logs(*odds):
    return np.log(odds).tolist()


def test_equation_4_needs_the_threshold_and_the_lead():
    probabilities = np.array([[0.6, 0.4], [0.59, 0.41], [0.3, 0.7]])
    assert passes(probabilities, np.array([0, 0, 0]), 0.6).tolist() == [True, False, False]
    assert passes(probabilities, np.array([0, 0, 0]), 0.2).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("outputs", "values", "span"),
    [
        (logs(8, 2), "male,female", None),
        (logs(2, 8), ["Female", "Male"], None),
        ([0.2, 0.8], "f, m", None),
        (logs(4), "female,male", None),
        ([0.8], "female,male", None),
        (logs(99, 99, 8, 2, 99), "male,female", "2:4"),
        (logs(2, 99, 99, 8), "male,female", "3,0"),
        ([0.5, 0.1, 0.4], "female,male", "1:3"),
        ([0.9, 0.8, 0.9], "female,male", "1"),
    ],
)
def test_logits_probabilities_lone_outputs_and_slices_read_alike(outputs, values, span):
    assert answers("gender", outputs, values, span) == pytest.approx([0.2, 0.8])


def test_fairfaces_two_asian_outputs_add_up_and_its_other_values_compete():
    outputs = logs(1, 1, 2, 2, 2, 1, 1) + [9.0] * 11
    assert answers("race", outputs, FAIRFACE, "0:7") == pytest.approx([0.4, 0.1, 0.1, 0.1])


def test_low_sigmoids_stay_low():
    assert max(answers("hair_color", [0.05, 0.001, 0.001, 0.001], "black,blond,brown,gray")) < 0.1


@pytest.mark.parametrize(
    ("values", "span", "message"),
    [
        (None, None, "does not say what its 3 outputs mean"),
        ("female,male", None, "2 names where .* needs 3"),
        ("female,girl,boy", None, "No output .* means male"),
        ("female,male", "2:4", "within the 3 outputs"),
        (["a,b", "c,d"], None, "given 2 times"),
    ],
)
def test_the_order_of_outputs_is_never_guessed(values, span, message):
    with pytest.raises(InputError, match=message):
        answers("gender", logs(1, 2, 3), values, span)


def test_stored_names_give_the_order_and_may_not_be_contradicted(monkeypatch):
    load = filter_models.load_model
    monkeypatch.setattr(
        filter_models, "load_model", lambda *given: replace(load(*given), class_names=["Male", "Female"])
    )
    assert answers("gender", logs(8, 2)) == pytest.approx([0.2, 0.8])
    with pytest.raises(InputError, match="says that its outputs are Male,Female"):
        answers("gender", logs(8, 2), "female,male")


def test_zero_shot_gives_clips_own_probabilities(tmp_path):
    from transformers import CLIPConfig, CLIPModel

    torch.manual_seed(0)
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    vision |= {"image_size": 8, "patch_size": 4}
    clip = CLIPModel(
        CLIPConfig(text_config=tiny_text_config(), vision_config=vision, projection_dim=8)
    ).eval()
    clip.save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    stored = {
        "size": 8,
        "crop_size": 8,
        "do_center_crop": True,
        "image_mean": [0.4] * 3,
        "image_std": [0.2] * 3,
    }
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(stored))
    gender, hair = load_filters(FilterOptions(filter_model=tmp_path), resolve("gender,hair_color"), CPU)
    pictures = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), np.uint8)
    text = tiny_tokenizer()(["a photo of a woman", "a photo of a man"], padding=True, return_tensors="pt")
    inputs = (torch.from_numpy(pictures).permute(0, 3, 1, 2) / 255 - 0.4) / 0.2
    expected = clip(**text, pixel_values=inputs).logits_per_image.softmax(1).detach().numpy()
    assert gender.probabilities(list(pictures)) == pytest.approx(expected, abs=1e-4)
    assert np.ptp(expected[:, 0]) > 0.01 and hair.engine is gender.engine
    with pytest.raises(InputError, match="CLIP needs a phrase"):
        load_filters(FilterOptions(filter_model=tmp_path), resolve("age"), CPU)
