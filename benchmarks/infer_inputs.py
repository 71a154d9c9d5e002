"""`infer` on other kinds of input, through the command line and the Python API.

    python benchmarks/infer_inputs.py KIT [CASE...]

"Network" is the time in the network's own forward passes, as a share of the API call.
"""

import sys
import tempfile
import time
from pathlib import Path

import timm
import torch
import torchvision
from infer_speed import measured
from PIL import Image

import faceaudit
from faceaudit.engine.inference import Engine
from faceaudit.models.loading import load_model
from faceaudit.models.model import ModelOptions

kit = Path(sys.argv[1])
TARGET = {"model": kit / "models" / "target.pt", "size": 128}
GENDER = {"attack_set": kit / "attack-sets" / "gender"}


def saved(network, folder):
    torch.save(network.state_dict(), folder / "model.pt")
    return {"model": folder / "model.pt"}


def as_onnx(folder):
    network = load_model(TARGET["model"], ModelOptions()).network
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(network, (torch.zeros(1, 3, 128, 128),), folder / "model.onnx", dynamo=False, **axes)
    return {"model": folder / "model.onnx"}


def copies(folder, times, size=None):
    """The gender set, `times` over. Large photos are one picture per value, to keep the set-up short."""
    for value in GENDER["attack_set"].iterdir():
        (folder / "gender" / value.name).mkdir(parents=True)
        photos = sorted(value.iterdir())
        if size:
            Image.open(photos[0]).resize(size).save(folder / "large.jpg", quality=92)
            photos = [folder / "large.jpg"] * len(photos)
        for index, photo in enumerate(photos * times):
            (folder / "gender" / value.name / f"{index}{photo.suffix}").write_bytes(photo.read_bytes())
    return {"attack_set": folder / "gender"}


CASES = {
    "small": lambda folder: TARGET | GENDER,
    "gate": lambda folder: {
        "model": TARGET["model"],
        "attack_set": kit / "attack-sets",
        "labels": kit / "labels.csv",
        "verify": kit / "ids-test",
    },
    "1000-tuples": lambda folder: TARGET | copies(folder, 10),
    "12-megapixel": lambda folder: TARGET | copies(folder, 1, (3000, 4000)),
    "onnx": lambda folder: as_onnx(folder) | GENDER,
    "densenet-5000": lambda folder: saved(torchvision.models.densenet121(num_classes=5000), folder) | GENDER,
    "vit": lambda folder: saved(timm.create_model("vit_tiny_patch16_224"), folder) | GENDER,
}

forward, spent = Engine._forward, []


def timed_forward(self, *arguments, **keywords):
    started = time.perf_counter()
    outputs = forward(self, *arguments, **keywords)
    spent.append((time.perf_counter() - started) / self.backend.streams)
    return outputs


Engine._forward = timed_forward
for name in sys.argv[2:] or CASES:
    with tempfile.TemporaryDirectory() as temporary:
        given = CASES[name](Path(temporary))
        options = [word for key, x in given.items() for word in (f"--{key.replace('_', '-')}", str(x))]
        whole = measured([sys.executable, "-m", "faceaudit", "infer", *options])[0]
        spent.clear()
        started = time.perf_counter()
        faceaudit.infer(**given)
        call = time.perf_counter() - started
        print(f"{name}: command {whole:.1f} s, API {call:.1f} s, network {sum(spent) / call:.0%}", flush=True)
