"""Larger and other inputs, made from the kit once and kept in a work folder."""

import csv
import os
import shutil
from functools import wraps

import numpy as np
from PIL import Image


def kept(name):
    """The method fills a path, and is skipped if an earlier run has."""

    def decorate(make):
        @wraps(make)
        def path(self):
            target, draft = self.work / name, self.work / "draft" / name
            if not target.exists():
                draft.parent.mkdir(parents=True, exist_ok=True)
                make(self, draft)
                draft.rename(target)
            return target

        return property(path)

    return decorate


def linked(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    os.link(source, target)


def enlarged(source, target, most=None):
    """Each picture as a JPEG of 12 megapixels, with a sensor's noise, which is what makes one slow to decode."""
    noise = np.random.default_rng(0).integers(0, 9, (4000, 3000, 1), np.uint8)
    for photo in sorted(source.rglob("*.*"))[:most]:
        picture = Image.open(photo).convert("RGB")
        pixels = np.asarray(
            picture.resize((3000, 4000), box=(picture.width / 8, 0, picture.width * 7 / 8, picture.height))
        )
        path = (target / photo.relative_to(source)).with_suffix(".jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.minimum(pixels, 247) + noise).save(path, quality=92)


def repeated(source, target, times):
    shutil.copytree(source, target)
    for photo in list(target.rglob("*.*")):
        for copy in range(1, times):
            linked(photo, photo.with_stem(f"{photo.stem}-{copy}"))


def saved(network, path):
    import torch

    torch.save(network.state_dict(), path)


class Inputs:
    def __init__(self, kit, work):
        self.kit, self.work = kit, work

    @kept("1000-tuples")
    def tuples(self, path):
        repeated(self.kit / "attack-sets/gender", path, 10)

    @kept("eyeglasses")
    def large_tuples(self, path):
        for value in ("eyeglasses", "no_eyeglasses"):
            enlarged(self.kit / "attack-sets/eyeglasses" / value, path / value)

    @kept("large-verify")
    def large_verify(self, path):
        for person in sorted((self.kit / "ids-test").iterdir())[:100]:
            enlarged(person, path / person.name, 1)

    @kept("hair_color")
    def candidates(self, path):
        repeated(self.kit / "candidates/hair_color", path, 10)

    @kept("960-scenes")
    def scenes(self, path):
        repeated(self.kit / "scenes", path, 10)

    @kept("scenes-release")
    def redacted_scenes(self, path):
        self._redact("scenes", path)

    @kept("videos-release")
    def redacted_videos(self, path):
        self._redact("videos", path)

    def _redact(self, part, path):
        import faceaudit

        review = self.work / f"{path.name}-review"
        faceaudit.redact(self.kit / part, out=path, review=review, detector=self.kit / "models/yunet.onnx")

    @kept("large-portraits")
    def large_portraits(self, path):
        for part in ("gallery", "probes", "released-by-deface"):
            enlarged(self.kit / "portraits" / part, path / part, 40)

    @kept("5000-people")
    def people(self, path):
        """Up to eight photos each. The kit's 300 come back under other tints, so only the times mean anything."""
        folders = sorted((self.kit / "ids").iterdir())
        rng = np.random.default_rng(0)
        for person in range(5000):
            (path / f"{person:04}").mkdir(parents=True)
            photos = sorted(folders[person % len(folders)].iterdir())
            tint = rng.uniform(0.7, 1, 3)
            for index, photo in enumerate(photos[:8]):
                pixels = np.asarray(Image.open(photo).convert("RGB")) * tint
                Image.fromarray(pixels.astype(np.uint8)).save(path / f"{person:04}/{index}.jpg", quality=90)

    @kept("5000-people.csv")
    def people_labels(self, path):
        with (self.kit / "labels.csv").open() as file:
            gender = [row["gender"] for row in csv.DictReader(file)]
        rows = (f"{person:04},{gender[person % len(gender)]}" for person in range(5000))
        path.write_text("\n".join(["class,gender", *rows]))

    @kept("200000-photos")
    def photos(self, path):
        """As many photos and columns as CelebA has."""
        repeated(self.kit / "photos", path / "photos", 100)
        with (self.kit / "photos.csv").open() as file:
            gender = {row["file"][:4]: row["gender"] for row in csv.DictReader(file)}
        names = sorted(photo.name for photo in (path / "photos").iterdir())
        flags = np.random.default_rng(0).choice(["-1", "1"], (len(names), 39)).tolist()
        rows = (
            " ".join([name, "1" if gender[name[:4]] == "male" else "-1", *row])
            for name, row in zip(names, flags, strict=True)
        )
        header = " ".join(["Male", *(f"Flag_{n}" for n in range(39))])
        (path / "attributes.txt").write_text("\n".join([str(len(names)), header, *rows]))

    @kept("densenet.pt")
    def densenet(self, path):
        import torchvision

        saved(torchvision.models.densenet121(num_classes=5000), path)

    @kept("vit.pt")
    def vit(self, path):
        import timm

        saved(timm.create_model("vit_tiny_patch16_224"), path)

    @kept("target.onnx")
    def onnx(self, path):
        import torch

        from faceaudit.models.loading import load_model
        from faceaudit.models.options import ModelOptions

        network = load_model(self.kit / "models/target.pt", ModelOptions()).network
        example, free = (torch.zeros(2, 3, 128, 128),), [{0: "batch"}]
        torch.onnx.export(network, example, path, dynamic_shapes=free, external_data=False, verbose=False)

    @kept("results")
    def results(self, path):
        import faceaudit

        kit = self.kit
        audit = faceaudit.infer(
            kit / "models/target.pt", kit / "attack-sets", labels=kit / "labels.csv", size=128
        )
        audit.save(path / "infer.json")
        faceaudit.redact_test(gallery=kit / "orl", faces="whole").save(path / "redact-test.json")

    @kept("faceaudit.toml")
    def settings(self, path):
        kit = self.kit
        path.write_text(
            f"max_leakage = 0.25\n[[infer]]\nmodel = '{kit}/models/target.pt'\nattack_set = '{kit}/attack-sets'\n"
            f"labels = '{kit}/labels.csv'\nverify = '{kit}/ids-test'\nsize = 128\n"
            f"[[redact-test]]\nmethod = 'blur'\ngallery = '{kit}/ids'\nprobes = '{kit}/ids-test'\n"
            f"recognizer = '{kit}/models/recognizer.onnx'\ndetector = '{kit}/models/yunet.onnx'\n"
        )
