"""How many people `redact-test` names on the kit.

    python benchmarks/redact_test_strength.py KIT [PART...] [--deface PROGRAM] [--quick]

The parts are wild, one-photo, ids, orl, released, own, gated, guards and generative.
All but the last run if none is named. The kit's recogniser and detector stand in for the hub's.
With --quick, no network attacks.
"""

import argparse
import shlex
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageOps

from faceaudit.audits.reidentification.audit import redact_test
from faceaudit.data.pictures import list_pictures
from faceaudit.workflows.redact import redact

ATTACKERS = {}


def show(title, **options):
    start = time.process_time()
    result = redact_test(**ATTACKERS | options)
    print(f"{title}: verdict {result.verdict}, {time.process_time() - start:.0f} s of CPU", flush=True)
    for subject, view in dict.fromkeys((f.subject, f.view) for f in result.findings):
        rates = {f.attack: f.accuracy for f in result.findings if (f.subject, f.view) == (subject, view)}
        attack = max(rates, key=rates.get)
        print(
            f"  {subject:14} {view:6} {rates[attack]:6.1%} by {attack}; the article's {rates['parrot-correlation']:.1%}"
        )
    for line in [e.summary for e in result.exposures] + [
        c.summary for c in result.controls if c.status == "failed"
    ]:
        print(" ", line)
    return result


def copy(source, target, change=lambda image: image, rename=lambda name: name, keep=lambda name: True):
    for path in list_pictures(source):
        if keep(name := path.relative_to(source)):
            place = (target / rename(name)).with_suffix(".png")
            place.parent.mkdir(parents=True, exist_ok=True)
            change(Image.open(path)).save(place, compress_level=1)
    return target


def orl(kit, scratch, options):
    gallery = copy(kit / "orl", scratch / "g", keep=lambda name: int(name.stem) < 9)
    probes = copy(kit / "orl", scratch / "p", keep=lambda name: int(name.stem) >= 9)
    show("orl", gallery=gallery, probes=probes, faces="whole", method=["pixelate:16", "blur:31"])


def ids(kit, scratch, options):
    methods = ["blur:31", "pixelate:16", "black-box", "k-same:5", "k-same-eigen:5"]
    show("ids", gallery=kit / "ids", probes=kit / "ids-test", method=methods)


def wild(kit, scratch, options):
    methods = ["blur:9", "blur:31", "pixelate:8", "pixelate:12", "black-box"]
    show("wild", gallery=kit / "wild/gallery", probes=kit / "wild/probes", faces="detect", method=methods)


def one_photo(kit, scratch, options):
    first = {min(person.iterdir()).relative_to(person.parent) for person in (kit / "wild/gallery").iterdir()}
    gallery = copy(kit / "wild/gallery", scratch, keep=first.__contains__)
    show(
        "wild, one photo each", gallery=gallery, probes=kit / "wild/probes", faces="detect", method="blur:31"
    )


def own(kit, scratch, options):
    """`redact`'s release should read as its method does."""
    probes = kit / "wild/probes"
    common = {"gallery": kit / "wild/gallery", "detector": kit / "models/yunet.onnx"}
    redact(probes, out=scratch / "release", method="pixelate", detector=common["detector"])
    show("--released", released=scratch / "release", originals=probes, **common)
    show("--method", method="pixelate", probes=probes, faces="detect", margin=0.25, **common)


def generative(kit, scratch, options):
    gallery = copy(
        kit / "ids", scratch / "g", keep=lambda name: int(name.parts[0]) < 40 and int(name.stem) < 5
    )
    probes = copy(kit / "ids-test", scratch / "p", keep=lambda name: int(name.parts[0]) < 40)
    model = kit / "models/mini-diffusion"
    print(
        *show("40 people", gallery=gallery, probes=probes, method="generative", diffusion_model=model).notes,
        sep="\n",
    )


def released(kit, scratch, options):
    folders = {"gallery": kit / "portraits/gallery", "released": kit / "portraits/released-by-deface"}
    show("deface, stand-ins", **folders)
    if options.deface:
        show("deface, --command", **folders, command=f"{shlex.quote(options.deface)} {{input}} -o {{output}}")


def gated(kit, scratch, options):
    """One gate that fails early, and one that has to face every attacker."""
    for method, limit in (("blur:31", 0.25), ("black-box", 0.7)):
        show(
            f"ids, limit {limit}",
            gallery=kit / "ids",
            probes=kit / "ids-test",
            method=method,
            max_leakage=limit,
        )


def guards(kit, scratch, options):
    """None of these may pass."""
    show("black box", gallery=kit / "ids", probes=kit / "ids-test", method="black-box", max_leakage=0.25)
    probes = kit / "portraits/probes"
    people = sorted(path.name for path in (kit / "portraits/probes").iterdir())
    releases = {
        "cropped": copy(probes, scratch / "cropped", lambda image: ImageOps.crop(image, 58)),
        "misnamed": copy(
            probes, scratch / "misnamed", rename=lambda n: Path(people[people.index(n.parts[0]) - 1], n.name)
        ),
    }
    for title, folder in releases.items():
        for originals in (None, probes):
            name = f"{title}, {'with' if originals else 'no'} originals"
            show(
                name,
                gallery=kit / "portraits/gallery",
                released=folder,
                originals=originals,
                max_leakage=0.25,
            )


def main():
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (wild, one_photo, ids, orl, released, own, gated, guards, generative)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kit", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1])
    parser.add_argument("--deface")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    networks = {
        "recognizer": options.kit / "models/recognizer.onnx",
        "detector": options.kit / "models/yunet.onnx",
    }
    ATTACKERS.update({"quick": True} if options.quick else networks)
    for name in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options.kit, Path(scratch), options)


if __name__ == "__main__":
    main()
