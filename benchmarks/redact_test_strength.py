"""How many people `redact-test` names on the kit.

    python benchmarks/redact_test_strength.py KIT [PART...] [--deface PROGRAM]

The parts are orl, ids, released and guards, which run if none is named, and the slow thorough and generative.
"""

import argparse
import shlex
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageOps

from faceaudit.data.pictures import list_pictures
from faceaudit.redaction.audit.redact_test import redact_test


def show(title, **options):
    start = time.process_time()
    result = redact_test(**options)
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


def thorough(kit, scratch, options):
    show("ids, thorough", gallery=kit / "ids", probes=kit / "ids-test", method="black-box", thorough=True)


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


def guards(kit, scratch, options):
    """None of these may pass."""
    show("black box", gallery=kit / "ids", probes=kit / "ids-test", method="black-box", max_leakage=0.25)
    probes, people = (
        kit / "portraits/probes",
        sorted(path.name for path in (kit / "portraits/probes").iterdir()),
    )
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
    parts = {part.__name__: part for part in (orl, ids, released, guards, thorough, generative)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kit", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts)[:4])
    parser.add_argument("--deface")
    options = parser.parse_args()
    for name in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options.kit, Path(scratch), options)


if __name__ == "__main__":
    main()
