"""What `redact` takes out of a release. It may be the last copy of a picture, so it is moved and never deleted."""

import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from faceaudit.data.files import fingerprint, is_notice, is_system_file
from faceaudit.regions.review_folder import ReviewFolder


@dataclass(frozen=True)
class Withdrawn:
    review: ReviewFolder
    out: Path
    taken: list[Path] = field(default_factory=list)  # by this process

    @property
    def folder(self) -> Path:
        return self.review.path / "withdrawn"

    def take(self, path: Path) -> None:
        """Its seal goes with it, and also if the file itself is gone."""
        name = path.relative_to(self.out)
        place, seal = self.folder / name, self.review.seal_of(name)
        if os.path.lexists(path):
            if not (path.is_file() and is_system_file(path)):
                self.taken.append(path)
            place = _moved(path, place)
        if seal.is_file():
            _moved(seal, place.with_name(f"{place.name}.age"))

    def clear_folders(self, gone: Collection[Path], outputs: Collection[Path], renamed: bool) -> None:
        """Folders with no output may bear people's names, and a file manager's files list the names beside them.

        One that holds the publisher's notices stays, unless it lost its outputs or names are to be hidden.
        """
        live, left = ({folder for path in paths for folder in path.parents} for paths in (outputs, gone))
        live.add(self.out)
        for folder, _, names in self.out.walk(top_down=False):
            files = [folder / name for name in names]
            notices = not (renamed or folder in left) and any(map(is_notice, files))
            for path in files:
                if not os.path.lexists(path):  # macOS moves `._a` along with `a`
                    continue
                if folder not in live and not notices:
                    self.take(path)
                elif renamed or folder in left:
                    dead_link = path.is_symlink() and not path.is_file() and path not in live
                    if dead_link or (path.is_file() and is_system_file(path)):
                        self.take(path)
            if folder not in live and not any(folder.iterdir()):
                folder.rmdir()


def _moved(path: Path, place: Path) -> Path:
    """To that place, or beside it if another file is there."""
    stem = place.stem[:200]
    place.parent.mkdir(parents=True, exist_ok=True)
    while os.path.lexists(place):
        if place.is_file() and path.is_file() and fingerprint([place]) == fingerprint([path]):
            break
        place = place.with_stem(f"{stem}-{os.urandom(4).hex()}")
    return Path(shutil.move(path, place))
