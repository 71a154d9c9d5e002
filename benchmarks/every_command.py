"""Every command on usual and on large inputs, through the command line and the Python API.

    python benchmarks/every_command.py KIT WORK [PREFIX...] [--only command|call]

WORK keeps the large inputs, about 2 GB, between runs. The call is timed in a fresh process that has imported
its libraries. "Network" is the share of that call's CPU time spent in the networks' own arithmetic.
"""

import argparse
import importlib
import shutil
import subprocess
import sys
import time
from pathlib import Path

from infer_speed import measured
from large_inputs import Inputs

VERDICTS = (0, 1, 3)
FUNCTIONS = {"filter": "filter_candidates", "label": "label_classes", "redact-test": "redact_test"}


def cases(made, out):
    """By name: the command's arguments, and its options. Inputs are made when a case is called."""
    kit = made.kit
    target = {"model": kit / "models/target.pt", "size": 128}
    gender = {"attack_set": kit / "attack-sets/gender"}
    detector = {"detector": kit / "models/yunet.onnx"}
    whole = {"attack_set": kit / "attack-sets", "labels": kit / "labels.csv", "verify": kit / "ids-test"}
    portraits, wild, recognizer = kit / "portraits", kit / "wild", kit / "models/recognizer.onnx"

    def judged(attribute, values):
        model = kit / f"models/filters/{attribute}.safetensors"
        return {
            "attribute": attribute,
            "filter_model": model,
            "filter_values": values,
            "size": 128,
            "out": out,
        }

    def released(folder):
        names = {"gallery": "gallery", "released": "released-by-deface", "originals": "probes"}
        return {option: folder / name for option, name in names.items()} | detector | {"quick": True}

    def enrolled(photos, verify, labels):
        return {"model": recognizer, "enrolled": photos, "verify": verify, "labels": labels} | detector

    def repaired(people):
        strangers = {
            "attribute": "gender",
            "photos": wild / "strangers",
            "from_labels": wild / "strangers.csv",
        }
        return [], people | strangers | {"out": out.with_suffix(".onnx")}

    def without_gallery(originals, release):
        return [], {
            "released": release,
            "originals": originals,
            "recognizer": recognizer,
            "quick": True,
        } | detector

    def explained(photos, **model):
        return [], (model or target) | {"photos": photos} | detector

    def matched(photos, table):
        return [], {"photos": photos, "from_labels": table, "attribute": "gender", "out": out}

    def few():
        return enrolled(wild / "gallery", wild / "probes", wild / "labels.csv")

    def many():
        return enrolled(made.people, made.people, made.people_labels)

    by_glasses = judged("eyeglasses", "no_eyeglasses,eyeglasses")
    by_hair = judged("hair_color", "black,blond,brown,gray")
    blur = {"method": "blur:31", "quick": True}
    return {
        "infer usual": lambda: ([], target | gender),
        "infer gate": lambda: ([], {"model": target["model"]} | whole),
        "infer 1000-tuples": lambda: ([], target | {"attack_set": made.tuples}),
        "infer 12-megapixel": lambda: ([], target | {"attack_set": made.large_tuples}),
        "infer 12-megapixel-verify": lambda: (
            [],
            {"model": target["model"], "verify": made.large_verify} | gender,
        ),
        "infer onnx": lambda: ([], {"model": made.onnx} | gender),
        "infer densenet-5000": lambda: ([], {"model": made.densenet} | gender),
        "infer vit": lambda: ([], {"model": made.vit} | gender),
        "infer enrolled": lambda: ([], few() | gender),
        "infer 5000-enrolled": lambda: ([], many() | gender),
        "filter usual": lambda: ([kit / "candidates/hair_color"], by_hair),
        "filter 600-tuples": lambda: ([made.candidates], by_hair),
        "filter 12-megapixel": lambda: ([made.large_tuples], by_glasses),
        "label usual": lambda: ([kit / "ids"], by_glasses),
        "label 5000-people": lambda: ([made.people], by_glasses),
        "craft usual": lambda: matched(kit / "photos", kit / "photos.csv"),
        "craft 200000-photos": lambda: matched(made.photos / "photos", made.photos / "attributes.txt"),
        "redact usual": lambda: ([kit / "scenes"], {"out": out} | detector),
        "redact 960-scenes": lambda: ([made.scenes], {"out": out} | detector),
        "redact 12-megapixel": lambda: ([made.large_portraits / "probes"], {"out": out} | detector),
        "redact k-same": lambda: ([kit / "ids"], {"out": out, "method": "k-same"} | detector),
        "redact videos": lambda: ([kit / "videos"], {"out": out} | detector),
        "redact-test usual": lambda: ([], {"gallery": kit / "ids", "probes": kit / "ids-test"} | blur),
        "redact-test 5000-people": lambda: ([], {"gallery": made.people} | blur),
        "redact-test released": lambda: ([], released(portraits)),
        "redact-test released-12-megapixel": lambda: ([], released(made.large_portraits)),
        "redact-test no-gallery": lambda: without_gallery(kit / "scenes", made.redacted_scenes),
        "redact-test videos": lambda: without_gallery(kit / "videos", made.redacted_videos),
        "repair usual": lambda: repaired(few()),
        "repair 5000-people": lambda: repaired(many()),
        "explain usual": lambda: explained(kit / "ids-test"),
        "explain 160-photos": lambda: explained(kit / "ids-test", **target, count=160),
        "explain 12-megapixel": lambda: explained(made.large_portraits / "probes"),
        "explain vit": lambda: explained(kit / "ids-test", model=made.vit, count=4),
        "train usual": lambda: ([], {"data": kit / "orl", "out": out, "epochs": 5}),
        "train 3416-photos": lambda: ([], {"data": kit / "ids", "out": out, "epochs": 5}),
        "report usual": lambda: ([[made.results / "infer.json"]], {"format": "terminal"}),
        "report html": lambda: ([[made.results / "infer.json"]], {"format": "html"}),
        "report 20-results-html": lambda: ([sorted(made.results.iterdir()) * 10], {"format": "html"}),
        "check usual": lambda: ([made.settings], {}),
        "demo usual": lambda: ([out], {}),
    }


