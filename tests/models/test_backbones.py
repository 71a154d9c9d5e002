"""backbones.json.gz holds each family's names and shapes, and what an independent module gave for seeded weights.

That module was the authors' own, except for `mobilefacenet`, which the kit's test holds to its exported graph.
"""

import gzip
import json
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch
from torch import nn

from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.loading import as_embedder, load_model
from faceaudit.models.options import ModelOptions
from faceaudit.models.small import small_cnn
from faceaudit.recognition.gallery import unit
from tests.exporting import write_graph
from tests.models.seeded import seeded_input, seeded_weights

FAMILIES = json.loads(gzip.decompress(Path(__file__).with_name("backbones.json.gz").read_bytes()))


def loaded(saved, tmp_path, name="model.pt", **options):
    torch.save(saved, tmp_path / name)
    return load_model(tmp_path / name, ModelOptions(**options))


@pytest.fixture(scope="module")
def weights():
    return seeded_weights(FAMILIES["mobilefacenet"]["shapes"])


@pytest.mark.parametrize("name", FAMILIES)
def test_bare_weights_compute_what_their_authors_module_does(name, tmp_path):
    family = FAMILIES[name]
    model = loaded(seeded_weights(family["shapes"]), tmp_path)
    assert (model.architecture, model.headless, model.head) == (name, True, None)
    assert (list(model.preprocessing.size), model.preprocessing.bgr) == (family["size"], name == "adaface-ir")
    with torch.no_grad():
        outputs = torch.nn.functional.normalize(model.network(seeded_input(family["size"])))
    np.testing.assert_allclose(outputs[:, :8], family["outputs"], atol=2e-5)


def test_a_margin_head_is_found_inside_a_lightning_checkpoint(weights, tmp_path, monkeypatch):
    home = "pytorch_lightning.callbacks.model_checkpoint"
    callback = type("ModelCheckpoint", (), {"__module__": home})
    for name in (home, home.partition(".")[0]):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    sys.modules[home].ModelCheckpoint = callback
    state = {f"model.{name}": x for name, x in weights.items()} | {
        "head.kernel": torch.ones(128, 9),
        "head.t": torch.ones(1),
    }
    model = loaded({"state_dict": state, "callbacks": {callback: {"best": torch.ones(1)}}}, tmp_path)
    assert (model.head.weights.shape, model.head.bias) == ((9, 128), None)


def test_the_shards_beside_a_checkpoint_are_joined_in_order(weights, tmp_path):
    def shard(rank):
        return {
            "state_dict_backbone": weights if not rank else {},
            "state_dict_softmax_fc": {"weight": torch.full((2, 128), rank + 0.0)},
        }

    for rank in range(1, 11):
        torch.save(shard(rank), tmp_path / f"checkpoint_gpu_{rank}.pt")
    assert loaded(shard(0), tmp_path, "checkpoint_gpu_0.pt").head.weights[::2, 0].tolist() == list(range(11))


def test_a_weight_that_is_missing_or_left_over_is_refused(weights, tmp_path):
    lacking = {name: x for name, x in weights.items() if name != "blocks.3.conv.3.weight"}
    for state in (lacking, weights | {"extra.weight": torch.ones(4, 4, 1, 1)}):
        with pytest.raises(InputError, match="does not fit mobilefacenet"):
            loaded(state, tmp_path)


@pytest.mark.parametrize(("outputs", "width"), [(128, 128), (30, 64)])
def test_an_embedding_layer_is_not_taken_for_a_class_head(tmp_path, outputs, width):
    model = as_embedder(loaded(small_cnn(outputs).state_dict(), tmp_path))
    assert model.network(torch.ones(1, 3, 32, 32)).shape == (1, width)


def test_a_factory_may_be_a_file_that_imports_its_neighbour(tmp_path):
    (tmp_path / "neighbour_layers.py").write_text("from torch.nn import Linear")
    (tmp_path / "my net.py").write_text(
        "import neighbour_layers\ndef build(): return neighbour_layers.Linear(2, 3)"
    )
    state, arch = nn.Linear(2, 3).state_dict(), f"{tmp_path / 'my net.py'}:build"
    assert torch.equal(loaded(state, tmp_path, arch=arch, trust_model=True).network.weight, state["weight"])
    with pytest.raises(InputError, match="--trust-model"):
        loaded(state, tmp_path, arch=arch)


def test_the_recogniser_is_picked_out_of_a_pack(tmp_path):
    def add(name, width):
        write_graph(
            tmp_path,
            f"""float[1,3,8,8] x) => (float[1,{width}] y) <float[3,{width}] w = {{{",".join("1" * 3 * width)}}}>
            {{ p = GlobalAveragePool(x) f = Flatten(p) y = MatMul(f, w)""",
        ).rename(tmp_path / name)

    for name, width in [("2d106det.onnx", 212), ("genderage.onnx", 3), ("w600k_r50.onnx", 512)]:
        add(name, width)
    assert load_model(tmp_path, ModelOptions()).input.name == "w600k_r50.onnx"
    add("glintr100.onnx", 512)
    with pytest.raises(InputError, match="2 give an embedding"):
        load_model(tmp_path, ModelOptions())


def test_the_kits_checkpoint_gives_what_its_graph_does(kit):
    photos, runtime = list_pictures(kit / "wild/probes")[:4], Runtime(detector=kit / "models/yunet.onnx")
    checkpoint, graph = (
        unit(
            Engine(load_model(kit / "models" / name, ModelOptions(align="arcface", **scale)), runtime).run(
                photos
            )
        )
        for name, scale in [("mobilefacenet.ckpt", {}), ("recognizer.onnx", {"mean": 0, "std": 1 / 255})]
    )
    assert (checkpoint * graph).sum(axis=1).min() > 0.999
