"""A class head that is kept apart from its backbone, as margin losses keep theirs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.files import entries, opening
from faceaudit.errors import InputError, first_line

_SHARD = re.compile(r"(?:(?<=gpu_)|(?<=rank[:_])|(?<=rank))\d+")
_HEAD = re.compile(r"head|margin|metric|softmax|arcface|classifier|fc|logits", re.IGNORECASE)
_TRAINING_STATE = re.compile("optim|sched|rng|scaler|_mom")


@dataclass(frozen=True, eq=False)
class ClassHead:
    """With no bias it is a margin head, whose logits are cosines."""

    weights: np.ndarray  # (classes, width)
    bias: np.ndarray | None = None

    def for_width(self, width: int, name: str) -> ClassHead:
        """Some losses store (width, classes) under the usual name."""
        if width not in self.weights.shape:
            raise InputError(
                f"The head in {name} takes embeddings of {self.weights.shape[1]} numbers, but the model gives {width}. "
                "Give the head that was trained with this model."
            )
        return self if self.weights.shape[1] == width else ClassHead(self.weights.T, self.bias)


def as_head(tensors: Mapping[str, Any]) -> ClassHead | None:
    """The head that these are: one matrix, perhaps a bias, and single numbers such as a margin's statistics."""
    if not all(hasattr(tensor, "float") for tensor in tensors.values()):
        return None
    large = {str(name): x for name, x in tensors.items() if x.numel() > 1 and "_mom" not in str(name)}
    bias = large.pop(next((name for name in large if name.endswith("bias")), ""), None)
    if len(large) != 1 or next(iter(large.values())).ndim != 2:
        return None
    ((name, matrix),) = large.items()
    weights = matrix.detach().float().numpy()
    if bias is not None and len(bias) not in weights.shape:
        return None
    shifts = None if bias is None else bias.detach().float().numpy()
    return ClassHead(weights.T if name.endswith("kernel") else weights, shifts)


def head_within(saved: Any) -> ClassHead | None:
    """The head that a checkpoint holds as an entry of its own."""
    for name, entry in saved.items() if isinstance(saved, Mapping) else ():
        # A name with a dot is one of a network's own weights.
        named = _HEAD.search(str(name)) and not _TRAINING_STATE.search(str(name)) and "." not in str(name)
        if named and (head := as_head(entry if isinstance(entry, Mapping) else {str(name): entry})):
            return head
    return None


def shards_of(path: Path) -> list[Path]:
    """A file with the others that training on several GPUs wrote beside it, or those in a folder, in order of rank."""
    if path.is_dir():
        found = [file for file in entries(path) if _SHARD.search(file.name) and "_mom" not in file.name]
    elif _SHARD.search(path.name):
        unnumbered = _SHARD.sub("", path.name)
        found = [file for file in entries(path.parent) if _SHARD.sub("", file.name) == unnumbered]
    else:
        return [path]
    ranked = sorted((int(_SHARD.findall(file.name)[0]), file) for file in found)
    if not ranked or [rank for rank, _ in ranked] != list(range(len(ranked))):
        raise InputError(
            f"The shards of {path} are not numbered from 0 with none missing or twice. Put every rank's file, "
            "such as checkpoint_gpu_0.pt, in one folder."
        )
    return [file for _, file in ranked]


def read_head(files: Sequence[Path], trusted: bool) -> ClassHead:
    """Shards are joined in the order given."""
    heads = [_read_shard(file, trusted) for file in files]
    if len({head.weights.shape[1] for head in heads}) > 1:
        raise InputError(f"The shards beside {files[0]} differ in width. Keep those of one training run.")
    biases = [head.bias for head in heads if head.bias is not None]
    weights = np.concatenate([head.weights for head in heads])
    return ClassHead(weights, np.concatenate(biases) if biases else None)


def _read_shard(file: Path, trusted: bool) -> ClassHead:
    import torch
    from safetensors.torch import load_file

    from faceaudit.models.unpickling import read_checkpoint

    start = opening(file)
    saved: Any
    try:
        if start.startswith(b"\x93NUMPY"):
            saved = torch.from_numpy(np.load(file))
        else:
            saved = load_file(file) if start[8:9] == b"{" else read_checkpoint(file, trusted)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"{file} did not load ({first_line(error)}). Copy or save it again.") from error
    saved = saved if isinstance(saved, Mapping) else {"weight": saved}
    head = as_head(saved) or head_within(saved) or as_head(saved.get("state_dict", {}))
    if head is None:
        raise InputError(f"{file} holds no class head. Save its one matrix, with a row for each class.")
    return head
