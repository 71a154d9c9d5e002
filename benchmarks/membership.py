"""`membership` beside the black-box attack of the Adversarial Robustness Toolbox (ART), on the same queries.

    python benchmarks/membership.py KIT [--strangers N] [--peer PYTHON]

`--peer` is a Python that has torchvision and `adversarial-robustness-toolbox`. Each side is a fresh process that reads
the photos, asks target.pt about each as it is, mirrored and closer, and judges everyone with an attack that was fitted
to the other nine tenths. ART's attack is its default network, on the sorted mean logits, and its thresholds are set on
the judged strangers themselves, which favours it.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def art(kit, strangers):
    import numpy as np
    import torch
    import torchvision
    from art.attacks.inference.membership_inference import MembershipInferenceBlackBox
    from art.estimators.classification import PyTorchClassifier
    from PIL import Image

    started = time.perf_counter()
    torch.manual_seed(0)
    network = torchvision.models.resnet18(num_classes=300)
    weights = torch.load(kit / "models" / "target.pt")["model_state_dict"]
    network.load_state_dict({name.removeprefix("model."): tensor for name, tensor in weights.items()})
    classifier = PyTorchClassifier(
        network, torch.nn.CrossEntropyLoss(), (3, 128, 128), 300, preprocessing=(0.5, 0.5)
    )
    fresh, others = sorted(kit.glob("ids-test/*/*")), sorted(strangers.iterdir())
    pictures = [Image.open(file).convert("RGB") for file in (*fresh, *others)]
    changes = (
        lambda picture: picture,
        lambda picture: picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        lambda picture: picture.crop((10, 10, 118, 118)).resize((128, 128), Image.Resampling.BILINEAR),
    )
    inputs = (
        np.stack(list(map(change, pictures))).transpose(0, 3, 1, 2) / np.float32(255) for change in changes
    )
    logits = np.sort(np.mean(list(map(classifier.predict, inputs)), axis=0), axis=1)
    queried = time.perf_counter() - started
    person = np.array([int(file.parent.name) for file in fresh] + list(range(300, 300 + len(others))))
    member, scores = person < 300, np.zeros(len(person))
    for held in (person % 10 == fold for fold in range(10)):
        attack = MembershipInferenceBlackBox(classifier)
        attack.fit(pred=logits[~held & member], test_pred=logits[~held & ~member])
        scores[held] = attack.infer(None, pred=logits[held], probabilities=True).ravel()

    def found(threshold):
        return np.average(scores[member] > threshold, weights=1 / np.bincount(person)[person[member]])

    leakage = max(found(threshold) - np.mean(scores[~member] > threshold) for threshold in scores)
    rates = [found(np.quantile(scores[~member], 1 - rate, method="weibull")) for rate in (0.01, 0.001)]
    print(json.dumps([queried, leakage, *rates]))


def timed(*command):
    started = time.perf_counter()
    printed = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - started, json.loads(printed)


def main(kit, count, peer):
    with tempfile.TemporaryDirectory() as strangers:
        for photo in sorted((kit / "photos").iterdir())[:count]:
            shutil.copy(photo, strangers)
        given = [
            "--model",
            kit / "models" / "target.pt",
            "--members",
            kit / "ids-test",
            "--strangers",
            strangers,
        ]
        ours, result = timed(sys.executable, "-m", "faceaudit", "membership", *given, "--json", "-")
        theirs, (queried, *figures) = timed(peer, __file__, kit, "--child", strangers)
    print("leakage, and found at 1% and 0.1% false positives")
    for finding in (finding for finding in result["findings"] if finding["gated"]):
        found = {one["rate"]: round(one["share"]["value"], 3) for one in finding["membership"]["found"]}
        print(f"{finding['attack']}: {finding['leakage']['value']:.3f}", found.get(0.01), found.get(0.001))
    print("ART:", *(f"{figure:.3f}" for figure in figures))
    print(
        f"{ours:.0f} s; ART {theirs:.0f} s, of which {queried:.0f} s are queries: {theirs / ours:.2f}× faster"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--strangers", type=int)
    parser.add_argument("--peer", default=sys.executable)
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    parsed = parser.parse_args()
    art(parsed.kit, parsed.child) if parsed.child else main(parsed.kit, parsed.strangers, parsed.peer)
