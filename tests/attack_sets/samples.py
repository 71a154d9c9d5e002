"""Pictures whose colour is their attribute, and a filter that reads it."""

import json

import numpy as np
import torch
from PIL import Image

from faceaudit.attack_sets.read import read_attack_sets

RED, BLUE, PURPLE = (200, 0, 0), (0, 0, 200), (100, 0, 100)


def paint(path, colour, seed=0, side=16):
    noise = np.random.default_rng(seed).integers(0, 40, (side, side, 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((np.array(colour) + noise).astype(np.uint8)).save(path)
    return path


def red_or_blue(inputs):
    return 3 * inputs.mean((2, 3))[:, [0, 2]]


COLOUR_FILTER = {"filter_model": red_or_blue, "filter_values": "female,male", "size": 8}


def colour_file(path):
    """The same filter as a file, for the command line. It needs --trust-model."""
    linear = torch.nn.Linear(3, 2, bias=False)
    linear.weight.data = torch.tensor([[3.0, 0, 0], [0, 0, 3.0]])
    torch.save(torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), linear), path)
    return path


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def whole_tuples(folder):
    (found,) = read_attack_sets(folder)
    assert found.paired and not found.left_out
    return found.tuples
