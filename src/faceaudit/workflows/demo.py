"""`demo`: every audit and a repair, really run, on drawn people."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from faceaudit.data.files import entries
from faceaudit.data.output import atomic, write_table, write_text
from faceaudit.data.output_locks import locked_folder
from faceaudit.errors import InputError
from faceaudit.execution.progress import note
from faceaudit.options import PathLike
from faceaudit.results.result import Result
from faceaudit.workflows.synthetic import VALUES, draw, invent_people

_MARK = "SYNTHETIC.txt"
_SETTINGS = """\
# `faceaudit check` runs this gate. Paths are relative to this file.
max_leakage = 0.25

[[infer]]
model = "target.safetensors"
attack_set = "attack-sets"
labels = "labels.csv"
verify = "ids-test"

[[membership]]
model = "target.safetensors"
members = "ids-test"
strangers = "strangers"

[[reconstruct]]
model = "target.safetensors"
access = "logits"
strangers = "strangers"
verify = "ids-test"
recognizer = "target.safetensors"  # for real faces, leave this out: the judge should be another model

[[redact-test]]
method = "blur"
gallery = "ids"
probes = "ids-test"
"""


@dataclass(frozen=True)
class Demo:
    folder: Path
    model_audit: Result
    repair_audit: Result
    redaction_audit: Result
    membership_audit: Result
    reconstruction_audit: Result


def demo(folder: PathLike = "faceaudit-demo") -> Demo:
    """Draw people, train, audit and repair a classifier of them, audit their blurred pictures, and leave the files."""
    folder = Path(folder)
    if folder.exists() and entries(folder) and not (folder / _MARK).exists():
        raise InputError(f"{folder} holds files that the demo did not write. Give a new or empty folder.")
    with locked_folder(folder):
        note(f"Drawing synthetic people into {folder}. No real face is used.")
        draw_data(folder)
        if not (folder / "faceaudit.toml").exists():  # it is there to be edited
            write_text(folder / "faceaudit.toml", _SETTINGS)
        from faceaudit.audits.attributes.audit import infer
        from faceaudit.audits.membership.audit import membership
        from faceaudit.audits.reconstruction.audit import reconstruct
        from faceaudit.audits.reidentification.audit import redact_test
        from faceaudit.workflows.repair.repair import repair
        from faceaudit.workflows.train import train

        note("Training a small classifier to name them. It is never told their hair colour or eyeglasses.")
        model = folder / "target.safetensors"
        train(
            folder / "ids",
            model,
            arch="small-cnn",
            epochs=16,
            learning_rate=0.01,
            overwrite=True,
            device="cpu",
        )
        people = folder / "ids-test"
        audit = infer(
            model, folder / "attack-sets", labels=folder / "labels.csv", verify=people, device="cpu"
        )
        audit.save(folder / "infer.json")
        strangers = folder / "strangers"
        found = membership(model, people, strangers, trained_on=folder / "ids", device="cpu")
        found.save(folder / "membership.json")
        rebuilt = reconstruct(
            model, strangers=strangers, verify=people, access="logits", recognizer=model, device="cpu"
        )
        rebuilt.save(folder / "reconstruct.json")
        note("Repairing it, so that it tells less about eyeglasses.")
        (mended := folder / "repaired.safetensors").unlink(missing_ok=True)
        repaired = repair(
            model, "eyeglasses", photos=strangers, from_labels=folder / "strangers.csv", out=mended,
            labels=folder / "labels.csv", verify=people, data=folder / "ids", device="cpu",
        ).after  # fmt: skip
        repaired.save(folder / "repair.json")
        blurred = redact_test(gallery=folder / "ids", probes=people, method="blur", quick=True, device="cpu")
        blurred.save(folder / "redact-test.json")
    return Demo(folder, audit, repaired, blurred, found, rebuilt)


def draw_data(folder: Path, people: int = 120, photos: int = 8, tuples: int = 100) -> None:
    """Training and test photos, their labels, an attack set for each attribute, and labelled strangers."""
    write_text(
        folder / _MARK, "Every face in this folder was drawn by `faceaudit demo`. None is a real person.\n"
    )
    rng = np.random.default_rng(0)
    occasions = count(int(rng.integers(2**40)))

    def save(name: str, pixels: np.ndarray) -> None:
        with atomic(folder / name) as draft:
            Image.fromarray(pixels).save(draft, compress_level=1)

    members = invent_people(people, rng)
    for index, person in enumerate(members):
        for photo in range(photos + 2):
            part = "ids" if photo < photos else "ids-test"
            save(f"{part}/{index:03}/{photo}.png", draw(person, next(occasions)))
    rows = [(f"{index:03}", *(getattr(one, name) for name in VALUES)) for index, one in enumerate(members)]
    write_table(folder / "labels.csv", ["class", *VALUES], rows)
    for attribute, values in VALUES.items():
        for index, stranger in enumerate(invent_people(tuples, rng)):
            occasion = next(occasions)
            for value in values:
                pixels = draw(stranger.having(attribute, value), occasion)
                save(f"attack-sets/{attribute}/{value}/{index:03}.png", pixels)
    strangers = {f"{index:03}.png": one for index, one in enumerate(invent_people(6 * tuples, rng))}
    for name, stranger in strangers.items():
        save(f"strangers/{name}", draw(stranger, next(occasions)))
    rows = [(name, *(getattr(one, column) for column in VALUES)) for name, one in strangers.items()]
    write_table(folder / "strangers.csv", ["file", *VALUES], rows)
