"""The whole `infer --outputs` command on 1,200 pictures, for more and more classes.

python benchmarks/scoring_scale.py KIT [CLASSES...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from infer_speed import measured

from faceaudit.attack_sets.read import read_attack_sets
from faceaudit.data.output import write_table

sets = read_attack_sets(Path(sys.argv[1]) / "attack-sets")
files = [str(picture.absolute()) for found in sets for picture in found.pictures]
rng = np.random.default_rng(0)
for classes in map(int, sys.argv[2:] or (10_000, 100_000)):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        faces, people = (rng.standard_normal((count, 64), np.float32) for count in (len(files), classes))
        np.savez(folder / "outputs.npz", files=files, outputs=faces @ people.T)
        columns = [rng.choice(found.values, classes).tolist() for found in sets]
        write_table(
            folder / "labels.csv",
            ["idx", *(s.attribute for s in sets)],
            zip(range(classes), *columns, strict=True),
        )
        given = [
            "--outputs",
            folder / "outputs.npz",
            "--labels",
            folder / "labels.csv",
            "--attack-set",
            sets[0].folder.parent,
        ]
        seconds, memory, _ = measured([sys.executable, "-m", "faceaudit", "infer", *given])
        print(f"{classes} classes: {seconds:.1f} s, {memory:.0f} MB")
