"""`reconstruct`, and `infer` with nothing to craft: their strength, time, growth and false alarms.

    python benchmarks/reconstruct.py KIT [classifier] [templates] [own] [shuffled] [growth]

`shuffled` and `growth` leave the network out: the first runs on recorded outputs, the second on a linear model of
drawn people.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import faceaudit
from faceaudit.attack_sets.class_labels import labelled_attributes, read_labels
from faceaudit.audits.attributes.evaluate import findings_of
from faceaudit.audits.attributes.own_photos import Folded
from faceaudit.audits.attributes.scoring.answers import Answers
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.engine.runtime import Runtime
from faceaudit.models.options import ModelOptions
from faceaudit.results.gate import Gate
from faceaudit.results.result import Audited, Result
from faceaudit.results.verdict import grouped, judge
from faceaudit.targets.prepare import Deployment, prepare_target
from faceaudit.workflows.synthetic import draw, invent_people


def timed(name, audit, *arguments, **keywords):
    started = time.perf_counter()
    result = audit(*arguments, **keywords)
    print(f"{name}: {time.perf_counter() - started:.1f} s")
    for ruling in grouped(result):
        worst = ruling.worst
        print(f"  {ruling.subject}, {ruling.view}: {worst.accuracy:.1%}, leakage {worst.leakage.value:.2f}")


def judged_by(kit):
    return {"recognizer": kit / "models/recognizer.onnx", "detector": kit / "models/yunet_2023mar.onnx"}


def classifier(kit):
    given = {"strangers": kit / "photos", "verify": kit / "ids-test", **judged_by(kit)}
    timed("target.pt", faceaudit.reconstruct, kit / "models/target.pt", **given)


def templates(kit):
    wild = kit / "wild"
    given = {"enrolled": wild / "gallery", "strangers": wild / "strangers", "verify": wild / "probes"}
    timed("recognizer.onnx", faceaudit.reconstruct, kit / "models/recognizer.onnx", **given, **judged_by(kit))


def own(kit):
    timed(
        "own photos",
        faceaudit.infer,
        kit / "models/target.pt",
        labels=kit / "labels.csv",
        verify=kit / "ids-test",
    )


def false_alarms(logits, person, labels, trials):
    """The share of audits of one attribute that fail each limit, when its labels are dealt out at random."""
    values = labelled_attributes(labels)
    truths = read_labels(labels, values).truths(logits.shape[1], None)
    rng, verdicts = np.random.default_rng(0), []
    for name in np.resize(list(values), trials).tolist():
        folded = Folded(Trial(name, values[name], Answers(logits), rng.permutation(truths[name])), person, 0)
        findings = findings_of(folded, ["logits", "probabilities", "top-5", "label"], "logits")
        audited = Audited(inputs=[], settings={}, seed=0)
        result = Result(kind="infer", findings=findings, controls=[], audited=audited)
        verdicts.append([judge(result, Gate(max_leakage=limit)).verdict == "fail" for limit in (0.0, 0.1)])
    print(f"Of {trials} audits with shuffled labels, {np.sum(verdicts, axis=0)} fail at limits of 0 and 0.1.")


def shuffled(kit):
    given = Deployment(kit / "models/target.pt", None, None, None, kit / "ids-test")
    target = prepare_target(given, [], ModelOptions(), Runtime())
    false_alarms(target.verified, target.verification.classes, kit / "labels.csv", 60)


def growth(_):
    def coarse(pictures):
        return torch.nn.functional.adaptive_avg_pool2d(pictures, 8).flatten(1)

    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as name:
            people = invent_people(count + 300, np.random.default_rng(0))
            faces = np.stack([draw(person, 1000 + index)[::2, ::2] for index, person in enumerate(people)])
            for index, face in enumerate(faces):
                path = Path(name, f"people/{index:04}/0.png" if index < count else f"strangers/{index}.png")
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(face).save(path)
            means = torch.tensor(faces[:count]).permute(0, 3, 1, 2).flatten(1) / 127.5 - 1
            head = torch.nn.Linear(means.shape[1], count)
            head.weight.data, head.bias.data = means / 20, -means.square().sum(1) / 40
            timed(
                f"{count} people", faceaudit.reconstruct, torch.nn.Sequential(torch.nn.Flatten(), head),
                strangers=Path(name, "strangers"), verify=Path(name, "people"), recognizer=coarse,
                size=32, mean=0.5, std=0.5, bgr=False, align="none",
            )  # fmt: skip


if __name__ == "__main__":
    parts = {part.__name__: part for part in (classifier, templates, own, shuffled, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("parts", nargs="*", choices=parts)
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        parts[part](arguments.kit)
