"""`faceaudit review` in Chromium: 10,000 pictures, and any frame of a ten-minute 1080p clip.

python benchmarks/review.py KIT SCRATCH pictures video

What is made in SCRATCH is used again by later runs.
"""

import csv
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import faceaudit
from faceaudit.data.output import write_table
from faceaudit.data.pictures import list_pictures
from faceaudit.data.video import read_video
from faceaudit.regions.box_entries import version_of

# From an action until the frame after the condition holds, in milliseconds.
TIMED = """async () => {
    const $ = (id) => document.getElementById(id), start = performance.now();
    const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    %s;
    do await new Promise(requestAnimationFrame); while (!(%s));
    return performance.now() - start;
}"""
SHOWN = "$('sheet').style.visibility === '' && $('boxes').children.length"
SETTLED = "$('panes').ariaBusy === 'false'"


@contextmanager
def reviewing(release):
    """The server is killed, so that it updates nothing."""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        words = [sys.executable, "-m", "faceaudit", "review", release, "--no-browser"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
            try:
                address, ready = server.stdout.readline().strip(), time.perf_counter()
                tab.goto(address)
                tab.evaluate(TIMED % ("", SHOWN))
                print(
                    f"The address after {ready - start:.2f} s, the page {time.perf_counter() - ready:.2f} s later"
                )
                yield tab
            finally:
                server.kill()


def tell(what, milliseconds):
    print(f"{what}: {np.median(milliseconds):.0f} ms, at most {max(milliseconds):.0f}")


def pictures(kit, scratch):
    """Three boxes each. The first twenty are group photos, the next ten have 12 megapixels, and the rest are tiny."""
    photos, scenes, chance = scratch / "photos", list_pictures(kit / "scenes"), np.random.default_rng(0)
    if not (scratch / "release").exists():
        photos.mkdir(parents=True)
        for number in range(10_000):
            picture = Image.fromarray(chance.integers(0, 255, (32, 32, 3), np.uint8))
            picture = Image.open(scenes[number]) if number < 30 else picture
            (picture.resize((4000, 3000)) if 20 <= number < 30 else picture).save(photos / f"{number:05}.jpg")
        rows = ([f"{number:05}.jpg", x, 2, x + 8, 12] for number in range(10_000) for x in (1, 11, 21))
        write_table(scratch / "boxes.csv", ["file", "x1", "y1", "x2", "y2"], rows)
        faceaudit.redact(photos, out=scratch / "release", faces=scratch / "boxes.csv", detector="none")
        table = scratch / "release-review/boxes.csv"
        table.write_text(table.read_text().replace("no detector searched it", ""))
    with reviewing(scratch / "release") as tab:

        def after(pause, action, condition):
            time.sleep(pause)
            return tab.evaluate(TIMED % (action, condition))

        tell("Next photo, two a second", [after(0.5, "press('n')", SETTLED) for _ in range(19)])
        tell("Next at 12 megapixels, one a second", [after(1, "press('n')", SETTLED) for _ in range(10)])
        tell("Checked and next, two a second", [after(0.5, "press('c')", SETTLED) for _ in range(10)])
        tell(
            "An edit on disk",
            [after(0.5, "press('d')", "/out of/.test($('status').textContent)") for _ in range(5)],
        )
        tell("The release follows", [after(0, "press('r')", "/is up to/.test($('status').textContent)")])


def video(kit, scratch):
    """The clip and its redacted copy are both repeated without being encoded again, and so are its tracks."""
    clips, release = scratch / "clips", scratch / "clips-release"
    if not release.exists():
        clips.mkdir(parents=True)
        shutil.copy(kit / "videos/crowd_street.mp4", clips / "a.mp4")
        done = faceaudit.redact(clips, out=release, detector=kit / "models/yunet_2023mar.onnx")
        times = read_video(clips / "a.mp4").times
        length = times[-1] + times[1]
        repeats = int(600 // length) + 1
        for folder in (clips, release):
            words = [
                "-v",
                "error",
                "-stream_loop",
                str(repeats - 1),
                "-i",
                folder / "a.mp4",
                "-an",
                "-c",
                "copy",
            ]
            subprocess.run(["ffmpeg", *words, scratch / "long.mp4"], check=True)
            (scratch / "long.mp4").replace(folder / "a.mp4")
        with done.boxes.open(newline="") as file:
            short, version = list(csv.DictReader(file)), version_of(clips / "a.mp4")
        rows = [
            row | {"fingerprint": version, "track": int(row["track"]) * repeats + n}
            | {"seconds": f"{float(row['seconds']) + n * length:.3f}"}
            for n in range(repeats)
            for row in short
        ]  # fmt: skip
        write_table(done.boxes, list(rows[0]), (row.values() for row in rows))
    with reviewing(release) as tab:
        original, both = [], []
        for seconds in np.random.default_rng(0).uniform(0, 600, 15):
            tab.evaluate(TIMED % ("", SETTLED))
            seek = f"const was = $('frame').textContent; $('time').value = {seconds}; $('time').onchange()"
            original.append(tab.evaluate(TIMED % (seek, "$('frame').textContent !== was")))
            both.append(original[-1] + tab.evaluate(TIMED % ("", SETTLED)))
        tell("Any frame", original)
        tell("And the release's beside it", both)
        tell("The next frame of both", [tab.evaluate(TIMED % ("press('.')", SETTLED)) for _ in range(10)])
        tell(
            "An edit on disk",
            [tab.evaluate(TIMED % ("press('d')", "/out of/.test($('status').textContent)"))],
        )


if __name__ == "__main__":
    for part in sys.argv[3:]:
        {"pictures": pictures, "video": video}[part](Path(sys.argv[1]), Path(sys.argv[2]))
