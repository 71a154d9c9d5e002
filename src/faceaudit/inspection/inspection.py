"""One pass over every file of a release."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from faceaudit.data.files import name_within
from faceaudit.data.people import owners_in
from faceaudit.data.pictures import list_pictures, list_videos, require_video
from faceaudit.datasets.dataset import Dataset
from faceaudit.errors import InputError
from faceaudit.execution.progress import progress, tracked
from faceaudit.inspection import originals as pairing
from faceaudit.inspection.annotations import examine_dataset
from faceaudit.inspection.copied_faces import are_copies
from faceaudit.inspection.inspected import Inspected, Inspector
from faceaudit.inspection.metadata.names import KnownNames
from faceaudit.inspection.other_files import other_files
from faceaudit.inspection.pictures import inspect_picture
from faceaudit.inspection.release import Release
from faceaudit.inspection.reviewed import Reviewed
from faceaudit.regions.faces.locate import FaceSource


def inspect(
    folder: Path,
    originals: Path | None,
    source: FaceSource,
    people: Collection[str],
    reviewed: Reviewed,
    everyone: bool,
    reads_text: bool,
    follows_bodies: bool,
) -> Release:
    """`people` holds the gallery's names, to be looked for in paths and text."""
    dataset = Dataset.read(folder, list_pictures(folder))
    pictures, videos = dataset.photos, list_videos(folder)
    if not (paths := [*pictures, *videos]):
        raise InputError(
            f"{folder} holds no pictures or videos. Give --released the folder that is to be published."
        )
    pairs = pairing.pair_by_name(paths, folder, originals) | reviewed.originals if originals else {}
    owners = owners_in(folder) | (owners_in(originals) if originals else {})
    inspector = Inspector(
        source.within(folder),
        reviewed,
        KnownNames(people),
        bool(people),
        everyone,
        len(paths),
        reads_text,
        follows_bodies,
    )

    def one(inspect_file: Callable[..., Inspected], path: Path) -> Inspected:
        return inspect_file(
            path, pairs.get(path), owners.get(pairs.get(path, path)) or owners.get(path), inspector
        )

    items = dict(
        zip(pictures, tracked("Inspecting the release", partial(one, inspect_picture), pictures), strict=True)
    )
    items = _with_copied_faces(items)
    if videos:
        require_video()
        from faceaudit.inspection.videos import inspect_video

        with progress("Inspecting the videos", len(videos)) as advance:
            for path in videos:
                items[path] = one(inspect_video, path)
                advance()
    reviewed.leave_named(
        {item.original: [*item.bare, *item.text] for item in items.values() if item.original}
    )
    others = other_files(
        folder, paths, dict(examine_dataset(folder, dataset, inspector.known)), inspector.known
    )
    release = Release(
        items,
        originals is not None,
        source.detector is not None,
        others,
        reviewed,
        reads_text,
        inspector.people.obstacle,
    )
    for path, examination in release.examined.items():
        examination.judge_path(name_within(folder, path))
    return release


def _with_copied_faces(items: dict[Path, Inspected]) -> dict[Path, Inspected]:
    """A face that took another's place is bare all the same, if any of the originals shows it."""
    originals = [cut for item in items.values() for cut in item.original_faces]
    copies = iter(are_copies([cut for item in items.values() for _, cut in item.excused], originals))

    def settled(item: Inspected) -> Inspected:
        bare = [face for face, _ in item.excused if next(copies)]
        counts = item.counts._replace(uncovered=min(item.counts.uncovered + len(bare), item.counts.faces))
        return replace(item, bare=item.bare + bare, counts=counts, excused=(), original_faces=())

    return {path: settled(item) for path, item in items.items()}
