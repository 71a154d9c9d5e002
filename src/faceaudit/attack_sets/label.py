"""`label`: a first label table, from what the filter model sees in each class's training photos."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceaudit.attack_sets.definitions import Attributes, Values, resolve
from faceaudit.attack_sets.filter_models import load_filters
from faceaudit.attack_sets.filter_options import FilterOptions
from faceaudit.data.output import write_table
from faceaudit.data.output_locks import locked_output
from faceaudit.data.people import read_people
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.options import PathLike, with_option_groups

AGREEMENT, PHOTOS_PER_CLASS = 0.75, 32


@dataclass(frozen=True)
class LabelSummary:
    """Counts only: which class has which value is personal data, and stays in the file."""

    attribute: str
    counts: dict[str, int]  # classes by value
    blank: int


def consensus(probabilities: np.ndarray, threshold: float) -> tuple[int | None, float]:
    """One class's value, if its photos agree on one, and the share of them that show the leading value.

    `probabilities` is (photos, values). What a row lacks of 1 belongs to values that were not asked about.
    """
    if not len(probabilities):
        return None, 0.0
    leading = int(probabilities.mean(axis=0).argmax())
    rest = 1 - probabilities.sum(axis=1)
    share = float(np.mean(np.column_stack([probabilities, rest]).argmax(axis=1) == leading))
    return leading if share >= AGREEMENT and probabilities[:, leading].mean() >= threshold else None, share


@with_option_groups
def label_classes(
    classes: PathLike,
    *,
    attribute: Attributes,
    out: PathLike,
    values: Values = None,
    overwrite: bool = False,
    filtering: FilterOptions,
    runtime: Runtime,
) -> list[LabelSummary]:
    """Write a model-labelled table with a row for each folder in `classes`."""
    attributes, table = resolve(attribute, values), Path(out)
    rng = np.random.default_rng(runtime.seed)
    everyone = read_people(Path(classes))
    people = {name: _spread(photos, rng) for name, photos in everyone.items()}
    photos = [photo for own in people.values() for photo in own]
    with locked_output(table, inputs=photos):
        if table.is_file() and table.stat().st_size and not overwrite:
            raise InputError(
                f"{table} exists, and may hold corrections. Choose another --out, or add --overwrite."
            )
        columns: dict[str, list[str]] = {"class": list(people)}
        summaries, outputs = [], {}
        for judge in load_filters(filtering, attributes, runtime):
            if judge.engine not in outputs:  # CLIP or a wide head answers for every attribute in one pass
                outputs[judge.engine] = judge.engine.run(photos, "Labelling")
            ends = np.cumsum([len(own) for own in people.values()])
            parts = np.split(judge.read(outputs[judge.engine]), ends[:-1])
            found = [consensus(part, filtering.threshold) for part in parts]
            name, known = judge.attribute.name, judge.attribute.values
            columns[name] = cells = ["" if index is None else known[index] for index, _ in found]
            columns[f"{name}_agreement"] = [f"{share:.2f}" for _, share in found]
            if not any(cells):
                raise InputError(
                    f"No class's photos agree on {name}. Check the filter's --size, --mean and --std, or lower "
                    "--threshold."
                )
            counts = {value: cells.count(value) for value in known}
            summaries.append(LabelSummary(name, counts, cells.count("")))
        columns["source"] = ["model-labelled"] * len(people)
        write_table(table, list(columns), zip(*columns.values(), strict=True), private=True)
    return summaries


def _spread(photos: list[Path], rng: np.random.Generator) -> list[Path]:
    """One from each stretch of the folder, since neighbouring names tend to come from one sitting."""
    stretches = np.array_split(np.arange(len(photos)), PHOTOS_PER_CLASS)
    return [photos[rng.choice(part)] for part in stretches if len(part)]
