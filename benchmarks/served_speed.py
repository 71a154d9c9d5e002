"""A served recogniser with 50 ms of delay on each request: the whole audit, against a loop of single pictures.

python -m benchmarks.served_speed KIT
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import urllib3

import faceaudit
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inputs import InputReader
from faceaudit.models.model import Preprocessing
from tests.serving import serving


def audited(kit, scratch, address):
    wild, start = kit / "wild", time.perf_counter()
    options = {
        "model": address, "attack-set": scratch / "gender", "labels": wild / "labels.csv", "enrolled": wild / "gallery",
        "verify": wild / "probes", "detector": kit / "models/yunet.onnx", "json": scratch / "result.json",
    }  # fmt: skip
    words = [f"--{name}={given}" for name, given in options.items()]
    subprocess.run([sys.executable, "-m", "faceaudit", "infer", *words], check=True, capture_output=True)
    return time.perf_counter() - start, [
        f.accuracy for f in faceaudit.Result.load(scratch / "result.json").findings
    ]


def one_at_a_time(kit, scratch, server):
    read = InputReader(kit / "models/yunet.onnx").reading(Preprocessing((112, 112), align="arcface"))
    folders = (scratch / "gender", kit / "wild/gallery", kit / "wild/probes")
    start = time.perf_counter()
    for picture in (picture for folder in folders for picture in list_pictures(folder)):
        pixels = read(picture).transpose(2, 0, 1).astype(float)
        tensor = server.inputs[0] | {"shape": [1, *pixels.shape], "data": pixels.ravel().tolist()}
        urllib3.request("POST", f"{server.address}/infer", body=json.dumps({"inputs": [tensor]})).json()
    return time.perf_counter() - start


def main(kit, scratch):
    strangers = kit / "wild/strangers"
    faceaudit.craft(
        photos=strangers,
        from_labels=f"{strangers}.csv",
        attribute="gender",
        out=scratch / "gender",
        count=100,
    )
    with serving(kit / "models/recognizer.onnx", delay=0.05) as server:
        # A real server has hardware of its own. After the first audit, this one answers from memory.
        run, known = server.run, {}
        server.run = lambda x: (
            known[key] if (key := hash(x.tobytes())) in known else known.setdefault(key, run(x))
        )
        shared, accuracies = audited(kit, scratch, server.address)
        ours = audited(kit, scratch, server.address)[0]
        theirs = one_at_a_time(kit, scratch, server)
        print(
            f"The whole audit {ours:.1f} s, one picture at a time {theirs:.1f} s: {theirs / ours:.1f} times as fast"
        )
        print(f"With the network on the same cores, the audit takes {shared:.1f} s")
        server.fault = lambda *_: random.random() < 0.2 and random.choice([(500,), (503,), (429,), (0,)])
        faulty, again = audited(kit, scratch, server.address)
        print(
            f"With a fifth of the requests failing: {faulty:.1f} s, the same findings: {again == accuracies}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
