"""The part of a result that no attack changes: what was audited, how, and what its files showed."""

from collections.abc import Mapping
from copy import replace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from faceaudit.audits.reidentification.inputs import Inputs
from faceaudit.audits.reidentification.plan import Effort
from faceaudit.audits.reidentification.selection import Selection
from faceaudit.audits.reidentification.subjects import Subjects
from faceaudit.data.files import files_below
from faceaudit.redaction.masks import Mask
from faceaudit.results.gate import Gate
from faceaudit.results.result import Audited, Input, Result


def unattacked(
    inputs: Inputs, selection: Selection, subjects: Subjects, audited: Audited, gate: Gate
) -> Result:
    release, people = inputs.release, selection.split
    summary = release.summary(inputs.source.detector) if release else None
    if summary and people and inputs.gallery_from_originals:
        once = len(people.seen_once)
        summary = replace(summary, seen_once=once, seen_again=len(people.probe_person) - once)
    return Result(
        kind="redact-test",
        findings=[],
        controls=[*(release.controls() if release else ()), *selection.controls, *subjects.controls],
        exposures=release.exposures() if release else [],
        release=summary,
        notes=[*inputs.notes(), *subjects.notes] if people else [one.summary for one in selection.controls],
        audited=audited,
        gate=gate,
    )


def describe_audit(
    inputs: Inputs,
    selection: Selection,
    mask: Mask,
    effort: Effort,
    settings: Mapping[str, Any],
    models: list[Input],
) -> Audited:
    backbone = Path(effort.backbone.given) if effort.backbone.given else None
    source, recognizers = selection.source, effort.recognizers.models
    files = (("detector", source.detector), ("faces", source.table))
    records = [*models, *inputs.records(), *(Input.of(role, given.path) for role, given in files if given)]
    records += [replace(model.input, role="recognizer") for model in recognizers.values()]
    if backbone and backbone.exists():
        records.append(Input.of("backbone", backbone, files_below(backbone) if backbone.is_dir() else None))
    settings = {**settings, "backbone": backbone.name if backbone else None}
    protocol: dict[str, Any] = {
        "faces": source.mode,
        **asdict(mask),
        "thorough": effort.thorough,
        "detector": source.detector is not None,
        "recognizers": sorted(recognizers),
    }
    if selection.split and inputs.gallery_from_originals:
        protocol["gallery"] = "originals"
    if selection.made_by:
        settings["made by"] = {"method": selection.made_by.name, "region": selection.mask.region}
    return Audited(inputs=records, settings=settings, protocol=protocol, seed=effort.runtime.seed)
