import json
import zipfile
from dataclasses import replace

import pytest
import torch
from safetensors.torch import save_file

from faceaudit.errors import InputError
from faceaudit.models.backbones.table import BACKBONES
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions


@pytest.mark.parametrize(
    ("name", "content", "given", "advice"),
    [
        ("m.h5", b"\x89HDF\r\n\x1a\n", "m.h5", "Keras model.*export.*--saved-model saved"),
        ("m.keras", None, "m.keras", "Keras model"),
        ("m.bin", b"\x1c\0\0\0TFL3", "m.bin", "--tflite"),
        ("m/1/saved_model.pb", b"\x08\x01", "m", r"--saved-model \S*1 "),
        ("m/saved_model.pb", b"\x08\x01", "m/saved_model.pb", r"--saved-model \S*m "),
        ("frozen.pb", b"\nA", "frozen.pb", "--graphdef"),
    ],
)
def test_a_tensorflow_file_is_told_how_to_become_onnx(tmp_path, name, content, given, advice):
    (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    if content:
        file.write_bytes(content)
    else:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("model.weights.h5", "")
    with pytest.raises(InputError, match=advice):
        load_model(tmp_path / given, ModelOptions())


@pytest.mark.parametrize(
    ("prefix", "name", "order", "bgr"),
    [
        ("model.", "adaface.ckpt", None, True),
        ("net.", "model.pt", None, False),
        ("net.", "model.pt", "BGR", True),
        ("model.net.", "model.safetensors", None, False),
        ("model.net.", "", "RGB", False),
    ],
)
def test_cvlface_takes_rgb_though_it_has_adafaces_layers(tmp_path, monkeypatch, prefix, name, order, bgr):
    def build(_):
        layers = {
            "input_layer": torch.nn.Sequential(torch.nn.Conv2d(3, 1, 1)),
            "norm": torch.nn.BatchNorm1d(1),
        }
        return torch.nn.ModuleDict(layers)

    small = replace(
        BACKBONES["adaface-ir"], marker="input_layer.0.weight", build=build, size=lambda _: (8, 8)
    )
    monkeypatch.setitem(BACKBONES, "adaface-ir", small)
    state = {prefix + key: weight for key, weight in build(None).state_dict().items()}
    (torch.save if name.endswith("pt") else save_file)(state, tmp_path / (name or "model.safetensors"))
    if order and name:
        (tmp_path / "model.yaml").write_text(f"name: ir18\ncolor_space: '{order}'")
    elif order:
        config = {
            "architectures": ["CVLFaceRecognitionModel"],
            "auto_map": {},
            "conf": {"color_space": order},
        }
        (tmp_path / "config.json").write_text(json.dumps(config))
    assert load_model(tmp_path / name, ModelOptions()).preprocessing.bgr == bgr
