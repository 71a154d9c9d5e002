"""Unaligned photos of drawn people, with all that auditing an embedding model on them takes."""

import numpy as np
import torch

import faceaudit
from faceaudit.data.output import write_table
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.workflows.synthetic import draw, invent_people
from tests.exporting import export
from tests.people import MARKS, nosed, pattern, write, write_detector

PEOPLE = 60
STATED = {"mean": 0.5, "std": 0.5, "bgr": False, "align": "arcface"}  # what the search would find


def snapshot(person, occasion):
    """The face lies where `write_detector`'s landmarks fit it."""
    rng = np.random.default_rng([occasion, 1])
    pixels = pattern(rng, 8, 128).clip(30, 225).astype(np.uint8)
    left, top = 8 * rng.integers(0, 8, 2) + (4, 0)
    pixels[top : top + 64, left : left + 64] = draw(person, occasion)
    return nosed(pixels, (left + 32, top + 36))


def write_snapshots(folder):
    rng, occasions = np.random.default_rng(3), iter(range(10**6))
    members, strangers = invent_people(PEOPLE, rng), invent_people(200, rng)
    for index, person in enumerate(members):
        for photo, part in enumerate(["training"] * 6 + ["enrolled"] * 3 + ["probes"]):
            write(
                folder / part / f"{index:02}/{photo}.png", snapshot(person, next(occasions)), compress_level=0
            )
    for index, person in enumerate(strangers):
        write(folder / f"photos/{index}.png", snapshot(person, next(occasions)), compress_level=0)
    write_table(
        folder / "labels.csv",
        ["class", "eyeglasses"],
        [(f"{i:02}", p.eyeglasses) for i, p in enumerate(members)],
    )
    write_table(
        folder / "photos.csv",
        ["file", "eyeglasses"],
        [(f"{i}.png", p.eyeglasses) for i, p in enumerate(strangers)],
    )
    given = {"attribute": "eyeglasses", "out": folder / "eyeglasses", "count": 100}
    faceaudit.craft(photos=folder / "photos", from_labels=folder / "photos.csv", **given)
    faceaudit.train(
        folder / "training", folder / "aligned.safetensors", arch="small-cnn", size=32, epochs=30, learning_rate=0.01,
        align="arcface", detector=write_detector(folder / "detector.onnx", marks=MARKS), precision="float32",
    )  # fmt: skip
    embedder = load_model(folder / "aligned.safetensors", ModelOptions()).network[:-2]
    export(embedder, torch.zeros(1, 3, 32, 32), folder / "recognizer.onnx")


def audit_snapshots(folder, **changes):
    """`infer` on what `write_snapshots` wrote."""
    given = {
        "model": folder / "recognizer.onnx", "attack_set": folder / "eyeglasses", "labels": folder / "labels.csv",
        "enrolled": folder / "enrolled", "verify": folder / "probes", "detector": folder / "detector.onnx",
        "max_leakage": 0.999,
    }  # fmt: skip
    return faceaudit.infer(**given | changes)


def leakage(result):
    return max(finding.leakage.value for finding in result.findings if finding.gated)
