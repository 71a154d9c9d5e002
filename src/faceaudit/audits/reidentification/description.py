"""What a result records of how a test of redaction was run."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from faceaudit.audits.reidentification.inputs import Prepared
from faceaudit.audits.reidentification.plan import Effort
from faceaudit.data.files import files_below
from faceaudit.redaction.masks import Mask
from faceaudit.regions.faces.locate import FaceSource
from faceaudit.results.result import Audited, Input


def describe_audit(
    prepared: Prepared, source: FaceSource, mask: Mask, effort: Effort, settings: Mapping[str, Any]
) -> Audited:
    backbone = Path(effort.backbone.given) if effort.backbone.given else None
    experiment = prepared.experiment
    models = effort.recognizers.models
    files = (("detector", source.detector), ("faces", source.table))
    inputs = [*prepared.inputs, *(Input.of(role, given.path) for role, given in files if given)]
    inputs += [model.input.model_copy(update={"role": "recognizer"}) for model in models.values()]
    if backbone and backbone.exists():
        inputs.append(Input.of("backbone", backbone, files_below(backbone) if backbone.is_dir() else None))
    settings = {**settings, "backbone": backbone.name if backbone else None}
    protocol: dict[str, Any] = {
        "faces": (experiment.source if experiment else source).mode,
        **asdict(mask),
        "thorough": effort.thorough,
        "detector": source.detector is not None,
        "recognizers": sorted(models),
    }
    if prepared.release and experiment:
        if not any(given.role == "gallery" for given in inputs):
            protocol["gallery"] = "originals"
        if ours := prepared.subjects[0].method:
            settings["made by"] = {"method": ours.name, "region": experiment.mask.region}
    return Audited(inputs=inputs, settings=settings, protocol=protocol, seed=effort.runtime.seed)
