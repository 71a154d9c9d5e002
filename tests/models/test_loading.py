import argparse
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file
from torch import nn
from torch.nn.utils import prune

from faceaudit import InputError
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.models.architectures import FAMILIES, builder
from faceaudit.models.formats.safetensors import save_model
from faceaudit.models.loading import load_model
from faceaudit.models.model import Preprocessing
from faceaudit.models.options import ModelOptions
from faceaudit.models.small import small_cnn
from faceaudit.models.unpickling import read_checkpoint
from tests.exporting import export

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), dtype=np.uint8)
INPUTS = torch.tensor(PIXELS).permute(0, 3, 1, 2) / 127.5 - 1


def lively(network):
    """Batch norm statistics that make the outputs depend on the input, as training would."""
    for layer in network.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.randn(16, 3, 32, 32, generator=torch.manual_seed(0)))
    return network.eval()


@pytest.fixture(scope="module")
def network():
    return lively(torchvision.models.shufflenet_v2_x0_5(num_classes=7))


@pytest.fixture(scope="module")
def small():
    return lively(small_cnn(7))


def assert_computes(source, expected, **options):
    model = load_model(source, ModelOptions(**{"size": 32} | options))
    outputs = Engine(model, Runtime("cpu", "float32")).run(list(PIXELS))
    np.testing.assert_allclose(outputs, expected.detach(), atol=2e-3, rtol=1e-3)
    return model


def prefixed(network, prefix):
    return {prefix + name: tensor for name, tensor in network.state_dict().items()}


SAVERS = {
    "state dict": lambda net, path: torch.save(net.state_dict(), path),
    "legacy": lambda net, path: torch.save(net.state_dict(), path, _use_new_zipfile_serialization=False),
    "paper": lambda net, path: torch.save(
        {
            "epoch": 3,
            "model_state_dict": prefixed(net, "model."),
            "optimizer_state_dict": {"state": {0: {"m": torch.ones(2)}}},
        },
        path,
    ),
    "script": lambda net, path: torch.save(
        {
            "model": prefixed(net, "module._orig_mod."),
            "args": argparse.Namespace(out=Path("runs")),
            "best": np.float64(0.9),
        },
        path,
    ),
    "lightning": lambda net, path: torch.save(
        {
            "state_dict": prefixed(net, "backbone.net.") | {"criterion.weight": torch.ones(7)},
            "hyper_parameters": {},
        },
        path,
    ),
    "safetensors": lambda net, path: save_file(net.state_dict(), path),
    "pickled module": lambda net, path: torch.save(net, path),
    "pickled in a wrapper": lambda net, path: torch.save({"model": nn.DataParallel(net)}, path),
}


@pytest.mark.parametrize("way", SAVERS)
@pytest.mark.parametrize("name", ["model.ckpt", "misnamed.safetensors"])
def test_weights_load_by_content(network, tmp_path, way, name):
    SAVERS[way](network, tmp_path / name)
    assert_computes(tmp_path / name, network(INPUTS))


@pytest.mark.parametrize("name", ["resnet18", "resnet101", "resnet152", "densenet169", "timm/resnest101e"])
def test_the_papers_architectures_are_recognised(tmp_path, name):
    with torch.device("meta"):
        shapes = builder(name)(num_classes=5).state_dict()
    torch.save(
        {key: torch.zeros(()).expand(tensor.shape) for key, tensor in shapes.items()}, tmp_path / "m.pth"
    )
    model = load_model(tmp_path / "m.pth", ModelOptions())
    assert (model.architecture, model.inferred, model.headless) == (name, True, False)


@pytest.mark.parametrize("marker", FAMILIES)
def test_each_family_has_its_marker(marker):
    with torch.device("meta"):
        assert marker in builder(FAMILIES[marker].split()[0])().state_dict()


def test_a_head_behind_dropout_and_no_head_at_all(network, tmp_path):
    state = network.state_dict()
    torch.save(
        {name.replace("fc.", "fc.1."): tensor for name, tensor in state.items()}, tmp_path / "dropout.pt"
    )
    assert_computes(tmp_path / "dropout.pt", network(INPUTS))
    torch.save(
        {name: tensor for name, tensor in state.items() if not name.startswith("fc.")}, tmp_path / "none.pt"
    )
    assert load_model(tmp_path / "none.pt", ModelOptions()).headless


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda state: state.pop("conv5.0.weight"), "conv5.0.weight is missing"),
        (lambda state: state.update({"head.weight": torch.ones(3, 7)}), "head.weight is left over"),
        (lambda state: state.update({"conv1.0.weight": torch.ones(24, 1, 3, 3)}), "another shape"),
        (
            lambda state: state.clear() or state.update({"a.w": torch.ones(1), "b.w": torch.ones(1)}),
            "no known architecture",
        ),
    ],
)
def test_loading_is_strict(network, tmp_path, change, cause):
    change(state := network.state_dict())
    torch.save(state, tmp_path / "m.pt")
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "m.pt", ModelOptions())