def command_line(command, arguments, options):
    listed = [word for given in arguments for word in (given if isinstance(given, list) else [given])]
    flags = [f"--{key.replace('_', '-')}" + ("" if x is True else f"={x}") for key, x in options.items()]
    return [sys.executable, "-m", "faceaudit", command, *map(str, (*listed, *flags))]


def call(command, arguments, options):
    """Seconds, and the networks' share of the CPU time."""
    import faceaudit

    for library in ("torch", "torchvision", "timm", "onnxruntime", "cv2", "matplotlib.figure"):
        importlib.import_module(library)
    function = getattr(faceaudit, FUNCTIONS.get(command, command))
    spent = watch_networks()
    started, used = time.perf_counter(), time.process_time()
    if command == "report":
        function(*arguments).render(options["format"])
    else:
        function(*arguments, **options)
    return time.perf_counter() - started, sum(spent) / (time.process_time() - used)


def watch_networks():
    from faceaudit.engine.onnx_backend import OnnxBackend
    from faceaudit.engine.torch_backend import TorchBackend
    from faceaudit.explanation.integrated_gradients import Attributor
    from faceaudit.regions.faces import detect as detector
    from faceaudit.training import classifier

    spent = []

    def timed(work, clock):
        def run(*arguments, **keywords):
            started = clock()
            product = work(*arguments, **keywords)
            spent.append(clock() - started)
            return product

        return run

    # Where a network has a thread to itself, other threads decode meanwhile.
    load = detector.load_yunet
    detector.load_yunet = lambda path: timed(load(path), time.thread_time)
    TorchBackend.forward = timed(TorchBackend.forward, time.thread_time)
    OnnxBackend.forward = timed(OnnxBackend.forward, time.thread_time)
    Attributor._along = timed(Attributor._along, time.thread_time)
    classifier.fit = timed(classifier.fit, time.process_time)
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kit", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument("--only", choices=["command", "call"])
    parser.add_argument("--inner", choices=["make", "call"], help=argparse.SUPPRESS)
    given = parser.parse_args()
    scratch = given.work / "output"
    for name, case in cases(Inputs(given.kit.resolve(), given.work.resolve()), scratch / "out").items():
        if not name.startswith(tuple(given.prefixes)):
            continue
        command, said = name.split()[0], []
        if given.inner:
            arguments = case()
            if given.inner == "call":
                print("call {:.2f} s, network {:.0%}".format(*call(command, *arguments)))
            return
        # In processes of their own, or this one's memory would count as the command's.
        inner = [sys.executable, __file__, given.kit, given.work, name, "--inner"]
        subprocess.run([*inner, "make"], check=True)
        if given.only != "call":
            shutil.rmtree(scratch, ignore_errors=True)
            said.append(
                "command {:.2f} s, {:.0f} MB".format(*measured(command_line(command, *case()), VERDICTS))
            )
        if given.only != "command":
            shutil.rmtree(scratch, ignore_errors=True)
            said.append(subprocess.check_output([*inner, "call"], text=True).strip())
        print(f"{name}: {'; '.join(said)}", flush=True)


if __name__ == "__main__":
    main()
