import numpy as np
import pytest
import torch
import transformers
from torch.nn import functional

from faceaudit.audits.reidentification.attackers.surroundings import Backbone
from faceaudit.engine.runtime import Runtime
from faceaudit.engine.torch_backend import normalised

CROPS = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), np.uint8).repeat(4, 1).repeat(4, 2)
TWICE_EACH = np.array([0, 0, 1, 1])


def saved(folder, **changes):
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "patch_size": 4}
    network = transformers.Dinov2Model(transformers.Dinov2Config(image_size=20, **shape, **changes)).eval()
    for weight in network.requires_grad_(False).parameters():
        weight += 0.1 * torch.randn_like(weight)
    network.save_pretrained(folder)
    return network


@pytest.mark.parametrize(("precision", "least", "most"), [("float32", 0, 1e-4), ("auto", 1e-4, 0.05)])
def test_the_graph_gives_the_means_of_the_networks_own_layers(tmp_path, precision, least, most):
    network = saved(tmp_path)
    bands = Backbone(tmp_path, Runtime(precision=precision)).for_heads(TWICE_EACH)
    pixels = normalised(torch.tensor(CROPS).permute(0, 3, 1, 2) / 255, bands.model.preprocessing)
    states = functional.layer_norm(
        torch.stack(network(pixels, output_hidden_states=True).hidden_states), [32]
    )
    early, grid = states[1:3, :, 1:].unflatten(2, (8, 8))
    parts = [*early[:, :, 2:6].chunk(4, 1), *grid[:, :, 2:6].chunk(4, 1), grid, *grid.chunk(2, 1)]
    expected = torch.cat([*(part.mean((1, 2)) for part in parts), states[2, :, 0]], 1).numpy()
    found = bands.engine.run(list(CROPS))
    assert least < np.linalg.norm(found - expected) / np.linalg.norm(expected) < most
    np.testing.assert_array_equal(found[1:2], bands.engine.run([CROPS[1]]))


@pytest.mark.parametrize(("changes", "person"), [({"use_swiglu_ffn": True}, TWICE_EACH), ({}, np.arange(4))])
def test_another_design_or_one_photo_each_gets_the_whole_network(tmp_path, changes, person):
    saved(tmp_path, **changes)
    backbone = Backbone(tmp_path, Runtime())
    assert backbone.for_heads(person) is backbone.loaded
