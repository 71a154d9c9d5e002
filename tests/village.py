"""A few small drawn people, and linear models of them that need no training."""

import numpy as np
import onnx
import torch
from PIL import Image

from faceaudit.data.output import write_table
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.workflows.synthetic import VALUES, draw, invent_people

PEOPLE, STRANGERS, SIDE = 32, 160, 24
STATED = {"size": SIDE, "mean": 0.5, "std": 0.5, "bgr": False, "align": "none", "precision": "float32"}


def write_village(folder):
    people, occasions = invent_people(PEOPLE + STRANGERS, np.random.default_rng(0)), iter(range(10**6))

    def save(name, person):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        face = Image.fromarray(draw(person, next(occasions))).crop((12, 8, 52, 56))
        face.resize((SIDE, SIDE)).save(folder / name)

    for index, photo in np.ndindex(PEOPLE, 6):
        save(f"{'ids' if photo < 4 else 'fresh'}/{index:02}/{photo}.png", people[index])
    for index, person in enumerate(people[PEOPLE:]):
        save(f"strangers/{index}.png", person)
    values = [[getattr(person, name) for name in VALUES] for person in people]
    write_table(
        folder / "labels.csv",
        ["class", "hair_color"],
        [(f"{i:02}", people[i].hair_color) for i in range(PEOPLE)],
    )
    rows = [(f"{i}.png", *row) for i, row in enumerate(values[PEOPLE:])]
    write_table(folder / "strangers.csv", ["file", *VALUES], rows)
    # A judge that owes nothing to the models: the coarse colours of the face.
    pixels = torch.eye(3 * SIDE**2).view(-1, 3, SIDE, SIDE)
    write_linear(
        folder / "judge.onnx", torch.nn.functional.avg_pool2d(pixels, 2)[:, :, 2:11, 2:10].flatten(1)
    )
    return folder


def as_input(files):
    return torch.tensor(np.stack(list(map(read_picture, files)))).permute(0, 3, 1, 2) / 127.5 - 1


class Fisherfaces(torch.nn.Module):
    """Embeds in the directions that part its people. With `classifies`, it gives the cosine with each one's mean."""

    def __init__(self, folder, classifies=True):
        super().__init__()
        rows = as_input(list_pictures(folder / "ids")).reshape(PEOPLE, 4, -1)
        self.register_buffer("centre", rows.mean((0, 1)))
        means = rows.mean(1) - self.centre
        within = (rows - rows.mean(1, keepdim=True)).flatten(0, 1)
        nuisance = torch.linalg.svd(within, full_matrices=False)[2][:20]
        _, lengths, axes = torch.linalg.svd(means - means @ nuisance.T @ nuisance, full_matrices=False)
        self.register_buffer("axes", (axes.T / lengths.sqrt())[:, :24].contiguous())
        self.register_buffer("templates", torch.nn.functional.normalize(means @ self.axes))
        self.classifies = classifies

    def forward(self, pictures):
        embeddings = (pictures.flatten(1) - self.centre) @ self.axes
        return (
            10 * torch.nn.functional.normalize(embeddings) @ self.templates.T
            if self.classifies
            else embeddings
        )


def write_linear(path, matrix, centre=0.0):
    """An ONNX model that gives `(pixels − centre) @ matrix`."""
    text = f"(float[N,3,{SIDE},{SIDE}] x) => (float[N,{matrix.shape[1]}] y)"
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : 17]> g {text} {{ a = Flatten(x) b = Sub(a, c) y = MatMul(b, m) }}'
    )
    for name, array in (("c", centre), ("m", matrix)):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array, np.float32), name))
    onnx.save(model, path)
    return path
