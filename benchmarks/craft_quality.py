"""The yield of `craft`, the attack accuracy of its sets beside the kit's, and the accuracy of `label`.

    python benchmarks/craft_quality.py KIT OUT

Editing takes about 40 minutes of one core, and resumes if OUT is given again.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

import faceaudit
from faceaudit.attack_sets.craft import craft
from faceaudit.attack_sets.label import label_classes
from faceaudit.attack_sets.vocabulary import PHRASES

ATTRIBUTES = list(PHRASES)


def accuracies(kit, sets):
    result = faceaudit.infer(kit / "models/target.pt", sets, labels=kit / "labels.csv", size=128)
    found = {
        f.subject: 100 * f.accuracy for f in result.findings if (f.attack, f.view) == ("advantage", "logits")
    }
    return [found[name] for name in ATTRIBUTES]


def row(title, numbers):
    print(f"{title:36}", *(f"{x:6.1f}" for x in numbers), f"  mean {np.mean(numbers):.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kit", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    kit, out = options.kit, options.out
    filters = {
        "filter_model": [kit / f"models/filters/{name}.safetensors" for name in ATTRIBUTES],
        "filter_values": [",".join(PHRASES[name]) for name in ATTRIBUTES],
        "size": 128,
    }
    sources = {"photos": kit / "photos", "attribute": ATTRIBUTES, "count": 100}
    print("Percent, for", ", ".join(ATTRIBUTES))
    row("advantage, the kit's sets", accuracies(kit, kit / "attack-sets"))

    edited = craft(**sources, **filters, out=out / "edited", diffusion_model=kit / "models/mini-diffusion")
    row("photos kept", [100 * summary.kept_share for summary in edited])
    row("photos kept without a retry", [100 * (s.kept - s.retried) / s.tried for s in edited])
    row("advantage, edited", accuracies(kit, out / "edited"))

    for seed in range(3):
        matched = craft(**sources, out=out / f"matched-{seed}", from_labels=kit / "photos.csv", seed=seed)
        row(f"advantage, from labels, seed {seed}", accuracies(kit, out / f"matched-{seed}"))
    for index, title in enumerate(("unmatched", "matched")):
        row(
            f"largest imbalance, {title}",
            [100 * max(gap[index] for gap in s.imbalance.values()) for s in matched],
        )

    label_classes(kit / "ids", attribute=ATTRIBUTES, out=out / "labels.csv", overwrite=True, **filters)
    ours, true = (
        list(csv.DictReader((place / "labels.csv").read_text().splitlines())) for place in (out, kit)
    )
    pairs = [[(a[name], b[name]) for a, b in zip(ours, true, strict=True) if b[name]] for name in ATTRIBUTES]
    row("label: filled, where the kit's is", [100 * np.mean([bool(a) for a, _ in own]) for own in pairs])
    row("label: equal, where both are", [100 * np.mean([a == b for a, b in own if a]) for own in pairs])


if __name__ == "__main__":
    main()
