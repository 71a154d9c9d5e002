"""What `redact` leaves of an ordinary dataset, and what its audit then names.

python -m benchmarks.ordinary_dataset KIT WORK coco plates memory
"""

import csv
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml
from PIL import Image
from pycocotools.coco import COCO

import faceaudit
from benchmarks.redact_speed import redact_command
from faceaudit.data.pictures import read_picture
from faceaudit.redaction.masks import Mask
from faceaudit.regions.geometry import window
from faceaudit.regions.text.reading import letters_read

COVERED = 0.9  # of a plate's box


def masked(picture, kind=None):
    shape = read_picture(picture.source).shape[:2]
    mask = np.zeros(shape, bool)
    for region in picture.regions:
        if kind in (None, region.kind):
            mask[window(Mask(margin=0.25).of(region.kind).box(region.box), shape)] = True
    return mask


def named_by_audit(kit, released, originals, work):
    result = faceaudit.redact_test(
        released=released, originals=originals, detector=kit / "models/yunet_2023mar.onnx", quick=True,
        per_photo=work / "named.csv",
    )  # fmt: skip
    named = defaultdict(set)
    for row in csv.DictReader((work / "named.csv").read_text().splitlines()):
        if row["reason"] != "named":
            named[row["reason"]].add(Path(row["file"]).name)
    print({reason: (len(files), sorted(files)[:8]) for reason, files in named.items()}, result.verdict)


def with_coco_and_voc(root):
    """The kit has YOLO's labels. The same are written in the two other formats."""
    names = yaml.safe_load((root / "data.yaml").read_text())["names"]
    whole = {
        "images": [],
        "annotations": [],
        "categories": [{"id": n, "name": name} for n, name in names.items()],
    }
    (root / "Annotations").mkdir()
    for photo in sorted(root.glob("images/*")):
        (width, height), labels = Image.open(photo).size, root / f"labels/{photo.stem}.txt"
        image = {"id": int(photo.stem), "file_name": photo.name, "width": width, "height": height}
        whole["images"].append(image | {"flickr_url": f"https://example.org/{photo.name}"})
        xml = f"<filename>{photo.name}</filename><size><width>{width}</width><height>{height}</height></size>"
        for line in labels.read_text().splitlines() if labels.exists() else ():
            label, x, y, across, down = map(float, line.split())
            box = [(x - across / 2) * width, (y - down / 2) * height, across * width, down * height]
            own = {"image_id": image["id"], "category_id": int(label), "bbox": box, "area": box[2] * box[3]}
            whole["annotations"].append(own | {"id": len(whole["annotations"]) + 1, "iscrowd": 0})
            corners = zip(
                ("xmin", "ymin", "xmax", "ymax"), (*box[:2], box[0] + box[2], box[1] + box[3]), strict=True
            )
            sides = "".join(f"<{tag}>{round(value)}</{tag}>" for tag, value in corners)
            xml += f"<object><name>{names[int(label)]}</name><bndbox>{sides}</bndbox></object>"
        (root / f"Annotations/{photo.stem}.xml").write_text(f"<annotation>{xml}</annotation>")
    (root / "instances.json").write_text(json.dumps(whole))


def coco(kit, work):
    source, out = shutil.copytree(kit / "coco", work / "in", copy_function=shutil.copyfile), work / "out"
    with_coco_and_voc(source)
    done = faceaudit.redact(source, out=out, detector=kit / "models/yunet_2023mar.onnx")
    before, after = (COCO(folder / "instances.json") for folder in (source, out))
    labelled = [one for one in done.pictures if (source / f"labels/{one.source.stem}.txt").exists()]
    nobody = [one for one in labelled if not before.getAnnIds(int(one.source.stem), [0])]
    areas = np.array([masked(one, "face").mean() for one in nobody])
    intact = sum(one.output and np.array_equal(*map(Image.open, (one.source, one.output))) for one in nobody)
    print(
        f"Of {len(nobody)} photos of nobody, {np.mean(areas == 0):.1%} have no face mask, {areas.mean():.2%} is under "
        f"one, {intact} are intact, and {sum(not one.output for one in nobody)} are held back. "
        f"{len(done.held_back)} of all {len(done.pictures)} are."
    )

    def objects(path):
        return [
            [text.strip() for text in one.itertext() if text.strip()]
            for one in ElementTree.parse(path).iter("object")
        ]

    readers = {
        "labels/{}.txt": lambda path: path.read_text().split(),
        "Annotations/{}.xml": objects,
        "masks/{}.png": lambda path: np.asarray(Image.open(path)).tobytes(),
    }
    stems = [one.source.stem for one in done.pictures if one.output]
    for pattern, read in readers.items():
        names = [name for name in map(pattern.format, stems) if (source / name).exists()]
        print(
            f"{pattern}: {sum(read(source / name) == read(out / name) for name in names)} of {len(names)} unchanged"
        )
    same = sum(before.imgToAnns[int(stem)] == after.imgToAnns[int(stem)] for stem in stems)
    print(f"COCO: {same} of {len(stems)} unchanged")
    named_by_audit(kit, out, source, work)


def plates(kit, work):
    done = faceaudit.redact(kit / "plates", out=work / "out", detector=kit / "models/yunet_2023mar.onnx")
    pictures = {one.source.name: one for one in done.pictures}
    covered, readable, areas = [], [], []
    for row in csv.DictReader((kit / "plates.csv").read_text().splitlines()):
        picture, (x1, y1, x2, y2) = pictures[row["file"]], (int(row[key]) for key in ("x1", "y1", "x2", "y2"))
        areas.append((mask := masked(picture)).mean() if picture.output else np.nan)
        covered.append(picture.output and mask[window((x1, y1, x2, y2), mask.shape)].mean() >= COVERED)
        corners = np.float32([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])
        readable.append(
            picture.output and letters_read(read_picture(picture.output), corners, 0.5, False) >= 3
        )
    print(
        f"{np.mean(np.array(covered, bool)):.1%} covered, {np.mean(np.array(readable, bool)):.1%} readable, "
        f"{np.nanmean(areas):.2%} of the area, {len(done.held_back)} held back"
    )
    named_by_audit(kit, kit / "plates", None, work)


def memory(kit, work):
    """Small pictures, so that whatever is kept for each would show."""
    for count in (1000, 10000):
        (source := work / f"in-{count}").mkdir()
        photos = [Image.open(path).resize((96, 96)) for path in sorted(kit.glob("portraits/probes/*/*"))]
        for number in range(count):
            photos[number % len(photos)].save(source / f"{number}.jpg", comment=str(number))
        process = subprocess.Popen(
            redact_command(kit, source, work / f"out-{count}"), stdout=subprocess.DEVNULL
        )
        print(f"{count} pictures: at most {os.wait4(process.pid, 0)[2].ru_maxrss >> 10} MB")


if __name__ == "__main__":
    for part in (coco, plates, memory):
        if part.__name__ in sys.argv[3:]:
            (folder := Path(sys.argv[2], part.__name__)).mkdir(parents=True)
            part(Path(sys.argv[1]), folder)
