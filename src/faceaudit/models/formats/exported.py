"""Programs from `torch.export` (.pt2). They hold code."""

from pathlib import Path

import torch

from faceaudit.models.model import Model
from faceaudit.models.options import ModelOptions
from faceaudit.results.result import Input


def load(path: Path, options: ModelOptions) -> Model:
    with path.open("rb") as file:
        program = torch.export.load(file)
    first = next(node for node in program.graph.nodes if node.name == program.graph_signature.user_inputs[0])
    batch, _, height, width = first.meta["val"].shape
    known = {"size": (height, width)} if isinstance(height, int) and isinstance(width, int) else {}
    fixed = batch if isinstance(batch, int) else None
    source = Input.of("model", path)
    return Model(program.module(), source, "exported", known=known, program=program, fixed_batch=fixed)
