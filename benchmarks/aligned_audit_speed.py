"""An embedding model's whole audit beside one plain loop over its pictures, and the search's share of a gate.

    python benchmarks/aligned_audit_speed.py KIT

The loop decodes, detects, aligns and embeds one picture at a time, with OpenCV and ONNX Runtime at their defaults.
Each side is a fresh process, best of three.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FACEAUDIT = [sys.executable, "-m", "faceaudit"]
TEMPLATE = [[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]


def plain_loop(kit, attack_set):
    import cv2
    import numpy as np
    import onnxruntime

    detector = cv2.FaceDetectorYN.create(str(kit / "models/yunet.onnx"), "", (250, 250), 0.6)
    session = onnxruntime.InferenceSession(kit / "models/recognizer.onnx")
    for folder in (attack_set, kit / "wild/gallery", kit / "wild/probes"):
        for photo in sorted(folder.glob("*/*")):
            pixels = cv2.imread(str(photo))
            face = max(detector.detect(pixels)[1], key=lambda found: found[2] * found[3])
            warp = cv2.estimateAffinePartial2D(face[4:14].reshape(5, 2), np.float32(TEMPLATE))[0]
            session.run(
                None, {"data": cv2.dnn.blobFromImage(cv2.warpAffine(pixels, warp, (112, 112)), swapRB=True)}
            )


def timed(command):
    started = time.perf_counter()
    run = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return time.perf_counter() - started, run.stdout


def search_share(kit):
    import faceaudit
    from faceaudit.targets import local

    spent = []

    def timing(function):
        def call(*arguments, **keywords):
            started = time.perf_counter()
            returned = function(*arguments, **keywords)
            spent.append(time.perf_counter() - started)
            return returned

        return call

    local.find_preprocessing, local.usable_sizes = (
        timing(local.find_preprocessing),
        timing(local.usable_sizes),
    )
    given = {"labels": kit / "labels.csv", "verify": kit / "ids-test", "detector": kit / "models/yunet.onnx"}
    for state in ("first call", "second call"):
        spent.clear()
        started = time.perf_counter()
        faceaudit.infer(kit / "models/target.pt", kit / "attack-sets", **given)
        whole = time.perf_counter() - started
        print(f"The whole gate, {state}: {whole:.1f} s, of which the search takes {sum(spent) / whole:.0%}")


def main(kit):
    wild = kit / "wild"
    with tempfile.TemporaryDirectory() as folder:
        strangers = ["--photos", wild / "strangers", "--from-labels", wild / "strangers.csv"]
        timed([*FACEAUDIT, "craft", *strangers, "--attribute", "gender", "--out", folder])
        audit = [
            *FACEAUDIT,
            "infer",
            "--model",
            kit / "models/recognizer.onnx",
            "--attack-set",
            folder,
            "--json",
            "-",
        ]
        audit += [
            "--enrolled",
            wild / "gallery",
            "--verify",
            wild / "probes",
            "--labels",
            wild / "labels.csv",
        ]
        audit += ["--detector", kit / "models/yunet.onnx"]
        rounds = [(timed(audit), timed([sys.executable, __file__, kit, "--loop", folder])) for _ in range(3)]
    (ours, printed), (loop, _) = map(min, zip(*rounds, strict=True))
    result = json.loads(printed)
    (named,) = [
        control["figures"]["accuracy"] for control in result["controls"] if control["name"] == "recognition"
    ]
    leakage = max(finding["leakage"]["value"] for finding in result["findings"] if finding["gated"])
    print(
        f"infer: {ours:.1f} s, {named:.1%} recognised, leakage {leakage:.2f}; loop: {loop:.1f} s; {ours / loop:.2f}×"
    )
    search_share(kit)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--loop", type=Path, help=argparse.SUPPRESS)
    parsed = parser.parse_args()
    plain_loop(parsed.kit, parsed.loop) if parsed.loop else main(parsed.kit)
