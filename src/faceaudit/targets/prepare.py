"""From the options of `infer` to a target that is ready to be queried."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from faceaudit.data.files import subfolders
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.targets.enrolled import enrolled_target
from faceaudit.targets.local import classifier_target
from faceaudit.targets.recorded import recorded_target
from faceaudit.targets.target import Target


def prepare_target(
    model: ModelSource | None,
    outputs: Path | None,
    enrolled: Path | None,
    verify: Path | None,
    attack_sets: Sequence[Path],
    options: ModelOptions,
    runtime: Runtime,
) -> Target:
    """Either `model` or `outputs` is given."""
    if model is None:
        return recorded_target(Path(outputs or ""), attack_sets, verify, runtime.seed)
    loaded = load_model(model, options, features=enrolled is not None)
    engine = Engine(replace(loaded, people=len(subfolders(verify)) if verify else None), runtime)
    if enrolled:
        return enrolled_target(engine, enrolled, verify, runtime)
    return classifier_target(engine, verify, runtime)
