"""`redact` and `redact-test` on video, beside deface.

python -m benchmarks.video KIT DEFACE coverage speed bare tracks memory
"""

import csv
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import cv2
import numpy as np

import faceaudit
from benchmarks.redact_speed import redact_command
from faceaudit.data.pictures import list_pictures, list_videos, read_picture
from faceaudit.redaction.methods.filters import pixelate
from faceaudit.regions.boxes import read_boxes
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import main_face
from faceaudit.regions.geometry import grown
from tests.filming import film, watch


def run_both(kit, deface, source, scratch):
    """The seconds that each tool takes for a folder, with solid boxes and otherwise its defaults."""
    (scratch / "deface").mkdir()
    commands = {
        "faceaudit": [redact_command(kit, source, scratch / "faceaudit", "faces")],
        "with text": [redact_command(kit, source, scratch / "with text")],
        "deface": [
            [deface, "--replacewith", "solid", clip, "-o", scratch / "deface" / clip.name]
            for clip in list_videos(source)
        ],
    }
    took = {}
    for tool, lines in commands.items():
        start = time.perf_counter()
        for line in lines:
            subprocess.run(line, capture_output=True, check=False)
        took[tool] = time.perf_counter() - start
    return took


def moving(picture, boxes, rng, frames=75):
    """A pan and a zoom, with spells of blur and of a bar passing over. Each frame has its faces, or None if hidden."""
    phase, blurred, hidden = rng.uniform(0, 6.3, 3), *rng.integers(5, frames - 15, 2)
    for number in range(frames):
        wave = np.sin(number / np.array([9, 13, 17]) + phase)
        warp = cv2.getRotationMatrix2D((208, 208), 0, 1.15 + 0.25 * wave[2])
        warp[:, 2] += wave[:2] * (45, 30)
        pixels = cv2.warpAffine(picture, warp, (416, 416), borderValue=(128,) * 3).clip(40, 255)
        if blurred <= number < blurred + 6:
            pixels = cv2.blur(pixels, (11, 3))
        left = 45 * (number - hidden) - 100
        pixels[:, max(left, 0) : max(left + 130, 0)] = 150
        moved = (boxes.reshape(-1, 2) @ warp[:, :2].T + warp[:, 2]).reshape(-1, 4).round().astype(int)
        shown = [
            box.min() >= 0 and box.max() < 416 and not left - (box[2] - box[0]) < box[0] < left + 130
            for box in moved
        ]
        yield pixels, [box if visible else None for box, visible in zip(moved, shown, strict=True)]


def coverage(kit, deface, scratch):
    rng, truth = np.random.default_rng(0), {}
    for path, faces in list(read_boxes(kit / "scenes.csv", [kit / "scenes"]).regions.items())[::6]:
        pictures, truth[path.stem] = zip(
            *moving(read_picture(path), np.array([f.box for f in faces]), rng), strict=True
        )
        film(scratch / "in" / f"{path.stem}.mp4", pictures)
    run_both(kit, deface, scratch / "in", scratch)
    covered, area = defaultdict(dict), defaultdict(list)
    for tool, name in product(("faceaudit", "deface"), truth):
        for (_, pixels), boxes in zip(watch(scratch / tool / f"{name}.mp4"), truth[name], strict=True):
            area[tool].append((black := pixels.max(axis=2) < 22).mean())
            for face, box in enumerate(boxes):
                if box is not None:
                    covered[tool].setdefault((name, face), []).append(
                        black[box[1] : box[3], box[0] : box[2]].mean() >= 0.9
                    )
    for tool, faces in covered.items():
        found = np.concatenate([frames for frames in faces.values() if any(frames)])
        bare = sum(len(frames) - sum(frames) for frames in faces.values())
        print(
            f"{tool}: found {sum(map(any, faces.values()))} of {len(faces)} faces, and covered "
            f"{found.mean():.1%} of their "
            f"frames ({np.sum(~found)} bare, {bare} with the faces never found); {np.mean(area[tool]):.1%} masked"
        )


