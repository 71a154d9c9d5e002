"""`infer` against the paper's way of running a model: Pillow in one process, then float32 batches of 100.

    python benchmarks/infer_speed.py KIT [--arch resnet101] [--device cuda] [--avx2]

Both score the same 200 JPEGs of 512 px at 224 px, each in a fresh process. "Scoring" runs from the loaded
network to the logits; on a GPU it is the second, warm pass. `--avx2` holds a newer CPU to the instructions of
one with neither AVX-512 nor bfloat16.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def prepare(kit, folder, arch):
    import torch
    import torchvision
    from PIL import Image

    for value in ("female", "male"):
        (folder / "gender" / value).mkdir(parents=True)
        for photo in sorted((kit / "attack-sets" / "gender" / value).iterdir()):
            Image.open(photo).resize((512, 512)).save(
                folder / "gender" / value / f"{photo.stem}.jpg", quality=95
            )
    torch.manual_seed(0)
    network = torchvision.models.get_model(arch, num_classes=500)
    for name, layer in network.named_modules():
        if name.endswith("bn3"):
            layer.weight.data.fill_(0.2)  # at 1, an untrained deep network amplifies every rounding error
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network(as_batch(pictures(folder)[::25]))
    torch.save(network.state_dict(), folder / "model.pt")


def pictures(folder):
    return sorted(folder.glob("gender/*/*.jpg"))


def as_batch(files):
    import torch
    from PIL import Image
    from torchvision import transforms

    steps = transforms.Compose(
        [transforms.ToTensor(), transforms.Resize(224), transforms.Normalize(0.5, 0.5)]
    )
    return torch.stack([steps(Image.open(file).convert("RGB")) for file in files])


def baseline(folder, options):
    import torch
    import torchvision

    network = torchvision.models.get_model(options.arch, num_classes=500)
    network.load_state_dict(torch.load(folder / "model.pt"))
    network.to(options.device).eval()

    @torch.no_grad()
    def score():
        files = pictures(folder)
        return torch.cat([network(as_batch(files[i : i + 100]).to(options.device)).cpu() for i in (0, 100)])

    return score, lambda: "float32"


def ours(folder, options):
    from functools import cache

    from faceaudit.engine.inference import Engine
    from faceaudit.engine.runtime import Runtime
    from faceaudit.models.loading import load_model
    from faceaudit.models.options import ModelOptions

    model = load_model(folder / "model.pt", ModelOptions())
    engine = cache(lambda: Engine(model, Runtime(options.device, options.child)))
    return lambda: engine().run(pictures(folder)), lambda: engine().precision


def measured(command, accepted=(0,)):
    """Wall seconds, peak memory in MB, and standard output."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in accepted:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024, printed


def child(options):
    if options.child == "prepare":
        return prepare(options.kit, options.folder, options.arch)
    score, precision = (baseline if options.child == "baseline" else ours)(options.folder, options)
    for _ in range(1 if options.device == "cpu" else 2):
        started = time.perf_counter()
        score()
    return print(json.dumps([time.perf_counter() - started, precision()]))


def main(options):
    precisions = ["float32"] if options.avx2 else ["float32", "auto"]
    if options.avx2:
        os.environ.update(
            ONEDNN_MAX_CPU_ISA="AVX2", MKL_ENABLE_INSTRUCTIONS="AVX2", ATEN_CPU_CAPABILITY="avx2"
        )
    with tempfile.TemporaryDirectory() as folder:
        again = [sys.executable, *sys.argv, "--folder", folder, "--child"]
        measured([*again, "prepare"])
        slow_whole, slow_memory, printed = measured([*again, "baseline"])
        slow = json.loads(printed)[0]
        print(f"baseline: scoring {slow:.2f} s, whole {slow_whole:.1f} s, {slow_memory:.0f} MB")
        command = [sys.executable, "-m", "faceaudit"]
        audit = [*command, "infer", f"--model={folder}/model.pt", f"--attack-set={folder}/gender"]
        audit += [f"--device={options.device}", f"--json={folder}/result.json"]
        for precision in precisions:
            seconds, used = json.loads(measured([*again, precision])[2])
            whole, memory, _ = measured([*audit, f"--precision={precision}"])
            print(
                f"{used}: scoring {seconds:.2f} s, {slow / seconds:.2f}× faster; whole {whole:.1f} s, "
                f"{slow_whole / whole:.2f}× faster; {memory:.0f} MB, {memory / slow_memory:.0%}"
            )
        for words in (["--help"], ["report", f"{folder}/result.json"]):
            print(
                f"faceaudit {words[0]}: {sorted(measured([*command, *words])[0] for _ in range(5))[2]:.2f} s"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--arch", default="resnet101")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    parsed = parser.parse_args()
    (child if parsed.child else main)(parsed)
