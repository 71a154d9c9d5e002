"""The layer that a repair adds to a model. It is written once, for NumPy arrays, torch tensors and ONNX graphs."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import count, takewhile
from typing import Any

import numpy as np
from scipy.special import softmax

type Transport = dict[str, np.ndarray]  # float32
STAGE = ("gate", "gate_shift", "halve", "offsets", "maps", "shifts", "spread", "add")


def transported(
    x: Any, weights: Mapping[str, Any], softmax: Callable[[Any], Any], root: Callable[[Any], Any]
) -> Any:
    """From embeddings (N, width) to the repaired model's outputs, with `softmax` along the rows.

    Each stage mixes one affine map per value, by a quadratic discriminant's posterior.
    """

    def unit(rows: Any, name: str) -> Any:
        return rows / root((rows * rows) @ weights[name] + weights["tiny"])

    mapped = seen = unit(unit(x, "input_ones") @ weights["project"] + weights["shift"], "ones")
    for stage in takewhile(lambda stage: f"{stage}_gate" in weights, count()):
        gate, gate_shift, halve, offsets, maps, shifts, spread, add = (
            weights[f"{stage}_{name}"] for name in STAGE
        )
        distances = seen @ gate + gate_shift
        shares = softmax((distances * distances) @ halve + offsets)
        mapped = unit(((mapped @ maps + shifts) * (shares @ spread)) @ add, f"{stage}_ones")
    return mapped @ weights["output"] if "output" in weights else mapped


def applied(weights: Transport, embeddings: np.ndarray) -> np.ndarray:
    parts = np.array_split(embeddings.astype(np.float32, copy=False), len(embeddings) // 4096 + 1)
    return np.concatenate([transported(part, weights, partial(softmax, axis=1), np.sqrt) for part in parts])
