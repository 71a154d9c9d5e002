"""Every attack's errors, the calibration of its confidences, and false alarms under shuffled labels.

    python benchmarks/attack_strength.py KIT [--pools] [--thorough] [--alone] [--model FILE]
    python benchmarks/attack_strength.py DEMO_FOLDER

--pools swaps the attack sets for 100 real photos per value, and --alone audits one attribute per run.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

import faceaudit
from faceaudit.attack_sets.class_labels import read_labels
from faceaudit.data.files import subfolders
from faceaudit.data.photo_labels import read_photo_labels
from faceaudit.data.tables import read_table
from faceaudit.results.attack_id import NEGATED
from faceaudit.results.inference import UNDECIDED


def pools(kit, folder):
    labelled = read_photo_labels(kit / "photos.csv", kit / "photos", ["gender"])
    for attribute, cells in labelled.columns.items():
        for value in set(cells) - {""}:
            (folder / attribute / value).mkdir(parents=True)
            for photo in [p for p, cell in zip(labelled.photos, cells, strict=True) if cell == value][:100]:
                shutil.copy(photo, folder / attribute / value)
    return folder


def inferences(table, values):
    """By attribute and attack: each class's inferred value, and the confidence in it."""
    found = defaultdict(list)
    for _, attribute, attack, value, confidence in read_table(table, ["attack"]).rows:
        found[attribute, attack].append(([*values[attribute], UNDECIDED].index(value), float(confidence)))
    return {key: np.array(rows).T for key, rows in found.items()}


def calibration_error(right, confidence):
    bins = np.minimum(10 * confidence, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def main(options, scratch):
    folder = options.folder
    every = pools(folder, scratch / "pools") if options.pools else folder / "attack-sets"
    accuracy, judged = defaultdict(list), defaultdict(list)
    models = sorted([*folder.glob("models/target*"), *folder.glob("target.safetensors")])
    for model, sets in product(
        [options.model] if options.model else models, subfolders(every) if options.alone else [every]
    ):
        size = 128 if model.parent.name == "models" else None
        given = {
            "labels": folder / "labels.csv",
            "per_class": scratch / "classes.csv",
            "thorough": options.thorough,
        }
        result = faceaudit.infer(model, sets, size=size, **given)
        values = {found.subject: found.values for found in result.attack_sets}
        for finding in result.findings:
            if NEGATED not in finding.attack.variants:
                accuracy[finding.view, finding.attack].append(finding.accuracy)
        for (_, view), findings in result.by_subject_and_view().items():
            accuracy[view, "(the best)"].append(max(finding.accuracy for finding in findings))
        inferred = inferences(scratch / "classes.csv", values)
        classes = result.audited.settings["classes"]
        for attribute, truth in read_labels(folder / "labels.csv", values).truths(classes, None).items():
            own = {attack: rows for (name, attack), rows in inferred.items() if name == attribute}
            for attack, (value, confidence) in own.items():
                judged[attack].append(np.stack([value == truth, confidence])[:, truth >= 0])
        print(f"{model.name}: {', '.join(values)}")
    papers = 1 - np.mean(accuracy["logits", "advantage"])
    for (view, attack), scores in sorted(accuracy.items()):
        error = 1 - np.mean(scores)
        line = f"{view:14}{attack:29}{' '.join(f'{100 * x:5.1f}' for x in scores)}  error {error:5.1%}"
        if view == "logits":
            line += f", {1 - error / papers:.0%} fewer" if papers else ""
            line += (
                f", calibration error {calibration_error(*np.hstack(judged[attack])):.3f}"
                if attack in judged
                else ""
            )
        print(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--pools", action="store_true")
    parser.add_argument("--thorough", action="store_true")
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))
