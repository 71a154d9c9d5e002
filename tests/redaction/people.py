"""Drawn people whose identity lies where a test wants it, and a detector that finds their red noses."""

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper, save
from PIL import Image

SIDE = 48
FACE = (slice(12, 42), slice(10, 38))  # the central box
DETECTED_WIDTH = 32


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
