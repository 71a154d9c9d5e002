"""`craft`: attack sets from photos, by editing them or by matching labelled ones."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from faceaudit.attack_sets import from_edits
from faceaudit.attack_sets.definitions import Attributes, Values, resolve
from faceaudit.attack_sets.edit_recipe import EditRecipe, make_recipe
from faceaudit.attack_sets.filter_models import (
    THRESHOLD,
    FilterChoice,
    FilterModels,
    FilterTexts,
    check_threshold,
)
from faceaudit.attack_sets.job import Job
from faceaudit.attack_sets.manifest import SetSummary
from faceaudit.attack_sets.source_photos import PhotoCrop, seeded_photos
from faceaudit.attack_sets.store import opened, set_folders
from faceaudit.data.files import PathLike
from faceaudit.diffusion.loading import STABLE_DIFFUSION, find_diffusion
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, some
from faceaudit.execution.progress import note
from faceaudit.models.model import ModelOptions, Scale, Size

COUNT = 300  # the paper's
_CHOICES = (
    "Use --from-labels TABLE to match labelled real photos, which needs no diffusion model and no GPU; "
    "or name a model's folder with --diffusion-model; or run on a machine with a GPU and a network."
)


def craft(
    *,
    photos: PathLike,
    attribute: Attributes,
    out: PathLike,
    values: Values = (),
    count: int = COUNT,
    from_labels: PathLike | None = None,
    diffusion_model: PathLike | None = None,
    preset: str | None = None,
    inversion: str | None = None,
    steps: int | None = None,
    guidance: float | None = None,
    self_attention: float | None = None,
    retries: int | None = None,
    filter_model: FilterModels = None,
    filter_values: FilterTexts = None,
    filter_outputs: FilterTexts = None,
    threshold: float = THRESHOLD,
    no_filter: bool = False,
    detector: PathLike | None = None,
    margin: float | None = None,
    size: Size = None,
    mean: Scale = None,
    std: Scale = None,
    bgr: bool | None = None,
    arch: str | None = None,
    trust_model: bool = False,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int | None = None,
    seed: int = 0,
) -> list[SetSummary]:
    """Write an attack set of `count` tuples for each attribute, or finish one that was begun.

    One attribute's set is `out` itself; several go into a subfolder each. The keywords are the command's options.
    """
    attributes, runtime = resolve(attribute, values), Runtime(device, precision, batch_size)
    check_threshold(threshold)
    if count < 1:
        raise InputError(f"--count must be 1 or more, not {count}.")
    filtered = any(given not in (None, [], ()) for given in (filter_model, filter_values, filter_outputs))
    if no_filter and (filtered or preset):
        raise InputError(
            f"--no-filter and --{'preset' if preset else 'filter-model'} contradict each other. Drop one."
        )
    options = ModelOptions(size, mean, std, bgr, arch, trust_model)
    choice = FilterChoice(filter_model, filter_values, filter_outputs, options)
    editing = {
        "preset": preset, "inversion": inversion, "steps": steps, "guidance": guidance,
        "self_attention": self_attention, "retries": retries,
    }  # fmt: skip
    folders = set_folders(Path(out), attributes, Path(photos))
    job = Job(
        attributes, Path(photos), folders, count, PhotoCrop.of(detector, margin), threshold, runtime, seed
    )
    if from_labels is None:
        recipe = make_recipe(preset, inversion, steps, guidance, self_attention, retries)
        return _from_edits(job, diffusion_model or STABLE_DIFFUSION, recipe, None if no_filter else choice)
    if idle := [
        name for name, given in (editing | {"diffusion_model": diffusion_model}).items() if given is not None
    ]:
        raise InputError(
            f"--from-labels edits nothing, so drop {some('--' + name.replace('_', '-') for name in idle)}."
        )
    from faceaudit.attack_sets.from_labels import match_photos

    return match_photos(job, Path(from_labels), choice if filtered else None)


def _from_edits(
    job: Job, model: PathLike, recipe: EditRecipe, choice: FilterChoice | None
) -> list[SetSummary]:
    for attribute in job.attributes:
        attribute.require_phrases("Editing")
    photos = seeded_photos(job.photos, job.seed)
    source = find_diffusion(model, job.runtime, _CHOICES)
    otherwise = "Or add --no-filter, or use --from-labels TABLE, which needs no model."
    # Here the batch size counts photos to edit, and says nothing about what suits the filter.
    filters = (
        choice.load(job.attributes, replace(job.runtime, batch_size=None), otherwise) if choice else None
    )
    if filters is None:
        recipe = replace(recipe, retries=0)
    shared = {"method": recipe.inversion, "diffusion_model": source.identity(), "steps": recipe.steps}
    with ExitStack() as stack:
        stores = []
        for index, (attribute, folder) in enumerate(zip(job.attributes, job.folders, strict=True)):
            own = {
                "phrases": attribute.phrases,
                "attempts": [a._asdict() for a in recipe.attempts(attribute.name)],
            }
            settings = shared | own | job.settings(filters[index] if filters else None)
            stores.append(stack.enter_context(opened(folder, attribute, settings)))
            from_edits.check_sources(stores[-1], job.photos)
        if resumed := sum(len(store.kept) for store in stores):
            note(f"Keeping the {resumed} tuples that are already there.")
        if any(
            from_edits.missing(s, job.count) and any(from_edits.is_due(s, n) for n in photos) for s in stores
        ):
            from faceaudit.attack_sets.editor import Editor

            # Null-text's gradients vanish in 16 bits, and its pictures come out black.
            exact = (
                replace(job.runtime, precision="float32") if recipe.inversion == "null-text" else job.runtime
            )
            editor = Editor(
                source.load(exact), recipe, job.attributes, filters, job.threshold, exact.batch_size
            )
            from_edits.fill(stores, photos, job.photos, job.crop, editor, job.count)
        from_edits.draw_sheets(stores, photos, job.crop)
    for store in stores:
        from_edits.refuse_empty(store)
    return [store.summary(job.count) for store in stores]
