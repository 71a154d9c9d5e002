"""`train`: identity classifiers to audit, and attribute classifiers to filter attack sets with."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.attack_sets.vocabulary import attribute_name, attribute_spellings, value_name
from faceaudit.data.files import fingerprint, name_key
from faceaudit.data.output_locks import check_output, locked_output
from faceaudit.data.people import read_people
from faceaudit.data.photo_labels import read_photo_labels
from faceaudit.data.pictures import read_picture
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, some
from faceaudit.execution.distributed import is_main, on_main
from faceaudit.execution.progress import note
from faceaudit.models.formats.safetensors import save_model
from faceaudit.models.model import Model
from faceaudit.models.options import InputOptions
from faceaudit.options import PathLike, with_option_groups
from faceaudit.training.checkpoint import Checkpoint
from faceaudit.training.classifier import Examples, hits, train_classifier
from faceaudit.training.networks import DEFAULT_START, start_network
from faceaudit.training.recipes import choose_recipe

_ALIGNED_SIDE = 112
_HELD_OUT = 0.1  # of each class


@dataclass(frozen=True)
class Trained:
    path: Path
    architecture: str
    classes: int
    epochs: int
    trained_on: int
    held_out: int
    accuracy: float  # on the held-out pictures; for a filter, balanced over its values
    attacked_accuracy: float | None  # the same after a PGD attack, for a robust model


@with_option_groups
def train(
    data: PathLike,
    out: PathLike,
    *,
    arch: str = DEFAULT_START,
    labels: PathLike | None = None,
    attribute: str | None = None,
    preset: str = "fast",
    robust: bool = False,
    epochs: int | None = None,
    learning_rate: float | None = None,
    overwrite: bool = False,
    options: InputOptions,
    runtime: Runtime,
) -> Trained:
    """Train on a folder per person or, with `labels` and `attribute`, on labelled photos.

    An interrupted run resumes when it is repeated.
    """
    out, seed = Path(out), runtime.seed
    if (labels is None) != (attribute is None):
        raise InputError(
            "A filter needs both --labels and --attribute; an identity classifier needs neither."
        )
    recipe = choose_recipe(preset, labels is not None, robust)
    given: dict[str, Any] = {"epochs": epochs, "rate": learning_rate, "batch_size": runtime.batch_size}
    if not all(x is None or x > 0 for x in given.values()):
        raise InputError("--epochs and --learning-rate must be above 0.")
    recipe = replace(recipe, **{name: x for name, x in given.items() if x is not None})
    check_output(out)
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another name, or pass --overwrite.")
    if labels and attribute:
        groups = _by_value(Path(data), Path(labels), attribute_name(attribute))
    else:
        groups = read_people(Path(data))
    trained_on, held = _split(Path(data), groups, seed)

    with on_main(locked_output(out)), runtime.seeded():
        model = start_network(arch, len(groups))
        if not model.is_trained and arch != "small-cnn":
            note(
                f"{arch} starts from random weights. A pretrained start, such as {DEFAULT_START}, needs "
                "far fewer photos."
            )
        model = _with_input(model, options, preset, trained_on[0])
        training, testing = (
            Examples.read(*part, model.preprocessing, runtime.detector) for part in (trained_on, held)
        )
        # The rate may change between runs: lowering it is the remedy when the loss diverges.
        settings = asdict(recipe) | {"rate": None, "arch": arch, "input": model.preprocessing, "seed": seed}
        settings |= {"photos": fingerprint(trained_on[0]), "classes": np.bincount(trained_on[1]).tolist()}
        as_text = {key: str(x) for key, x in settings.items()}
        checkpoint = Checkpoint(out.with_name(f"{out.name}.checkpoint"), as_text)
        train_classifier(model, training, recipe, runtime, checkpoint)

        weights = 1 / np.bincount(testing.classes)[testing.classes] if recipe.balanced else None
        accuracy = float(np.average(hits(model, testing), weights=weights))
        attacked = float(np.average(hits(model, testing, attacked=True), weights=weights)) if robust else None
        architecture = model.architecture or arch
        if is_main():
            record: dict[str, Any] = {
                "preset": preset,
                "robust": robust,
                "epochs": recipe.epochs,
                "seed": seed,
                "accuracy": accuracy,
            }
            save_model(model.network, out, architecture, model.preprocessing, list(groups), record)
            checkpoint.path.unlink()
    return Trained(
        out, architecture, len(groups), recipe.epochs, len(trained_on[0]), len(held[0]), accuracy, attacked
    )


def _by_value(folder: Path, table: Path, attribute: str) -> dict[str, list[Path]]:
    labelled = read_photo_labels(table, folder, attribute_spellings(attribute))
    groups: dict[str, list[Path]] = {}
    cells = labelled.columns[labelled.find(*attribute_spellings(attribute))]
    for photo, cell in zip(labelled.photos, cells, strict=True):
        if cell:
            groups.setdefault(name_key(value_name(attribute, cell)), []).append(photo)
    return dict(sorted(groups.items()))


def _split(folder: Path, groups: dict[str, list[Path]], seed: int) -> list[tuple[list[Path], np.ndarray]]:
    """Photos and classes to train on, and those held out: at least one of each from every class."""
    if len(groups) < 2:
        raise InputError(
            f"{folder} has photos of fewer than two classes, so there is nothing to tell apart. Add some."
        )
    if few := [name for name, photos in groups.items() if len(photos) < 2]:
        raise InputError(
            f"In {folder}, every class needs two photos or more, one to train on and one to test, but these have "
            f"fewer: {some(few)}. Add photos, or remove those classes."
        )
    rng = np.random.default_rng(seed)
    photos = [photo for group in groups.values() for photo in group]
    counts = [len(group) for group in groups.values()]
    classes = np.repeat(np.arange(len(counts)), counts)
    held = np.concatenate([rng.permutation(n) < max(1, round(_HELD_OUT * n)) for n in counts])
    return [([photos[i] for i in np.flatnonzero(part)], classes[part]) for part in (~held, held)]


def _with_input(model: Model, options: InputOptions, preset: str, photos: list[Path]) -> Model:
    """The paper's preprocessing, or else the starting weights' scale at no more than the photos' own size."""
    known = {}
    if preset != "paper":
        aligning = (model.known | options.stated()).get("align", "none") != "none"
        sample = photos[:: len(photos) // 8 + 1]
        side = int(np.median([min(read_picture(photo, 224).shape[:2]) for photo in sample]))
        known = model.known | {"size": (_ALIGNED_SIDE if aligning else min(side, 224),) * 2, "crop": 1.0}
    return replace(model, known=known | options.stated())