def speed(kit, deface, scratch):
    took = run_both(kit, deface, kit / "videos", scratch)
    print(*(f"{tool} {seconds:.1f} s, {took['deface'] / seconds:.1f}×;" for tool, seconds in took.items()))


def bare(kit, deface, scratch):
    if not (scratch / "deface").exists():
        run_both(kit, deface, kit / "videos", scratch)
    for tool in ("with text", "deface"):
        listed = scratch / f"{tool}.csv"
        faceaudit.redact_test(
            released=scratch / tool,
            originals=kit / "videos",
            detector=kit / "models/yunet_2023mar.onnx",
            quick=True,
            per_photo=listed,
        )
        with listed.open() as file:
            rows = [row for row in csv.DictReader(file) if row["reason"] in ("untouched-face", "text")]
        print(
            f"{tool}: {len(rows)} sightings in single frames",
            dict(Counter((Path(row["file"]).stem, row["reason"]) for row in rows)),
        )


def tracks(kit, _, scratch):
    """The mosaic's grid stands still, and the face drifts under it."""
    rng = np.random.default_rng(0)
    detector = FaceDetector(kit / "models/yunet_2023mar.onnx")
    for path in list_pictures(kit / "wild/probes"):
        picture = read_picture(path)
        steps = np.cumsum(rng.normal(rng.normal(0, 0.4, 2), 0.5, (24, 2)), axis=0)
        x1, y1, x2, y2 = (
            (8 * np.round(np.divide(grown(main_face(picture, detector).box, *[0.1] * 4), 8)))
            .clip(0, 248)
            .astype(int)
        )
        clear = [
            cv2.warpAffine(
                picture,
                np.column_stack([np.eye(2), step - steps[12]]),
                (250, 250),
                borderMode=cv2.BORDER_REPLICATE,
            )
            for step in steps
        ]
        film(scratch / "originals" / path.parent.name / "clip.mp4", clear)
        for pixels in clear:
            pixels[y1:y2, x1:x2] = pixelate(pixels[y1:y2, x1:x2], 8)
        film(scratch / "released" / path.parent.name / "clip.mp4", clear)
    result = faceaudit.redact_test(
        released=scratch / "released", originals=scratch / "originals", gallery=kit / "wild/gallery",
        detector=detector.path, recognizer=kit / "models/recognizer.onnx", quick="--quick" in sys.argv,
    )  # fmt: skip
    best = defaultdict(float)
    for finding in result.findings:
        way = next(
            (way for way in ("pooled", "merged", "track") if finding.attack.endswith(way)), "one frame"
        )
        best[finding.view, way] = max(best[finding.view, way], finding.accuracy)
    print({key: f"{accuracy:.1%}" for key, accuracy in best.items()})


def memory(kit, _, scratch):
    """An hour of 720p: one of the kit's clips, repeated."""
    part, hour = scratch / "part.mp4", scratch / "in/hour.mp4"
    hour.parent.mkdir()
    rate = sys.argv[sys.argv.index("--rate") + 1] if "--rate" in sys.argv else "25"
    subprocess.run(
        [
            "ffmpeg",
            "-v",
            "error",
            "-i",
            kit / "videos/cuts_stage_audience.mp4",
            "-an",
            "-s",
            "1280x720",
            "-r",
            rate,
            "-preset",
            "ultrafast",
            part,
        ],
        check=True,
    )
    subprocess.run(
        ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", part, "-c", "copy", "-t", "3600", hour],
        check=True,
    )
    start = time.perf_counter()
    subprocess.run(
        [
            sys.executable,
            "-m",
            "faceaudit",
            "redact",
            hour.parent,
            "--out",
            scratch / "out",
            "--detector",
            kit / "models/yunet_2023mar.onnx",
        ],
        check=True,
        capture_output=True,
    )
    print(
        f"{time.perf_counter() - start:.0f} s, at most "
        f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for part in (coverage, speed, bare, tracks, memory):
            if part.__name__ in sys.argv:
                (folder := Path(temporary, "speed" if part is bare else part.__name__)).mkdir(exist_ok=True)
                part(Path(sys.argv[1]), sys.argv[2], folder)
