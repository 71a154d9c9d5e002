import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from faceaudit import InputError
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.execution.threads import prefetch
from faceaudit.models.heads import without_head
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.models.small import small_cnn

# Flat pictures, each of a colour of its own.
PIXELS = np.random.default_rng(0).integers(0, 256, (40, 1, 1, 3), dtype=np.uint8).repeat(8, 1).repeat(8, 2)
INPUTS = torch.tensor(PIXELS).permute(0, 3, 1, 2).contiguous() / 127.5 - 1


def engine(network, precision="float32", batch_size=None, **options):
    return Engine(load_model(network, ModelOptions(size=8, **options)), Runtime("cpu", precision, batch_size))


def colours(inputs):
    return inputs.mean(dim=(2, 3))


def convolutional():
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Dropout(), nn.ReLU(), nn.Flatten(), nn.Linear(288, 5)
    )
    network[1].running_mean.normal_(std=0.2)
    return network


def test_a_live_model_is_tuned_but_never_altered(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)  # a batch on each
    network, threads = convolutional().double().train(), torch.get_num_threads()
    before = copy.deepcopy(network)
    tuned = engine(network, batch_size=3)
    np.testing.assert_allclose(
        tuned.run(list(PIXELS)), copy.deepcopy(before).float().eval()(INPUTS).detach(), atol=1e-5
    )
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in tuned.backend.network.modules())
    assert network.training
    assert torch.get_num_threads() == threads
    for name, tensor in network.state_dict().items():
        torch.testing.assert_close(tensor, before.state_dict()[name], rtol=0, atol=0, check_stride=True)


def test_a_loaded_model_can_be_saved_again_after_it_has_run(tmp_path):
    torch.save(before := small_cnn(5).state_dict(), tmp_path / "m.pt")
    model = load_model(tmp_path / "m.pt", ModelOptions(size=8))
    for used in (model, without_head(model)):
        Engine(used, Runtime("cpu")).run(list(PIXELS))
    torch.testing.assert_close(model.network.state_dict(), before, rtol=0, atol=0, check_stride=True)


class Awkward(nn.Module):
    def __init__(self, way):
        super().__init__()
        self.way, self.conv, self.norm = way, nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)
        self.norm.running_mean += 1
        if way == "hook":
            self.register_forward_hook(lambda module, inputs, output: -output)

    def forward(self, inputs):
        if self.way == "branch" and inputs.sum() > 1e9:
            return inputs
        maps = self.norm(self.conv(inputs))
        maps = self.conv(maps) if self.way == "shared" else maps
        if self.way == "alias":
            maps.view(-1).neg_()
        return maps.view(inputs.size(0), -1)


@pytest.mark.parametrize("way", ["view", "branch", "shared", "hook", "alias"])
def test_tuning_keeps_the_outputs_of_awkward_networks(way):
    network = Awkward(way).eval()
    np.testing.assert_allclose(engine(network).run(list(PIXELS)), network(INPUTS).detach(), atol=1e-5)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: x.numpy(),
        lambda x: x.tolist(),
        lambda x: (x.sum(), x),
        lambda x: {"features": -x, "logits": x},
        lambda x: SimpleNamespace(logits=x),
        lambda x: x[:, :, None, None],
    ],
)
def test_any_usual_return_value_is_read(wrap):
    np.testing.assert_allclose(
        engine(lambda x: wrap(colours(x))).run(list(PIXELS)), colours(INPUTS), atol=1e-6
    )


def test_preprocessing_is_in_the_networks_channel_order():
    outputs = engine(colours, mean=(0.1, 0.2, 0.3), std=0.5, bgr=True).run(
        [np.full((8, 8, 3), (255, 0, 51), np.uint8)]
    )
    np.testing.assert_allclose(outputs, [[0.2, -0.4, 1.4]], atol=1e-6)


def test_the_batch_shrinks_when_memory_runs_out():
    sizes = []

    def cramped(inputs):
        sizes.append(len(inputs))
        if len(inputs) > 6:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return colours(inputs)

    np.testing.assert_allclose(engine(cramped, batch_size=20).run(list(PIXELS)), colours(INPUTS), atol=1e-6)
    assert sizes == [20, 10] + [5] * 8


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (lambda x: colours(x) / 0, "NaN or infinite"),
        (lambda x: x, "one row"),
        (lambda x: x[9], "failed on input"),
        (lambda x: None, "returned"),
    ],
)
def test_useless_outputs_are_an_error(network, cause):
    with pytest.raises(InputError, match=cause):
        engine(network).run(list(PIXELS[:3]))


@pytest.mark.parametrize(("offset", "precision"), [(0.0, "bfloat16"), (1000.0, "float32")])
def test_reduced_precision_is_used_only_where_a_sample_agrees(monkeypatch, offset, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():  # plain layers emulate it, and fused ones cannot
        monkeypatch.setattr("faceaudit.engine.convolutions._is_available", lambda: False)
    network = convolutional().eval()
    network[0].bias.data += offset  # a large constant drowns the differences between pictures in 16 bits
    tuned, exact = engine(network, "auto"), network(INPUTS).detach().numpy()
    error = np.abs(tuned.run(list(PIXELS)) - exact).max()
    assert tuned.precision == precision
    assert (1e-4 < error < 0.02) if precision == "bfloat16" else error < 1e-3


def test_no_reduced_precision_without_the_hardware(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True})
    assert Runtime("cpu").reduced_dtype() is None


def test_prefetch_keeps_order_and_stays_a_bounded_way_ahead():
    taken = []
    products = prefetch(abs, (taken.append(n) or -n for n in range(100)), ahead=4)
    assert (next(products), len(taken)) == (0, 5)
    assert list(products) == list(range(1, 100))


def test_a_gpu_run_keeps_float32_exact_whichever_way_the_caller_set_torch_up(monkeypatch):
    backend = Engine(load_model(torch.nn.Flatten(), ModelOptions()), Runtime("cpu")).backend
    monkeypatch.setattr(backend, "device", "cuda")
    monkeypatch.setattr(torch.backends.cudnn.rnn, "fp32_precision", "ieee")
    with backend.running():
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"
    assert torch.backends.cudnn.conv.fp32_precision == "tf32"


def test_a_graph_that_runs_one_picture_at_a_time_is_given_one():
    np.testing.assert_allclose(
        engine(lambda x: colours(x).view(1, -1)).run(list(PIXELS)), colours(INPUTS), atol=1e-6
    )


@pytest.mark.parametrize(
    ("wrap", "people"),
    [
        (lambda features, scores: {"embedding": features[:, :100], "scores": scores}, None),
        (lambda features, scores: (features, scores), None),
        (lambda features, scores: (features[:, :100], scores), 3),
        (lambda features, scores: (features[:, :, None].expand(-1, -1, 4), scores, features), None),
    ],
)
def test_scores_are_told_from_an_embedding_beside_them(wrap, people):
    def network(inputs):
        return wrap(inputs.flatten(1)[:, :128], colours(inputs))

    for features, widths in ((False, [3]), (True, [100, 128])):
        model = replace(load_model(network, ModelOptions(size=8), features=features), people=people)
        assert Engine(model, Runtime("cpu")).run(list(PIXELS)).shape[1] in widths
