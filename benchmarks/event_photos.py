"""Event photos with no names: the audit with no gallery, `--keep-people`, and the review page at 10,000 pictures.

python benchmarks/event_photos.py KIT blur:9 blur:31 black-box consent page
"""

import os
import shutil
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

import faceaudit
from faceaudit.data.files import subfolders
from faceaudit.data.pictures import list_pictures
from faceaudit.workflows import redact as command


def unnamed(kit, method, scratch):
    """The gallery, poured into one folder under names that say nothing."""
    models = {"detector": kit / "models/yunet.onnx", "recognizer": kit / "models/recognizer.onnx"}
    (photos := scratch / "photos").mkdir()
    for number, photo in enumerate(np.random.default_rng(0).permutation(list_pictures(kit / "wild/gallery"))):
        shutil.copy(photo, photos / f"{number}{photo.suffix}")
    faceaudit.redact(photos, out=scratch / "out", method=method, detector=models["detector"])
    limit = {"max_leakage": 0.25} if method != "blur:31" else {}
    result = faceaudit.redact_test(released=scratch / "out", originals=photos, **models, **limit)
    print(
        method,
        result.verdict,
        _best(result),
        next(c.summary for c in result.controls if c.name == "grouping"),
        result.release,
    )
    if method == "blur:31":
        named = faceaudit.redact_test(
            gallery=kit / "wild/gallery", method=method, faces="detect", margin=0.25, **models
        )
        print("With the true identities", _best(named))


def _best(result):
    return {
        view: f"{max(f.accuracy for f in found):.1%}"
        for (_, view), found in result.by_subject_and_view().items()
    }


def consent(kit, scratch):
    models = {"detector": kit / "models/yunet.onnx", "recognizer": kit / "models/recognizer.onnx"}
    agreed = subfolders(kit / "wild/gallery")[::15]
    for person in agreed:
        shutil.copytree(person, scratch / "agreed" / person.name)
    for part in ("probes", "strangers"):
        done = faceaudit.redact(
            kit / "wild" / part, out=scratch / part, keep_people=scratch / "agreed", **models
        )
        kept = [
            p.source.parent.name in {one.name for one in agreed}
            for p in done.pictures
            if any(f.kept for f in p.faces)
        ]
        print(f"{part}: kept {sum(kept)} of the {len(agreed)} who agreed, and {len(kept) - sum(kept)} others")


def page(kit, scratch):
    from playwright.sync_api import sync_playwright

    (photos := scratch / "photos").mkdir()
    scenes = list_pictures(kit / "scenes")
    for number, scene in enumerate(scenes):
        shutil.copy(scene, photos / f"{number}.jpg")
    writing, real = [], command.write_review
    command.write_review = lambda *given: writing.append(
        -time.perf_counter() + (real(*given) or time.perf_counter())
    )
    start = time.perf_counter()
    done = faceaudit.redact(photos, out=scratch / "out", detector=kit / "models/yunet.onnx")
    print(
        f"The review folder takes {writing[0] / (time.perf_counter() - start - writing[0]):.1%} on top of the rest"
    )
    # The same boxes for 10,000 copies, so that only the page is timed.
    header, *rows = done.boxes.read_text().splitlines()
    copies = range(1, -(-10_000 // len(scenes)))
    for copy, number in product(copies, range(len(scenes))):
        os.link(photos / f"{number}.jpg", photos / f"{copy}-{number}.jpg")
    done.boxes.write_text("\n".join([header, *rows, *(f"{copy}-{row}" for copy in copies for row in rows)]))
    done = faceaudit.redact(photos, out=scratch / "out")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        tab.goto(done.page.as_uri())
        tab.locator(".box").first.wait_for()
        opened = time.perf_counter() - start
        step = """async () => {
            const start = performance.now();
            document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "c", bubbles: true}));
            await document.getElementById("picture").decode();
            await new Promise(requestAnimationFrame);
            return performance.now() - start;
        }"""
        steps = [tab.evaluate(step) for _ in range(30)]
    print(
        f"{len(done.pictures)} pictures: open in {opened:.2f} s; the next in {np.median(steps):.0f} ms, at "
        f"most {max(steps):.0f}"
    )


if __name__ == "__main__":
    for part in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as temporary:
            special = {"consent": consent, "page": page}.get(part)
            special(Path(sys.argv[1]), Path(temporary)) if special else unnamed(
                Path(sys.argv[1]), part, Path(temporary)
            )