def export_onnx(network, path, inputs=INPUTS, **keywords):
    export(network, inputs, path, input_names=["x"], **keywords)


@pytest.fixture(scope="module")
def graph(small, tmp_path_factory):
    return export(
        small, INPUTS, tmp_path_factory.mktemp("graph") / "m.onnx", free_batch=True, input_names=["x"]
    )


@pytest.mark.parametrize("way", ["state dict", "legacy", "safetensors", "onnx"])
def test_a_truncated_model_is_named(small, graph, tmp_path, way):
    path = tmp_path / "model.bin"
    (SAVERS | {"onnx": lambda _, path: graph.copy(path)})[way](small, path)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InputError, match=r"model.bin.*cut short"):
        load_model(path, ModelOptions())


def test_an_lfs_pointer_is_named(tmp_path):
    (tmp_path / "m.pt").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    with pytest.raises(InputError, match="git lfs pull"):
        load_model(tmp_path / "m.pt", ModelOptions())


class ChannelsLast(nn.Sequential):
    def forward(self, pixels):
        return super().forward(pixels.permute(0, 3, 1, 2))


def test_onnx_with_a_free_or_fixed_batch_in_either_layout(small, graph, tmp_path):
    graph.copy(tmp_path / "free.onnx")
    export_onnx(ChannelsLast(small).eval(), tmp_path / "fixed.onnx", INPUTS[:2].permute(0, 2, 3, 1))
    (tmp_path / "free.onnx.data").touch()  # external weights, of which there may be none
    for name in ("free.onnx", "fixed.onnx"):
        assert assert_computes(tmp_path / name, small(INPUTS), size=None).known == {"size": (32, 32)}
    with pytest.raises(InputError, match="takes only 32×32"):
        load_model(tmp_path / "free.onnx", ModelOptions(size=64))


def test_an_onnx_graph_that_ends_like_arcface_is_an_embedding_model(small, tmp_path):
    export_onnx(
        nn.Sequential(small, nn.Linear(7, 512), nn.Tanh(), nn.BatchNorm1d(512)).eval(), tmp_path / "m.onnx"
    )
    assert load_model(tmp_path / "m.onnx", ModelOptions()).headless


def test_torchscript_is_named_with_the_way_out(tmp_path):
    with zipfile.ZipFile(tmp_path / "script.pt", "w") as archive:
        archive.writestr("script/constants.pkl", b"")
    with pytest.raises(InputError, match=r"TorchScript.*state_dict"):
        load_model(tmp_path / "script.pt", ModelOptions(trust_model=True))


def test_a_checkpoint_from_before_torch_1_6_needs_no_trust_and_runs_no_code(tmp_path):
    class Planted:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    whole = torch.arange(12.0).view(3, 4)
    saved = {
        "turned": whole.T[1:],
        "half": nn.Parameter(whole.half()),
        "count": torch.tensor(3),
        "loss": np.float64(2),
    }
    torch.save(saved, tmp_path / "m.pt", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_checkpoint(tmp_path / "m.pt", trusted=False), saved)
    torch.save({"x": Planted()}, tmp_path / "m.pt", _use_new_zipfile_serialization=False)
    with pytest.raises(InputError, match=r"calls \w+.open.*--trust-model"):
        read_checkpoint(tmp_path / "m.pt", trusted=False)
    assert not (tmp_path / "ran").exists()


def test_formats_that_hold_code_need_trust(small, tmp_path, monkeypatch):
    torch.save(small, tmp_path / "whole.pt")
    torch.export.save(torch.export.export(small, (INPUTS[:2],)), tmp_path / "program.pt2")
    torch.save(small.state_dict(), tmp_path / "weights.pt")
    (tmp_path / "own_code.py").write_text(
        "import torch\nfrom faceaudit.models.small import small_cnn\nbuild = lambda: small_cnn(7)\n"
        "ready = lambda: torch.load('whole.pt', weights_only=False)\n"
    )
    monkeypatch.chdir(tmp_path)
    for source, arch in (
        ("program.pt2", None),
        ("own_code:ready", None),
        ("weights.pt", "own_code:build"),
    ):
        with pytest.raises(InputError, match="--trust-model"):
            load_model(source, ModelOptions(arch=arch))
        assert_computes(source, small(INPUTS), arch=arch, trust_model=True)


