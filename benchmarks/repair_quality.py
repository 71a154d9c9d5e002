"""What `repair` buys and costs, beside a separate audit of its file and one plain pass over its photos.

python benchmarks/repair_quality.py KIT recognizer [SEED]
python benchmarks/repair_quality.py KIT gender,eyeglasses [SEED]     (the classifier, with those attributes)
"""

import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import faceaudit
from faceaudit.data.pictures import list_pictures, read_fitted
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.results.attack_id import OUTSIDE


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def worst(result, outside=False, views=("logits", "top-5", "label")):
    chosen = [f for f in result.findings if f.view in views and (OUTSIDE in f.attack.variants) == outside]
    return {
        f.subject: round(max(g.leakage.value for g in chosen if g.subject == f.subject), 2) for f in chosen
    }


def main(kit, what, seed, scratch):
    wild = kit / "wild"
    runtime = Runtime(detector=kit / "models/yunet.onnx")
    if what == "recognizer":
        model = kit / "models/recognizer.onnx"
        out = scratch / "out.onnx"
        strangers = wild / "strangers"
        what = "gender"
        own = {"enrolled": wild / "gallery"}
        shared = {"labels": wild / "labels.csv", "verify": wild / "probes", "detector": runtime.detector}
    else:
        model = kit / "models/target.pt"
        out = scratch / "out.safetensors"
        strangers = kit / "photos"
        own = {"data": kit / "ids"}
        shared = {"labels": kit / "labels.csv", "verify": kit / "ids-test"}
    load_model(model, ModelOptions())  # its imports are no part of either time
    given = {
        "photos": strangers,
        "from_labels": f"{strangers}.csv",
        "out": out,
        "seed": seed,
        **own,
        **shared,
    }
    done, took = timed(lambda: faceaudit.repair(model, what, **given))
    print("Before", worst(done.before), "in the fit", worst(done.after), "outside", worst(done.after, True))
    print("At embedding", worst(done.after, False, ["embedding"]), worst(done.after, True, ["embedding"]))
    for old, new in zip(
        done.after.repair.recognition_before, done.after.repair.recognition_after, strict=True
    ):
        print(
            f"{old.group}: rank-1 {old.rank1:.1%} to {new.rank1:.1%}, accepts {old.accepts[1]:.1%} to "
            f"{new.accepts[1]:.1%}"
        )
    # Another attack set: the kit's edits, or for the recogniser, photos from the other collection.
    sets = [kit / "attack-sets" / name for name in what.split(",")]
    if "enrolled" in own:
        faceaudit.craft(
            photos=kit / "photos",
            from_labels=kit / "photos.csv",
            attribute=what,
            out=(sets := scratch / what),
            count=200,
        )
    print("A separate audit", worst(faceaudit.infer(out, sets, enrolled=own.get("enrolled"), **shared)))
    repaired = load_model(out, ModelOptions())
    original = replace(load_model(model, ModelOptions()), known=repaired.known)
    photos = [
        photo for folder in (strangers, *own.values(), shared["verify"]) for photo in list_pictures(folder)
    ]
    one_pass = timed(lambda: Engine(original, runtime).run(photos))[1]
    print(f"The repair {took:.1f} s, one pass {one_pass:.1f} s: {took / one_pass:.2f} times")
    plain = replace(repaired.preprocessing, align="none")
    pixels = [read_fitted(photo, plain.size) for photo in photos[:200]]
    engines = [Engine(one, runtime) for one in (original, repaired)]
    old, new = np.min(
        [[timed(partial(e.run, pixels, "", plain))[1] for e in engines] for _ in range(4)], axis=0
    )
    print(f"The repaired model takes {new / old:.3f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]) if sys.argv[3:] else 0, Path(temporary))
