"""What `repair` buys and costs, beside a separate audit of its file.

python benchmarks/repair_quality.py KIT recognizer [NAME=VALUE ...]
python benchmarks/repair_quality.py KIT gender,eyeglasses        the classifier, with those attributes
python benchmarks/repair_quality.py KIT EMBEDDINGS.npz seed=1    recorded for `wild` and `photos`, by any recogniser

NAME=VALUE is a keyword of `repair`, such as max_leakage=0.35.
"""

import json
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
from faceaudit.results.verdict import grouped, worst_case


def timed(work):
    start, cpu = time.perf_counter(), time.process_time()
    return work(), np.array([time.perf_counter() - start, time.process_time() - cpu])


def worst(result):
    found = {ruling.subject: worst_case(ruling.findings) for ruling in grouped(result) if ruling.gated}
    return ", ".join(f"{name} {one.value:.2f} (up to {one.high:.2f})" for name, one in found.items())


def slowdown(model, repaired, photos):
    repaired = load_model(repaired, ModelOptions())
    original = replace(load_model(model, ModelOptions()), known=repaired.known)
    plain = replace(repaired.preprocessing, align="none")
    pixels = [read_fitted(photo, plain.size) for photo in photos]
    engines = [Engine(one, Runtime()) for one in (original, repaired)]
    times = [[timed(partial(engine.run, pixels, "", plain))[1][0] for engine in engines] for _ in range(12)]
    old, new = np.min(times, axis=0)
    return new / old


def main(kit, what, keywords, scratch):
    wild = kit / "wild"
    if what == "recognizer" or what.endswith(".npz"):
        audited = {"model": kit / "models/recognizer.onnx"} if what == "recognizer" else {"outputs": what}
        out, strangers, what, own = scratch / "out.onnx", wild / "strangers", "gender", {}
        shared = {"labels": wild / "labels.csv", "verify": wild / "probes", "enrolled": wild / "gallery"}
        shared |= {"detector": kit / "models/yunet_2023mar.onnx", "labelled_only": True}
        # The separate audit's strangers are from the other collection.
        sets = scratch / what
        faceaudit.craft(
            photos=kit / "photos", from_labels=kit / "photos.csv", attribute=what, out=sets, count=200
        )
    else:
        audited, own = {"model": kit / "models/target.pt"}, {"data": kit / "ids"}
        out, strangers = scratch / "out.safetensors", kit / "photos"
        shared = {"labels": kit / "labels.csv", "verify": kit / "ids-test"}
        sets = [kit / "attack-sets" / name for name in what.split(",")]
    if model := audited.get("model"):
        load_model(model, ModelOptions())  # its imports are no part of either time
    given = {"photos": strangers, "from_labels": f"{strangers}.csv", "out": out} | audited | own | shared
    done, took = timed(lambda: faceaudit.repair(attribute=what.split(","), **given | keywords))
    summary = done.after.repair
    for number, one in enumerate(summary.tried, 1):
        print("*" if number == summary.setting else " ", number, one)
    print(
        f"Verdict {done.verdict}. Before: {worst(done.before)}. After: {worst(done.after)}. Linked: {summary.linked}"
    )
    for old, new in zip(summary.recognition_before, summary.recognition_after, strict=True):
        print(
            f"{old.group}: rank-1 {old.rank1:.1%} to {new.rank1:.1%}, accepts at 1e-3 {old.accepts[0]:.1%} to "
            f"{new.accepts[0]:.1%}"
        )
    if model and done.model:
        again, audit = timed(lambda: faceaudit.infer(out, sets, **shared))
        print(f"A separate audit: {worst(again)}")
        print(
            f"Wall and CPU seconds: repair {took.round(1)}, audit {audit.round(1)}, ratio {(took / audit).round(2)}"
        )
        print(
            f"The repaired model takes {slowdown(model, out, list_pictures(strangers)[:32]):.3f} times as long"
        )


if __name__ == "__main__":
    stated = {name: json.loads(value) for name, value in (pair.split("=") for pair in sys.argv[3:])}
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), sys.argv[2], stated, Path(temporary))
