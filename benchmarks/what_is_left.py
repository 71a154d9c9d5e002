"""What a redacted picture still tells, how well replacements do, and what a seal costs.

python benchmarks/what_is_left.py KIT WORK attributes   on `ids`, and how often shuffled labels would fail
python benchmarks/what_is_left.py KIT WORK bodies       on the clips, before and after --cover people
python benchmarks/what_is_left.py KIT WORK k-same-net   on `portraits`, against every attacker
python benchmarks/what_is_left.py KIT WORK pose [DIR]   of 40 faces; DIR is WORK/portraits after any other tool
python benchmarks/what_is_left.py KIT WORK seal
"""

import shutil
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyrage
from PIL import Image

import faceaudit
from faceaudit.audits.reidentification import attributes as reading
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import face_at, main_face
from faceaudit.regions.faces.pose import Pose
from faceaudit.results import metrics
from faceaudit.results.verdict import grouped

KIT, WORK = map(Path, sys.argv[1:3])
DETECTOR = {"detector": KIT / "models/yunet_2023mar.onnx"}
MODELS = DETECTOR | {"recognizer": KIT / "models/recognizer.onnx"}
DRAWING = {"diffusion_model": KIT / "models/mini-diffusion"}


def show(result, name):
    (WORK / f"{name}.json").write_text(result.to_json())
    for ruling in grouped(result):
        worst = ruling.worst
        print(
            f"{ruling.subject}, {ruling.view}: {worst.accuracy:.1%} of {worst.people} people, chance "
            f"{worst.chance:.1%}, leakage {worst.leakage.value:.2f} by {worst.attack}"
        )
    print(result.verdict, *result.utility, flush=True)


def attributes():
    """The limit ends the attacks on identity early, and changes none on attributes."""
    with patch.object(reading, "held_out_scores", wraps=reading.held_out_scores) as spy:
        given = {"gallery": KIT / "ids", "labels": KIT / "labels.csv", "method": ["blur:31", "black-box"]}
        show(faceaudit.redact_test(**given, **MODELS, max_leakage=0.05), "attributes")
    # The first attribute, under the first method's two attacks in both views. One that is clearly over 0 would fail.
    calls, rng, failures = [call.args for call in spy.call_args_list[:16:4]], np.random.default_rng(0), []
    for seed in range(60):
        truth = rng.permutation(calls[0][4])
        tested = np.where(np.isin(np.arange(len(truth)), calls[0][2][calls[0][3]]), truth, -1)
        scores = (reading.held_out_scores(*call[:4], truth, seed) for call in calls)
        failures.append(any(metrics.leakage(metrics.leaders(one), tested, 4).low > 0 for one in scores))
    print(f"Shuffled labels: {sum(failures)} of {len(failures)} would fail a limit of 0")


def bodies():
    for cover in ("faces", "people"):
        out = WORK / f"clips-{cover}"
        faceaudit.redact(KIT / "videos", out=out, cover=cover, **DETECTOR)
        show(
            faceaudit.redact_test(released=out, originals=KIT / "videos", max_leakage=0.25, **MODELS),
            out.name,
        )


def k_same_net():
    """Studio portraits are the hard case, since a person's two photos share their pose and light."""
    given = {"gallery": KIT / "portraits/gallery", "probes": KIT / "portraits/probes"}
    show(faceaudit.redact_test(**given, method="k-same-net:5", **MODELS, **DRAWING), "k-same-net")


def pose(other=None):
    """Roll is by the detector's score over several turns, and yaw by how far the nose lies from between the eyes."""
    source, detector = WORK / "portraits", FaceDetector(DETECTOR["detector"])
    source.mkdir(exist_ok=True)
    tilts = np.random.default_rng(0).uniform(-25, 25, 40)  # the photos come with the eyes level
    for number, (path, tilt) in enumerate(
        zip(list_pictures(KIT / "wild/probes")[100:140], tilts, strict=True)
    ):
        Image.open(path).rotate(tilt, Image.Resampling.BICUBIC).save(source / f"{number}.jpg", quality=95)

    def angles(pixels, face):
        left, right, nose = face.landmarks[:3] @ (1, 1j)
        aside = (
            (nose - (left + right) / 2) / (right - left)
        ).real  # a nose is half as deep as the eyes are apart
        return np.degrees([np.angle(Pose.seen(pixels, face.box, detector).axis), np.arctan(2 * aside)])

    for method in [other] if other else ("generative", "k-same-net"):
        out, pairs = Path(other or WORK / method), []
        if not other:
            faceaudit.redact(source, out=out, method=method, cover="faces", **DETECTOR, **DRAWING)
        for path in (photos := list_pictures(source)):
            clear, shown = read_picture(path), read_picture(out / path.relative_to(source))
            if new := face_at(shown, (old := main_face(clear, detector)).box, detector):
                pairs.append((angles(clear, old), angles(shown, new)))
        before, after = np.transpose(pairs, (1, 2, 0))
        for name, was, now in zip(("roll", "yaw"), before, after, strict=True):
            print(
                f"{method}, {name}: {np.abs(was - now).mean():.1f}° off, correlation {np.corrcoef(was, now)[0, 1]:.2f}"
            )
        print(f"{len(pairs)} of {len(photos)} faces are still found", flush=True)


def seal():
    key = str(pyrage.x25519.Identity.generate().to_public())
    for folder in ("scenes", "wild/probes"):
        times = {None: [], key: []}
        for given in [*times] * 4:
            shutil.rmtree(WORK / "sealing", ignore_errors=True)
            start = time.perf_counter()
            faceaudit.redact(KIT / folder, out=WORK / "sealing/out", cover="faces", seal=given, **DETECTOR)
            times[given].append(time.perf_counter() - start)
        print(f"{folder}, faces alone: {min(times[None]):.2f} s, and {min(times[key]):.2f} s with a seal")


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    parts = {
        "attributes": attributes,
        "bodies": bodies,
        "k-same-net": k_same_net,
        "pose": pose,
        "seal": seal,
    }
    parts[sys.argv[3]](*sys.argv[4:])
