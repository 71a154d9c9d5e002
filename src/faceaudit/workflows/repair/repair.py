"""`repair`: make a model leak less, and prove it with a fresh attack."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np

from faceaudit.attack_sets.class_labels import read_labels
from faceaudit.attack_sets.definitions import Attributes, Values, resolve
from faceaudit.audits.attributes.measure import ThreatModel
from faceaudit.data.files import subfolders
from faceaudit.data.output import atomic
from faceaudit.data.people import read_people
from faceaudit.data.pictures import list_pictures
from faceaudit.defences.choice import candidates
from faceaudit.defences.strangers import read_strangers
from faceaudit.defences.writing import Repairable, is_onnx_name, repairable, write_map
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, first_line
from faceaudit.models.loading import load_model
from faceaudit.models.model import Model
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.models.transport import Transport, applied
from faceaudit.options import PathLike, with_option_groups
from faceaudit.recognition.matching import standardised
from faceaudit.recognition.preprocessing import usable_sizes
from faceaudit.results.access import read_access
from faceaudit.results.findings import MAX_RECOGNITION_LOSS
from faceaudit.results.gate import make_gate
from faceaudit.results.result import Result, Verdict
from faceaudit.results.verdict import judge
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.outputs import EMBEDDING_REMEDY, as_logits
from faceaudit.targets.prepare import Deployment, load_source, prepare_target
from faceaudit.targets.search import own_sizes
from faceaudit.targets.templates import read_template_arrays
from faceaudit.workflows.repair.conclusion import as_written, concluded, is_fit_to_write
from faceaudit.workflows.repair.embedded import EmbeddedPeople, embed_enrolled, embed_training_photos
from faceaudit.workflows.repair.fit_and_audit import Aim, fit_and_audit
from faceaudit.workflows.repair.other_audits import OtherAudits, compared
from faceaudit.workflows.repair.samples import WIDEST, Samples, check_enough
from faceaudit.workflows.repair.staging import staged


@dataclass(frozen=True)
class Repair:
    """`after` holds the comparison, and its verdict is the repair's. Nothing is written unless it meets the limits."""

    before: Result
    after: Result
    model: Path | None
    templates: Path | None
    arrays: Path | None  # where `model` is the map by itself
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
    model: ModelSource | None = None,
    attribute: Attributes = (),
    *,
    photos: PathLike,
    from_labels: PathLike,
    out: PathLike,
    labels: PathLike,
    verify: PathLike,
    outputs: PathLike | None = None,
    enrolled: PathLike | None = None,
    data: PathLike | None = None,
    values: Values = None,
    labelled_only: bool = False,
    max_leakage: float | None = None,
    max_recognition_loss: float = MAX_RECOGNITION_LOSS,
    setting: int | None = None,
    access: str = "logits",
    max_queries: int | None = None,
    members: PathLike | None = None,
    recognizer: ModelSource | None = None,
    deliver: Callable[[Repair], object] | None = None,
    options: ModelOptions,
    runtime: Runtime,
) -> Repair:
    """Fit a layer that gives each value's embeddings the same distribution, audit the model with it, and write it.

    `photos` and `from_labels` are labelled strangers. An embedding model takes `enrolled`, and a classifier `data`.
    For a server, a callable or recorded `outputs`, the layer is written by itself.
    The run is finished once `deliver` has had the outcome. Until then, a rerun may replace its files.
    """
    if (enrolled is None) == (data is None):
        raise InputError(
            "Give --enrolled for an embedding model, or --data with a classifier's training photos."
        )
    given = Deployment(model, *(Path(path) if path else None for path in (outputs, enrolled, None, verify)))
    out, gate = Path(out), make_gate(max_leakage)
    aim = Aim(max_leakage, max_recognition_loss, setting)
    threat = ThreatModel(read_access(access), max_queries)
    strangers = read_strangers(Path(photos), Path(from_labels), resolve(attribute, values))
    table = read_labels(Path(labels), {one.name: one.values for one in strangers.attributes})
    _check_options(aim, threat, max(len(one.values) for one in strangers.attributes), bool(data))

    def check_width(width: int) -> None:
        check_enough(strangers, table, min(width, WIDEST))
        settings = len(candidates(min(width, WIDEST), bool(data)))
        if setting is not None and not 1 <= setting <= settings:
            raise InputError(
                f"This model's settings are numbered 1 to {settings}. Give --setting one of those."
            )

    loaded = (
        None if model is None else replace(load_source(model, options), people=len(subfolders(Path(verify))))
    )
    whole = _whole(loaded, out)
    stored = given.enrolled if given.enrolled and given.enrolled.is_file() else None
    converted = out.with_name(f"{out.stem}-templates.npz") if stored or (enrolled and not whole) else None
    arrays = None if whole else out.with_name(f"{out.stem}-arrays.npz")
    with (
        staged([path for path in (out, converted, arrays) if path]) as staging,
        TemporaryDirectory() as scratch,
    ):
        source = whole and repairable(
            whole, len(read_people(Path(data))) if data else None, out, Path(scratch)
        )
        engine = Engine(source.embedder if source else loaded, runtime) if loaded else None
        if engine:
            check_width(usable_sizes(engine, own_sizes(list_pictures(Path(verify))[:1] if data else []))[1])
        others = OtherAudits(
            given, strangers.folder, members, data, recognizer, access, Path(scratch), runtime
        )
        folders = [Path(folder) for folder in (photos, data) if folder]
        target = prepare_target(replace(given, model=loaded), folders, options, runtime)
        truths = list(table.truths(target.classes, target.class_names, target.ordered).values())
        embedded = (
            embed_training_photos(target, engine if source else None, Path(data))
            if data
            else embed_enrolled(target)
        )
        check_width(embedded.members.shape[1])
        others_before = (
            others.of_model(loaded, given.enrolled, options) if source else others.of_map(embedded, None)
        )
        samples = Samples(embedded, strangers, truths, runtime.seed)
        before, after, weights = fit_and_audit(samples, table, threat, labelled_only, aim)
        done = Repair(judge(before, gate), concluded(before, after, gate), None, None, None, weights)
        if is_fit_to_write(done.after):
            draft, templates = staging.draft(out), converted and staging.draft(converted)
            if templates:
                _write_templates(templates, stored, embedded, done)
            if source:
                _write_model(draft, source, embedded, weights, runtime)
                others_after = others.of_model(draft, templates or given.enrolled, ModelOptions())
            elif arrays:
                write_map(weights, draft, staging.draft(arrays))
                others_after = others.of_map(embedded, weights)
            after = as_written(done.after, draft, not source, compared(others_before, others_after))
            done = Repair(done.before, after, out, converted, arrays, weights)
        staging.place()
        target.finish()
        if deliver:
            deliver(done)
    return done


