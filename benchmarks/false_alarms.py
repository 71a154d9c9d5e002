"""How often a limit of 0 fails on the kit when the labels have nothing to do with the classes.

python benchmarks/false_alarms.py KIT [SHUFFLES]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import faceaudit
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.results.verdict import assess


def main(kit, shuffles, scratch):
    pictures = list_pictures(kit / "attack-sets")
    outputs = Engine(load_model(kit / "models/target.pt", ModelOptions(size=128)), Runtime()).run(pictures)
    np.savez(scratch / "outputs.npz", files=list(map(str, pictures)), outputs=outputs)
    header, *rows = (line.split(",") for line in (kit / "labels.csv").read_text().splitlines())
    rng, failed = np.random.default_rng(0), []
    for _ in range(shuffles):
        mixed = [
            [row[0], *rows[other][1:]] for row, other in zip(rows, rng.permutation(len(rows)), strict=True)
        ]
        (scratch / "labels.csv").write_text("\n".join(map(",".join, [header, *mixed])))
        result = faceaudit.infer(
            outputs=scratch / "outputs.npz",
            attack_set=kit / "attack-sets",
            labels=scratch / "labels.csv",
            max_leakage=0,
        )
        failed += [ruling.verdict == "fail" for ruling in assess(result).gated]
    print(f"{sum(failed)} of {len(failed)} attributes failed: {np.mean(failed):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("shuffles", type=int, nargs="?", default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(options.kit, options.shuffles, Path(folder))
