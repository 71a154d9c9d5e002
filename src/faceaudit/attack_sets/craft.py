"""`craft`: attack sets from photos, by editing them or by matching labelled ones."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from faceaudit.attack_sets import from_edits
from faceaudit.attack_sets.definitions import Attributes, Values, resolve
from faceaudit.attack_sets.edit_recipe import EditOptions, EditRecipe
from faceaudit.attack_sets.filter_models import load_filters
from faceaudit.attack_sets.filter_options import FilterOptions
from faceaudit.attack_sets.job import Job
from faceaudit.attack_sets.manifest import SetSummary
from faceaudit.attack_sets.source_photos import PhotoCrop, seeded_photos
from faceaudit.attack_sets.store import opened, set_folders
from faceaudit.diffusion.loading import STABLE_DIFFUSION, find_diffusion
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, some
from faceaudit.execution.progress import note
from faceaudit.options import PathLike, with_option_groups

COUNT = 300  # the paper's
_CHOICES = (
    "Use --from-labels TABLE to match labelled real photos, which needs no diffusion model and no GPU; "
    "or name a model's folder with --diffusion-model; or run on a machine with a GPU and a network."
)


@with_option_groups
def craft(
    *,
    photos: PathLike,
    attribute: Attributes,
    out: PathLike,
    values: Values = None,
    count: int = COUNT,
    from_labels: PathLike | None = None,
    no_filter: bool = False,
    margin: float | None = None,
    editing: EditOptions,
    filtering: FilterOptions,
    runtime: Runtime,
) -> list[SetSummary]:
    """Write an attack set of `count` tuples for each attribute, or finish one that was begun.

    One attribute's set is `out` itself; several go into a subfolder each.
    """
    attributes = resolve(attribute, values)
    if count < 1:
        raise InputError(f"--count must be 1 or more, not {count}.")
    if no_filter and filtering.names_a_filter:
        raise InputError("--no-filter and --filter-model contradict each other. Drop one.")
    folders = set_folders(Path(out), attributes, Path(photos))
    crop = PhotoCrop.of(runtime.detector, margin)
    job = Job(attributes, Path(photos), folders, count, crop, filtering, runtime)
    if from_labels is None:
        model = editing.diffusion_model or STABLE_DIFFUSION
        return _from_edits(job, model, editing.recipe(), not no_filter)
    if idle := [f"--{name.replace('_', '-')}" for name, given in vars(editing).items() if given is not None]:
        raise InputError(f"--from-labels edits nothing, so drop {some(idle)}.")
    from faceaudit.attack_sets.from_labels import match_photos

    return match_photos(job, Path(from_labels))


def _from_edits(job: Job, model: PathLike, recipe: EditRecipe, filtered: bool) -> list[SetSummary]:
    for attribute in job.attributes:
        attribute.require_phrases("Editing")
    photos = seeded_photos(job.photos, job.runtime.seed)
    source = find_diffusion(model, job.runtime, _CHOICES)
    otherwise = "Or add --no-filter, or use --from-labels TABLE, which needs no model."
    # Here the batch size counts photos to edit, and says nothing about what suits the filter.
    runtime = replace(job.runtime, batch_size=None)
    filters = load_filters(job.filtering, job.attributes, runtime, otherwise) if filtered else None
    if filters is None:
        recipe = replace(recipe, retries=0)
    shared = {"method": recipe.inversion, "diffusion_model": source.identity(), "steps": recipe.steps}
    with ExitStack() as stack:
        stores = []
        for index, (attribute, folder) in enumerate(zip(job.attributes, job.folders, strict=True)):
            attempts = [attempt._asdict() for attempt in recipe.attempts(attribute.name)]
            own = {"phrases": attribute.phrases, "attempts": attempts}
            settings = shared | own | job.settings(filters[index] if filters else None)
            stores.append(stack.enter_context(opened(folder, attribute, settings)))
            from_edits.check_sources(stores[-1], job.photos)
        if resumed := sum(len(store.kept) for store in stores):
            note(f"Keeping the {resumed} tuples that are already there.")
        unfilled = (store for store in stores if from_edits.missing(store, job.count))
        if any(from_edits.is_due(store, name) for store in unfilled for name in photos):
            from faceaudit.attack_sets.editor import Editor

            # Null-text's gradients vanish in 16 bits, and its pictures come out black.
            precision = "float32" if recipe.inversion == "null-text" else job.runtime.precision
            loaded = source.load(replace(job.runtime, precision=precision))
            threshold = job.filtering.threshold
            editor = Editor(loaded, recipe, job.attributes, filters, threshold, job.runtime.batch_size)
            from_edits.fill(stores, photos, job.photos, job.crop, editor, job.count)
        from_edits.draw_sheets(stores, photos, job.crop)
    for store in stores:
        from_edits.refuse_empty(store)
    return [store.summary(job.count) for store in stores]
