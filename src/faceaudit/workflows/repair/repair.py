"""`repair`: make a model leak less, and prove it with a fresh attack."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np

from faceaudit.attack_sets.definitions import Attributes, Values, resolve
from faceaudit.audits.attributes.labels import read_labels
from faceaudit.audits.attributes.measure import ThreatModel
from faceaudit.data.files import subfolders
from faceaudit.data.output import atomic
from faceaudit.data.people import read_people
from faceaudit.defences.strangers import read_strangers
from faceaudit.defences.writing import repairable
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, first_line
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.models.transport import Transport, applied
from faceaudit.options import PathLike, with_option_groups
from faceaudit.recognition.matching import standardised
from faceaudit.results.access import read_access
from faceaudit.results.findings import Control
from faceaudit.results.gate import Gate, make_gate
from faceaudit.results.result import Input, Result, Verdict
from faceaudit.results.verdict import grouped, judge, worst_case
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.outputs import as_logits
from faceaudit.targets.prepare import Deployment, prepare_target
from faceaudit.targets.templates import read_template_arrays
from faceaudit.workflows.repair.embedded import EmbeddedPeople, embed_enrolled, embed_training_photos
from faceaudit.workflows.repair.fit_and_audit import fit_and_audit
from faceaudit.workflows.repair.staging import staged


@dataclass(frozen=True)
class Repair:
    """`after` holds the comparison, and its verdict is the repair's. Nothing is written unless the repair helps."""

    before: Result
    after: Result
    model: Path | None
    templates: Path | None
    _weights: Transport = field(repr=False)

    @property
    def verdict(self) -> Verdict | None:
        return self.after.verdict

    @property
    def exit_code(self) -> int:
        return self.after.exit_code

    def convert(self, templates: np.ndarray) -> np.ndarray:
        """The old model's embeddings, of shape (..., width), as the repaired model would give them."""
        rows = np.asarray(templates)
        return applied(self._weights, rows.reshape(-1, rows.shape[-1])).reshape(*rows.shape[:-1], -1)


@with_option_groups
def repair(
    model: ModelSource,
    attribute: Attributes,
    *,
    photos: PathLike,
    from_labels: PathLike,
    out: PathLike,
    labels: PathLike,
    verify: PathLike,
    enrolled: PathLike | None = None,
    data: PathLike | None = None,
    values: Values = None,
    labelled_only: bool = False,
    max_leakage: float | None = None,
    access: str = "logits",
    deliver: Callable[[Repair], object] | None = None,
    options: ModelOptions,
    runtime: Runtime,
) -> Repair:
    """Fit a layer that gives each value's embeddings the same distribution, audit the model with it, and write it.

    `photos` and `from_labels` are labelled strangers. An embedding model takes `enrolled`, and a classifier `data`.
    The run is finished once `deliver` has had the outcome. Until then, a rerun may replace its files.
    """
    if (enrolled is None) == (data is None):
        raise InputError(
            "Give --enrolled for an embedding model, or --data with a classifier's training photos."
        )
    out = Path(out)
    gate = make_gate(max_leakage)
    threat = ThreatModel(read_access(access))
    stored = Path(enrolled) if enrolled and Path(enrolled).is_file() else None
    converted = out.with_name(f"{out.stem}-templates.npz") if stored else None
    strangers = read_strangers(Path(photos), Path(from_labels), resolve(attribute, values))
    table = read_labels(Path(labels), {one.name: one.values for one in strangers.attributes})
    with staged([out, converted] if converted else [out]) as staging, TemporaryDirectory() as scratch:
        loaded = load_model(model, options)
        loaded = replace(loaded, people=len(subfolders(Path(verify))))
        source = repairable(loaded, len(read_people(Path(data))) if data else None, out, Path(scratch))
        deployment = Deployment(loaded, None, Path(enrolled) if enrolled else None, None, Path(verify))
        target = cast(LocalTarget, prepare_target(deployment, [], options, runtime))
        if data:
            engine = Engine(source.embedder, runtime)
            engine.reader = target.engine.reader
            embedded = embed_training_photos(target, engine, Path(data))
        else:
            embedded = embed_enrolled(target)
        before, after, weights = fit_and_audit(
            embedded, strangers, table, threat, labelled_only, gate, runtime.seed
        )
        if helps := _helps(before, after):
            names = (target.class_names or list(map(str, range(target.classes)))) if data else []
            source.write(staging.draft(out), weights, target.found.preprocessing, names)
            _check_written(staging.draft(out), embedded, weights, runtime)
        done = Repair(
            before,
            _concluded(after, staging.draft(out) if helps else None, gate),
            out if helps else None,
            converted if helps else None,
            weights,
        )
        if stored and done.templates:
            people, rows = read_template_arrays(stored)
            with atomic(staging.draft(done.templates), private=True) as draft:
                np.savez(draft, names=people, templates=done.convert(rows))
        staging.place()
        if deliver:
            deliver(done)
    return done


def _helps(before: Result, after: Result) -> bool:
    """Whether any attribute now leaks less than the least that it may have leaked before."""
    old, new = (
        {r.subject: worst_case(r.findings) for r in grouped(result) if r.gated} for result in (before, after)
    )
    return any(
        was and now and now.value < was.low for was, now in zip(old.values(), map(new.get, old), strict=True)
    )


def _concluded(after: Result, written: Path | None, gate: Gate) -> Result:
    assert after.repair
    if written:
        inputs = [
            Input.of("model", written),
            *(
                given.model_copy(update={"role": "unrepaired model"}) if given.role == "model" else given
                for given in after.audited.inputs
            ),
        ]
        summary = after.repair.model_copy(update={"written": inputs[0].name})
        return judge(
            after.model_copy(
                update={"repair": summary, "audited": after.audited.model_copy(update={"inputs": inputs})}
            ),
            gate,
        )
    useless = Control(
        name="repair",
        status="failed",
        summary="The repair did not clearly lower the leak, so no model was written.",
        remedy="If the model leaks, give more strangers of the rarest value, photographed like its own people.",
    )
    return judge(after.model_copy(update={"controls": [*after.controls, useless]}), gate)


def _check_written(out: Path, embedded: EmbeddedPeople, weights: Transport, runtime: Runtime) -> None:
    """The audit ran on the repair's arithmetic, and it must hold for the file."""
    assert embedded.original.verification
    sample = embedded.original.verification.photos[:8]
    expected = applied(weights, embedded.rows(sample))
    try:
        engine = Engine(load_model(out, ModelOptions()), runtime)
        engine.reader = embedded.original.engine.reader
        found = as_logits(engine.run(sample))
        if (
            found.shape != expected.shape
            or np.median((standardised(found) * standardised(expected)).sum(axis=1)) < 0.9
        ):
            raise InputError("its outputs differ from those that were audited")
    except InputError as error:
        raise InputError(
            f"The repaired model was not kept ({first_line(error)}). Export the model to ONNX, and repair that."
        ) from error
