"""Pictures per second in `train`, against a plain float32 DataLoader loop on the same network and photos.

    python benchmarks/train_speed.py KIT [--people 40]

`train` is timed whole over five epochs: reading, every picture size, checkpoints and the test.
"""

import argparse
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import torch
from torchvision import datasets, transforms

import faceaudit
from faceaudit.training.networks import DEFAULT_START, start_network
from faceaudit.workflows import train


def plain(folder, people):
    network = start_network(DEFAULT_START, people).network.train()
    crop = transforms.RandomResizedCrop(128, (0.8, 1.0), (0.8, 1.25))
    steps = transforms.Compose(
        [crop, transforms.RandomHorizontalFlip(), transforms.ToTensor(), transforms.Normalize(0.5, 0.5)]
    )
    loader = torch.utils.data.DataLoader(datasets.ImageFolder(folder, steps), batch_size=64, shuffle=True)
    optimiser = torch.optim.AdamW(network.parameters())
    for _ in range(2):  # the first epoch warms up
        started = time.perf_counter()
        for inputs, targets in loader:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(inputs), targets).backward()
            optimiser.step()
    return len(loader.dataset) / (time.perf_counter() - started)


def ours(folder, epochs):
    started = time.perf_counter()
    trained = faceaudit.train(
        folder, folder.parent / "model.safetensors", epochs=epochs, overwrite=True, device="cpu"
    )
    return trained.trained_on * epochs / (time.perf_counter() - started)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("kit", type=Path)
parser.add_argument("--people", type=int, default=40)
options = parser.parse_args()
with tempfile.TemporaryDirectory() as temporary:
    photos = Path(temporary) / "ids"
    for person in sorted((options.kit / "ids").iterdir())[: options.people]:
        shutil.copytree(person, photos / person.name, copy_function=shutil.copyfile)
    slow = plain(photos, options.people)
    print(f"plain loop: {slow:.1f} pictures/s")
    fast = ours(photos, epochs=5)
    print(f"train: {fast:.1f} pictures/s, {fast / slow:.2f}× faster")
    unthrifty = replace(train.choose_recipe("fast", is_filter=False, robust=False), thrifty=False)
    with mock.patch.object(train, "choose_recipe", return_value=unthrifty):
        fast = ours(photos, epochs=2)
    print(
        f"train, at full size throughout and with nothing frozen: {fast:.1f} pictures/s, {fast / slow:.2f}× faster"
    )
