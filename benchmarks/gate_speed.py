"""`redact-test` beside another checkout's: its time, and how many people each attack names.

    python benchmarks/gate_speed.py KIT CHECKOUT [CASE...]

`passing`, the default, is a gate on `ids` that faces every attacker. `blur` is `blur:31` on `wild`, where the
recogniser is fine-tuned. Each command runs once, in a fresh process and in this environment.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = {
    "passing": "--gallery ids --probes ids-test --method black-box --max-leakage 0.7",
    "blur": "--gallery wild/gallery --probes wild/probes --faces detect --method blur:31",
}
NETWORKS = "--recognizer models/recognizer.onnx --detector models/yunet_2023mar.onnx"


def measured(checkout, kit, case):
    """Wall seconds, and each attack's rank-1 rate."""
    paths = [str(checkout.resolve() / "src"), *filter(None, [os.environ.get("PYTHONPATH")])]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "result.json")
        words = ["redact-test", *CASES[case].split(), *NETWORKS.split(), f"--json={file}"]
        before, started = os.times(), time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "faceaudit", *words],
            cwd=kit,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        seconds, after = time.perf_counter() - started, os.times()
        findings = json.loads(file.read_text())["findings"]
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{case}, {checkout}: {seconds:.1f} s, {cpu:.0f} s of CPU", flush=True)
    return seconds, {(one["view"], one["attack"]): 100 * one["accuracy"] for one in findings}


def compare(kit, other, case):
    (slow, before), (fast, after) = (measured(one, kit, case) for one in (other, Path(__file__).parents[1]))
    print(f"{case}: {fast / slow:.0%} of the time")
    changes = {attack: after.get(attack, 0) - rate for attack, rate in before.items()}
    for (view, attack), change in sorted(changes.items(), key=lambda item: item[1]):
        if change:
            print(f"  {view:6} {attack:50} {before[view, attack]:5.1f}% {change:+5.1f}")
    print(f"  {list(changes.values()).count(0)} of {len(changes)} attacks name as many as before")
    for view in dict.fromkeys(view for view, _ in before):
        old, new = (max(rate for key, rate in rates.items() if key[0] == view) for rates in (before, after))
        print(f"  strongest in the {view} view: {old:.1f}% to {new:.1f}%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kit", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("cases", nargs="*", choices=CASES, default=["passing"])
    options = parser.parse_args()
    for name in options.cases:
        compare(options.kit, options.checkout, name)
