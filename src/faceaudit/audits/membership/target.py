"""The model under audit, with the members' own photos to verify it where no others are given."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceaudit.audits.membership.photos import FRESH, Folders
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.progress import note
from faceaudit.models.model import EMBEDDING_WIDTHS
from faceaudit.models.options import ModelOptions
from faceaudit.results.access import Access
from faceaudit.targets.outputs import look_like_embeddings
from faceaudit.targets.prepare import Deployment, load_source, prepare_target
from faceaudit.targets.target import Target
from faceaudit.targets.verify import class_indices

LEAST_NAMED = 0.1  # of the members' photos, by a model that knows them


@dataclass(frozen=True, eq=False)
class Prepared:
    target: Target
    has_people: bool  # classes or templates of its own. If not, the members are enrolled only to verify it.
    own: np.ndarray | None = None  # each member's class


def prepare(
    given: Deployment,
    folders: Folders,
    paths: list[Path],
    access: Access,
    options: ModelOptions,
    runtime: Runtime,
) -> Prepared:
    """`paths` are the folders of members, strangers and any training photos."""
    members = paths[0]
    model = None if given.model is None else load_source(given.model, options)
    given = replace(given, model=model)
    headed = given.enrolled or given.head or (model and model.head)
    if headed or not (model and model.headless):
        try:
            target = prepare_target(
                replace(given, verify=given.verify or members), paths[1:], options, runtime
            )
            misfit = None
        except InputError as error:
            if given.verify:
                raise
            target, misfit = prepare_target(given, paths, options, runtime), error
        if headed or not _embeds(target, folders, access):
            if misfit:
                note(f"The --members photos cannot verify the model: {misfit}")
            return Prepared(target, True, _classes(target, members, folders.members))
    if access.classes:
        raise InputError(
            f"An embedding model names nobody by itself, so --access {access.name} needs --enrolled or --head."
        )
    return Prepared(prepare_target(replace(given, enrolled=members), paths[1:], options, runtime), False)


def _embeds(target: Target, folders: Folders, access: Access) -> bool:
    """Rows that look like embeddings, or may be and do not name the members. A classifier keeps its head."""
    sample = [own[0] for own in folders.people[FRESH].values() if own][:16]
    if look_like_embeddings(target.outputs(sample)):
        return True
    usual = target.classes in EMBEDDING_WIDTHS and target.classes != len(folders.members)
    if not (usual or access.name == "embedding"):
        return False
    if known := target.verification:
        return bool(np.mean(target.verified.argmax(axis=1) == known.classes) < LEAST_NAMED)
    return not target.class_names


def _classes(target: Target, folder: Path, members: list[str]) -> np.ndarray | None:
    try:
        return np.array(class_indices(folder, members, target.classes, target.class_names))
    except InputError:
        return None
