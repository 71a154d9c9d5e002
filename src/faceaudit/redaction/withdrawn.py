"""What `redact` takes out of a release. It may be the last copy of a picture, so it is moved and never deleted."""

import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from faceaudit.data.files import fingerprint, is_notice, is_system_file


@dataclass(frozen=True)
class Withdrawn:
    folder: Path  # in the review folder
    out: Path
    taken: list[Path] = field(default_factory=list)  # by this process

    def take(self, path: Path) -> None:
        if not (path.is_file() and is_system_file(path)):
            self.taken.append(path)
        place = self.folder / path.relative_to(self.out)
        place.parent.mkdir(parents=True, exist_ok=True)
        while os.path.lexists(place):
            if place.is_file() and path.is_file() and fingerprint([place]) == fingerprint([path]):
                break
            place = place.with_stem(f"{path.stem[:200]}-{os.urandom(4).hex()}")
        shutil.move(path, place)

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