def test_an_untrusted_pickle_runs_nothing(small, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": small.state_dict(), "extra": MakesFolder()}, tmp_path / "m.pt")
    with pytest.raises(InputError, match="--trust-model"):
        load_model(tmp_path / "m.pt", ModelOptions())
    assert not (tmp_path / "ran").exists()


def test_a_layers_name_is_never_run_as_code(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = nn.Sequential()
    odd.add_module("""0" if open("ran", "w") else "0""", small)
    torch.save(odd, "m.pt")
    assert_computes("m.pt", small(INPUTS))
    assert not Path("ran").exists()


def test_our_own_files_need_no_options(small, tmp_path):
    preprocessing = Preprocessing((32, 32), bgr=True)
    save_model(small, tmp_path / "m.safetensors", "small-cnn", preprocessing, list("abcdefg"))
    model = assert_computes(tmp_path / "m.safetensors", small(INPUTS.flip(1)), size=None)
    assert (model.preprocessing, model.class_names, model.inferred) == (preprocessing, list("abcdefg"), False)


@pytest.mark.parametrize(
    ("version", "architecture", "cause"),
    [(1, "small-cnn", None), (2, "small-cnn", "newer"), (1, "os:getpid", "Python code")],
)
def test_the_stored_description_of_format_version_1(small, tmp_path, version, architecture, cause):
    preprocessing = {"size": [32, 32], "mean": [0.5] * 3, "std": [0.5] * 3, "bgr": False, "crop": 1.0}
    stored = {
        "format_version": version,
        "architecture": architecture,
        "preprocessing": preprocessing,
        "class_names": list("abcdefg"),
        "training": {"epochs": 1},
    }
    save_file(small.state_dict(), tmp_path / "m.safetensors", {"faceaudit": json.dumps(stored)})
    if cause is None:
        assert_computes(tmp_path / "m.safetensors", small(INPUTS), size=None)
    else:
        with pytest.raises(InputError, match=cause):
            load_model(tmp_path / "m.safetensors", ModelOptions(trust_model=True))


def test_a_timm_folder_brings_its_preprocessing(tmp_path):
    made = lively(timm.create_model("test_resnet", num_classes=7))
    made.pretrained_cfg |= {
        "input_size": (3, 32, 32),
        "crop_pct": 1.0,
        "mean": (0.5,) * 3,
        "std": (0.25,) * 3,
    }
    timm.models.save_for_hf(made, tmp_path, safe_serialization=True)
    assert_computes(tmp_path, made(2 * INPUTS), size=None)


def test_a_transformers_folder_brings_its_preprocessing_and_loads_strictly(tmp_path):
    from transformers import ViTConfig, ViTForImageClassification

    config = ViTConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        image_size=32,
        num_labels=7,
    )
    made = ViTForImageClassification(config).eval()
    made.save_pretrained(tmp_path)
    stored = {"size": {"height": 32, "width": 32}, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(stored))
    assert_computes(tmp_path, made(2 * INPUTS).logits, size=None)
    config.num_hidden_layers = 2
    config.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="do not fit"):
        load_model(tmp_path, ModelOptions())


def test_an_enormous_model_is_refused_unread(tmp_path):
    with (tmp_path / "m.pt").open("wb") as file:
        file.write(b"\x80\x02")
        file.truncate(33 * 2**30)
    with pytest.raises(InputError, match="more than 32 GB"):
        load_model(tmp_path / "m.pt", ModelOptions())
    (tmp_path / "m.pt").unlink()


def test_pruning_masks_are_applied_and_counters_passed_over(tmp_path):
    pruned = lively(small_cnn(7))
    prune.l1_unstructured(pruned[0], "weight", 0.5)
    counters = {name: torch.zeros(1) for name in ("total_ops", "0.total_params")}
    torch.save(pruned.state_dict() | counters, tmp_path / "m.pt")
    assert_computes(tmp_path / "m.pt", pruned(INPUTS))
    assert_computes(pruned, pruned(INPUTS))


def test_a_vit_with_no_pooler_gives_its_class_token_and_an_adapter_beside_it_is_refused(tmp_path):
    from transformers import ViTConfig, ViTModel

    config = ViTConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, image_size=32
    )
    made = ViTModel(config, add_pooling_layer=False).eval()
    made.save_pretrained(tmp_path)
    assert assert_computes(tmp_path, made(INPUTS).last_hidden_state[:, 0]).headless
    save_file({"lora_A.weight": torch.ones(2, 16)}, tmp_path / "adapter_model.safetensors")
    with pytest.raises(InputError, match="adapter"):
        load_model(tmp_path, ModelOptions())


class WholePixels(nn.Sequential):
    def forward(self, pixels):
        return super().forward(pixels / 127.5 - 1)


def test_an_integer_input_is_never_scaled(small, tmp_path):
    export_onnx(WholePixels(small).eval(), tmp_path / "m.onnx", torch.tensor(PIXELS).permute(0, 3, 1, 2))
    assert_computes(tmp_path / "m.onnx", small(INPUTS), mean=0, std=0.0039216)
    with pytest.raises(InputError, match="Drop --mean and --std"):
        load_model(tmp_path / "m.onnx", ModelOptions(mean=0.5, std=0.5))
