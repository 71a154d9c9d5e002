"""Drawn people whose identity lies where a test wants it, and a detector that finds their red noses."""

from itertools import product

import cv2
import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper, save
from PIL import Image

from faceaudit.regions.faces.align import template
from tests.exporting import export

SIDE = 48
FACE = (slice(12, 42), slice(10, 38))  # the central box
DETECTED_WIDTH = 32
MARKS = ((template((40, 40)) - 16) / 8).ravel()  # a picture of 40 pixels with a red centre is aligned


def pattern(rng, cells, side):
    coarse = rng.uniform(40, 215, (cells, cells, 3))
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def portrait(person, photo, hair=False, face=True):
    """The face is the person's, and the surroundings are the photo's, unless `hair` makes them the person's too."""
    own, chance = np.random.default_rng(person), np.random.default_rng([person, photo, 1])
    pixels = pattern(own if hair else chance, 6, SIDE)
    source = own if face else chance
    pixels[FACE] = (0.6 * pattern(source, 5, SIDE) + 0.4 * pattern(source, 24, SIDE))[FACE]
    return (pixels + chance.normal(0, 6, pixels.shape)).clip(0, 255).astype(np.uint8)


def write(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def write_people(folder, people=20, photos=range(4), change=lambda pixels: pixels, **looks):
    for person in range(people):
        for photo in photos:
            write(folder / f"person-{person:02}" / f"{photo}.png", change(portrait(person, photo, **looks)))
    return folder


def blacked(pixels):
    pixels = pixels.copy()
    pixels[FACE] = 0
    return pixels


def nosed(pixels, *centres):
    """Marks faces for `write_detector`'s model. Centres (x, y) should be 4 past a multiple of 8."""
    pixels = pixels.copy()
    for x, y in centres:
        pixels[y - 1 : y + 1, x - 1 : x + 1] = (255, 0, 0)
    return pixels


def write_detector(path, fixed=None, marks=(-0.3, 0, 1.3, 0, 0.5, 0.6, -0.1, 1.4, 1.1, 1.4)):
    """YuNet's inputs and outputs. A cell of 8 pixels with pure red in it is a face, 32 pixels wide.

    `marks` are its landmarks, in cells from that cell's corner.
    """
    constants = {"obj": [1], "bbox": [0.5, 0.5, *np.log([DETECTED_WIDTH / 8] * 2)], "kps": marks}
    tensors = {
        "redness": np.reshape([-1, -1, 1], (1, 3, 1, 1)) / 20,
        "bar": [-235 / 20],
        "zero": [0],
    } | constants
    stored = [numpy_helper.from_array(np.float32(value), name) for name, value in tensors.items()]
    stored.append(numpy_helper.from_array(np.array([1, -1, 1]), "column"))
    nodes, outputs = [helper.make_node("Conv", ["input", "redness", "bar"], ["red"])], []
    for s in (8, 16, 32):
        nodes += [
            helper.make_node("MaxPool", ["red"], [f"pool{s}"], kernel_shape=[s, s], strides=[s, s]),
            helper.make_node("Reshape", [f"pool{s}", "column"], [f"cells{s}"]),
            helper.make_node("Mul", [f"cells{s}", "zero"], [f"none{s}"]),
            helper.make_node("Identity", [f"cells{s}" if s == 8 else f"none{s}"], [f"cls_{s}"]),
            *(helper.make_node("Add", [f"none{s}", name], [f"{name}_{s}"]) for name in constants),
        ]
        outputs += [
            helper.make_tensor_value_info(f"{name}_{s}", TensorProto.FLOAT, [1, f"cells{s}", f"{name} width"])
            for name in ("cls", *constants)
        ]
    given = helper.make_tensor_value_info(
        "input", TensorProto.FLOAT, [1, 3, fixed or "height", fixed or "width"]
    )
    graph = helper.make_graph(nodes, "noses", [given], outputs, stored)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return path


def best(result, subject, view):
    return max(f.accuracy for f in result.findings if (f.subject, f.view) == (subject, view))


def control(result, name, view=None):
    return next(c for c in result.controls if c.name == name and view in (None, c.view))


def write_event(folder, people, photos):
    """Unaligned pictures in a flat folder, each with a face of fine random detail at another place."""
    for person, photo in product(people, photos):
        rng = np.random.default_rng([person, photo, 2])
        pixels, (left, top) = pattern(rng, 5, 96), 8 * rng.integers(1, 7, 2)
        pixels[top : top + 40, left : left + 40] = pattern(
            np.random.default_rng(person), 10, 40
        ) + rng.normal(0, 5, (40, 40, 3))
        write(
            folder / f"{person}-{photo}.png",
            nosed(pixels.clip(30, 225).astype(np.uint8), (left + 20, top + 20)),
        )
    return folder


def write_recognizer(path):
    """The coarse colours of the middle of a face, and of its mirror image, less their mean."""

    class Colours(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.mix = torch.nn.Linear(192, 192, bias=False)
            mirror = torch.eye(192).reshape(192, 3, 8, 8).flip(3).reshape(192, 192)
            self.mix.weight.data = (torch.eye(192) + mirror) @ (torch.eye(192) - 1 / 192)

        def forward(self, x):
            return self.mix(torch.nn.functional.avg_pool2d(x[:, :, 4:28, 4:28], 3).flatten(1))

    export(Colours(), torch.zeros(1, 3, 32, 32), path)
    return path
