"""Attack sets on disk: `<attribute>/<value>/<name>.<ext>`."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceaudit.attack_sets.vocabulary import attribute_name, attribute_of, value_name
from faceaudit.data.files import name_key, subfolders
from faceaudit.data.pictures import list_pictures
from faceaudit.errors import InputError
from faceaudit.options import PathLike


@dataclass(frozen=True)
class AttackSet:
    attribute: str
    folder: Path
    values: list[str]
    tuples: list[list[Path]]  # one picture per value
    paired: bool  # False for pools of unrelated photos, which were paired by seed
    left_out: int  # incomplete tuples; for pools, the pictures beyond the smallest pool

    @property
    def pictures(self) -> list[Path]:
        """Value by value, so that one row per picture reshapes to (values, tuples, ...)."""
        return [row[z] for z in range(len(self.values)) for row in self.tuples]

    def sliced(self, span: str | None) -> AttackSet:
        """Tuples `A:B`, counted from 0 with B left out; a bare number means the first so many."""
        if span is None:
            return self
        match = re.fullmatch(r"(?:(\d*):)?(\d*)", span.strip())
        if not match:
            raise InputError(f"--tuples is a range such as 0:100, not `{span}`.")
        start = int(match[1] or 0)
        stop = int(match[2] or len(self.tuples))
        if not start < stop <= len(self.tuples):
            raise InputError(
                f"--tuples {span} is not within the {len(self.tuples)} tuples of {self.folder}. "
                f"Give a range within 0:{len(self.tuples)}."
            )
        return replace(self, tuples=self.tuples[start:stop])


def read_attack_sets(paths: PathLike | Iterable[PathLike], seed: int = 0) -> list[AttackSet]:
    """Each path is one attack set, or a folder of them."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise InputError("No attack set was given. Name one with --attack-set; `faceaudit craft` makes one.")
    sets: dict[str, AttackSet] = {}
    for path in map(Path, given):
        inner = subfolders(path)
        nested = any(map(_is_attack_set, inner))
        for folder in inner if nested else [path]:
            found = _read(folder, seed)
            earlier = sets.setdefault(name_key(found.attribute), found)
            if earlier is not found:
                raise InputError(
                    f"{earlier.folder} and {folder} are both attack sets for {found.attribute}. "
                    "Audit them in separate runs."
                )
    return list(sets.values())


def _is_attack_set(folder: Path) -> bool:
    """A value's folder holds its pictures itself. An attack set holds at most a contact sheet."""
    pictures = list_pictures(folder)
    return 2 * sum(picture.parent == folder for picture in pictures) < len(pictures)


def _stated_attribute(folder: Path) -> str:
    """What `craft` or `filter` recorded, or else the folder's name."""
    # A manifest is optional, and may be another tool's.
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / "manifest.json").read_bytes())["settings"]["attribute"])
    return Path(os.path.abspath(folder)).name  # noqa: PTH100 (a link's own name counts, not its target's)


def _read(folder: Path, seed: int) -> AttackSet:
    inner = subfolders(folder)
    if len(inner) < 2:
        found = f"only the value `{inner[0].name}`" if inner else "no value folders"
        raise InputError(
            f"{folder} has {found}. An attack set has a folder of pictures for each of two or more values, "
            "such as gender/female/ and gender/male/."
        )
    names = [path.name for path in inner]
    attribute = attribute_of(names) or attribute_name(_stated_attribute(folder))
    values = [value_name(attribute, name) for name in names]
    if len(set(map(name_key, values))) < len(values):
        raise InputError(f"{folder} has two folders for one value among {', '.join(names)}. Merge them.")
    values, inner = map(list, zip(*sorted(zip(values, inner, strict=True)), strict=True))
    pools = [_by_name(path) for path in inner]
    shared = sorted(set(pools[0]).intersection(*pools))
    smallest = min(map(len, pools))
    # Photos sorted by hand can share a few camera file names by accident.
    if 2 * len(shared) >= smallest:
        tuples = [[pool[name] for pool in pools] for name in shared]
        return AttackSet(attribute, folder, values, tuples, True, len(set().union(*pools)) - len(shared))
    rng = np.random.default_rng(seed)
    drawn = [[pool[name] for name in rng.permutation(sorted(pool))[:smallest]] for pool in pools]
    tuples = [list(row) for row in zip(*drawn, strict=True)]
    return AttackSet(attribute, folder, values, tuples, False, sum(len(pool) - smallest for pool in pools))


def _by_name(folder: Path) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in list_pictures(folder):
        name = name_key(path.relative_to(folder).with_suffix("").as_posix())
        named[path.as_posix() if name in named else name] = path
    if not named:
        raise InputError(f"{folder} holds no pictures. Add some, or remove the folder.")
    return named
