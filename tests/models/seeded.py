"""Weights and pictures that depend on nothing but their shapes."""

import zlib

import numpy as np
import torch


def seeded_weights(shapes):
    def draw(name, shape):
        noise = np.resize(
            np.random.RandomState(zlib.crc32(name.encode())).randn(10007).astype(np.float32), shape
        )
        if len(shape) > 1:
            return noise / np.prod(shape[1:], dtype=np.float32) ** 0.5
        return 0.1 * noise + name.endswith(("var", "weight"))

    return {name: torch.tensor(draw(name, shape), dtype=torch.float32) for name, shape in shapes.items()}


def seeded_input(size):
    return torch.tensor(np.random.RandomState(0).randn(2, 3, *size), dtype=torch.float32)
