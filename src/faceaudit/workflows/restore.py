"""`faceaudit restore`: a release with its sealed pixels put back."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from faceaudit.data.output_locks import check_folder
from faceaudit.data.pictures import is_video, list_pictures, list_videos, read_picture, require_video
from faceaudit.datasets.dataset import Dataset
from faceaudit.errors import InputError
from faceaudit.execution.progress import tracked
from faceaudit.options import PathLike
from faceaudit.redaction.batches import encoded
from faceaudit.redaction.seals import read_identities, unsealed
from faceaudit.regions.review_folder import ReviewFolder


def restore(
    release: PathLike,
    *,
    key: PathLike,
    out: PathLike,
    only: PathLike | Sequence[PathLike] | None = None,
    review: PathLike | None = None,
) -> list[Path]:
    """Write the release's pictures and videos to `out` with what `redact --seal` covered, and list them.

    `key` is the file of the private key. `only` names files or folders of the release. On an error, nothing is written.
    """
    release, out = Path(release), Path(out)
    folder = ReviewFolder.of(release, review)
    files = [*Dataset.read(release, list_pictures(release)).photos, *list_videos(release)]
    if not folder.seals.is_dir():
        raise InputError(
            f"{folder.path} holds no seals. Give --review the folder that `redact --seal` wrote."
        )
    check_folder(out)
    if out.resolve().is_relative_to(release.resolve()) or (out.exists() and any(out.iterdir())):
        raise InputError(f"{out} must be new or empty, and outside the release. Choose another --out.")
    identities = read_identities(Path(key))
    names = _chosen([file.relative_to(release) for file in files], release, only)
    # `a.jpg` becomes `a.png`, or `a.jpg.png` where two would share that name.
    stems = Counter(str(name.with_suffix("")).casefold() for name in names)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir(mode=0o700)

        def one(name: Path) -> Path:
            stem = name.with_suffix("") if stems[str(name.with_suffix("")).casefold()] == 1 else name
            return _restored(release / name, folder.seal_of(name), identities, draft / stem, Path(scratch))

        written = [out / path.relative_to(draft) for path in tracked("Restoring", one, names)]
        if out.exists():
            out.rmdir()
        draft.rename(out)
    return written


def _chosen(names: list[Path], release: Path, only: PathLike | Sequence[PathLike] | None) -> list[Path]:
    if not names:
        raise InputError(f"{release} holds no pictures or videos. Check the path.")
    chosen = []
    for given in map(Path, [only] if isinstance(only, str | os.PathLike) else only or ["."]):
        place = given.resolve() if given.resolve().is_relative_to(release.resolve()) and only else None
        within = place.relative_to(release.resolve()) if place else given
        if not (found := [name for name in names if name.is_relative_to(within)]):
            raise InputError(f"{release} holds no picture or video at {given}. Give --only a path within it.")
        chosen += found
    return list(dict.fromkeys(chosen))


def _restored(released: Path, seal: Path, identities: list[Any], stem: Path, scratch: Path) -> Path:
    """Without loss, so in a format of its own. A file that hides nothing is copied."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    with unsealed(seal, released, identities, scratch) as (manifest, patches):
        if (first := next(patches, None)) is None:
            return Path(shutil.copyfile(released, stem.with_name(released.name)))
        if is_video(released):
            require_video()
            from faceaudit.redaction.video.patches import write_restored

            write_restored(path := Path(f"{stem}.mkv"), released, manifest.frames, chain([first], patches))
            return path
        pixels = read_picture(released).copy()
        for patch in (first, *patches):
            patch.paste(pixels)
    (path := Path(f"{stem}.png")).write_bytes(encoded(pixels, ".png"))
    return path