def _check_options(aim: Aim, threat: ThreatModel, values: int, classifies: bool) -> None:
    if not 0 <= aim.max_loss < 1:
        raise InputError("--max-recognition-loss is a share of the photos. Give 0.05 for 5 points of rank-1.")
    if threat.max_queries is not None and threat.max_queries < values:
        raise InputError(f"--max-queries must be at least {values}, a picture of each value.")
    if threat.access.name == "weights":
        raise InputError(
            "Whoever holds the weights can take a repair off. Give --access logits or embedding."
        )
    if classifies and threat.access.name == "embedding":
        raise InputError(f"--access embedding needs the people's templates. {EMBEDDING_REMEDY}")


def _whole(model: Model | None, out: Path) -> Model | None:
    """The model, if the repair can be written into it."""
    if model and (model.is_onnx or model.has_layers):
        return model
    if not is_onnx_name(out):
        raise InputError(
            "The model's layers cannot be reached, so the repair is written by itself. Give --out a name that ends in "
            ".onnx."
        )
    return None


def _write_templates(out: Path, stored: Path | None, embedded: EmbeddedPeople, done: Repair) -> None:
    if stored:
        names, rows = read_template_arrays(stored)
    else:
        names, rows = np.array(embedded.original.class_names)[embedded.person], embedded.members
    with atomic(out, private=True) as draft:
        np.savez(draft, names=names, templates=done.convert(rows))


def _write_model(
    out: Path, source: Repairable, embedded: EmbeddedPeople, weights: Transport, runtime: Runtime
) -> None:
    """The audit ran on the repair's arithmetic, and it must hold for the file."""
    target = cast(LocalTarget, embedded.original)
    assert target.verification
    names = (target.class_names or list(map(str, range(target.classes)))) if embedded.classifies else []
    source.write(out, weights, target.found.preprocessing, names)
    sample = target.verification.photos[:8]
    expected = applied(weights, embedded.rows(sample))
    try:
        engine = Engine(load_model(out, ModelOptions()), runtime)
        engine.reader = target.engine.reader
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
