"""Event photos with no names: the audit with no gallery, and `--keep-people`.

python benchmarks/event_photos.py KIT blur:9 blur:31 black-box consent
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import faceaudit
from faceaudit.data.files import subfolders
from faceaudit.data.pictures import list_pictures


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


if __name__ == "__main__":
    for part in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as temporary:
            if part == "consent":
                consent(Path(sys.argv[1]), Path(temporary))
            else:
                unnamed(Path(sys.argv[1]), part, Path(temporary))
