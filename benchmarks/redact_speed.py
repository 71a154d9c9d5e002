"""`faceaudit redact` beside deface: the faces covered, the share of the picture masked, and the time.

    python benchmarks/redact_speed.py KIT DEFACE coverage speed large

DEFACE is the `deface` program of an environment of its own: `pip install deface==1.5.0 onnx onnxruntime`.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

COVERED = 0.9  # of a face's box


def redact_command(kit, source, out, cover="faces,text"):
    options = ["--out", out, "--cover", cover, "--detector", kit / "models/yunet_2023mar.onnx"]
    return [sys.executable, "-m", "faceaudit", "redact", source, *options]


def tools(kit, deface, source, out):
    """All paint solid boxes and are otherwise at their defaults. deface writes beside its input."""
    with_text = out.with_name(f"{out.name}-text")
    return {
        "faces": (redact_command(kit, source, out, "faces"), lambda path: out / path.name),
        "faces and text": (redact_command(kit, source, with_text), lambda path: with_text / path.name),
        "deface": (
            [deface, "--replacewith", "solid", *sorted(source.iterdir())],
            lambda path: path.with_stem(f"{path.stem}_anonymized"),
        ),
    }


def seconds(command):
    start = time.perf_counter()
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode not in (0, 3):
        sys.exit(run.stderr)
    return time.perf_counter() - start


def race(title, commands):
    times = {name: seconds(command) for name, (command, _) in commands.items()}
    print(title, *(f"{name} {t:.1f} s, {times['deface'] / t:.2f}×;" for name, t in times.items()))


def coverage(kit, deface, scratch, turns):
    """On lossless copies with no pure black in them, so that black is exactly what a tool masked."""
    source, boxes = scratch / f"turned-{turns}", defaultdict(list)
    source.mkdir()
    for row in csv.DictReader((kit / "scenes.csv").read_text().splitlines()):
        boxes[source / f"{Path(row['file']).stem}.png"].append(
            [max(0, int(row[c])) for c in ("x1", "y1", "x2", "y2")]
        )
    for path in (kit / "scenes").iterdir():
        pixels = np.rot90(np.asarray(Image.open(path).convert("RGB")).clip(1), turns)
        Image.fromarray(pixels).save(source / f"{path.stem}.png")
    commands = tools(kit, deface, source, scratch / f"turned-{turns}-out")
    for name in ("faces", "deface"):
        command, output = commands[name]
        seconds(command)
        covered, masked = [], []
        for path, faces in boxes.items():
            # A picture that was held back counts as not covered.
            mask = ~np.asarray(Image.open(output(path) if output(path).exists() else path)).any(axis=2)
            mask = np.rot90(mask, -turns)
            covered += [mask[y1:y2, x1:x2].mean() >= COVERED for x1, y1, x2, y2 in faces]
            masked.append(mask.mean())
        print(
            f"{name} at {90 * turns}°: covers {np.mean(covered):.1%} of {len(covered)}, masks {np.mean(masked):.1%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kit", type=Path)
    parser.add_argument("deface")
    parser.add_argument("parts", nargs="+", choices=["coverage", "speed", "large"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        scenes = sorted((options.kit / "scenes").iterdir())
        small, large = scratch / "small", scratch / "large"
        small.mkdir()
        large.mkdir()
        for path, copy in product(scenes, range(10)):
            (small / f"{copy}-{path.name}").write_bytes(path.read_bytes())
        for index in range(4):
            tiles = [
                np.asarray(Image.open(path).convert("RGB").resize((1000, 1000))) for path in scenes[index::8]
            ]
            mosaic = np.vstack([np.hstack(tiles[row : row + 4]) for row in (0, 4, 8)])
            Image.fromarray(mosaic).save(large / f"{index}.jpg", quality=90)
        for turns in range(4) if "coverage" in options.parts else ():
            coverage(options.kit, options.deface, scratch, turns)
        if "speed" in options.parts:
            race(
                f"{10 * len(scenes)} scenes:",
                tools(options.kit, options.deface, small, scratch / "small-out"),
            )
        if "large" in options.parts:
            race(
                "4 photos of 12 megapixels:", tools(options.kit, options.deface, large, scratch / "large-out")
            )


if __name__ == "__main__":
    main()
