"""Which picture an annotation belongs to, by the names that datasets usually give their folders and files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

_MASK = r"masks?|seg\w*|semantic|instances?|panoptic|stuff|labels?|ann(ot(ations?)?|s)?|gt\w*|ground|truth|trimaps?"
_ROLE = (
    rf"{_MASK}|(jpeg|png)?(images?|imgs?)|pictures|photos|leftimg|bit|rgb|xmls?|txts?|json|yolo|voc|coco|class|object"
    r"|ids?|colou?r|maps?|pixelmaps"
)
_SPLIT = r"train(ing|val)?|val(id(ation)?)?|test(ing|dev)?|dev"
_OTHER = r"data(set)?|obj|names|classes|sets?|imagesets|main|layout|devkit|vocdevkit|default|person|keypoints|captions"
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]")
_YEAR_OR_SMALL = re.compile(r"(19|20)\d\d|\d{1,2}")


def _all_are(pattern: str, name: str) -> bool:
    words = _WORDS.findall(name)
    whole = re.fullmatch(pattern, "".join(words).lower())
    return bool(whole or (words and all(re.fullmatch(pattern, word.lower()) for word in words)))


def is_layout(name: str) -> bool:
    """Whether a name says only what part of a dataset this is, as `train2017` and `JPEGImages` do."""
    numbers = all(map(_YEAR_OR_SMALL.fullmatch, re.findall(r"\d+", name)))
    return numbers and _all_are(f"{_ROLE}|{_SPLIT}|{_OTHER}", name)


def suggests_a_mask(name: PurePosixPath) -> bool:
    return any(re.fullmatch(_MASK, word.lower()) for word in _WORDS.findall(str(name)))


def core_stem(stem: str) -> str:
    """Without what tells a mask from its photo: `a_gtFine_labelIds` and `a_leftImg8bit` are both `a`."""
    while (cut := re.fullmatch(r"(.+)[-_.]([^-_.]+)", stem)) and _all_are(_ROLE, cut[2]):
        stem = cut[1]
    return stem


def spelt(name: str) -> PurePosixPath:
    return PurePosixPath(name.strip().replace("\\", "/"))


def shared_end(name: PurePosixPath, path: Path) -> int:
    """How many of a name's last parts are also the path's. The file's own always counts."""
    pairs = zip(name.parts[-2::-1], path.parts[-2::-1], strict=False)
    return 1 + next(
        (n for n, (a, b) in enumerate(pairs) if a != b), min(len(name.parts), len(path.parts)) - 1
    )


class PictureIndex:
    def __init__(self, root: Path, pictures: Sequence[Path]) -> None:
        self._root = root
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[object, list[Path]] = defaultdict(list)
        for path in pictures:
            self._by_stem[core_stem(path.stem)].append(path)
            self._by_place[self._place(path)].append(path)

    def beside(self, file: Path) -> list[Path]:
        """The pictures that a label file or a mask may belong to, the likeliest first."""
        found = [path for path in self._by_place.get(self._place(file), ()) if path != file]
        alike = self._by_stem.get(core_stem(file.stem), [])
        if not found and len(alike) <= 3:
            found = [path for path in alike if path != file and self._splits(path) == self._splits(file)]
        return sorted(found, key=lambda path: path.stem != file.stem)

    def named(self, name: str, by: Path) -> list[Path]:
        """Those that fit a name in the file `by` best. It may lack a suffix, or lead through another computer."""
        given = spelt(name)
        found = [path for path in self._by_stem.get(core_stem(given.stem), ()) if path.name == given.name]
        found = found or [
            path
            for stem in dict.fromkeys((given.stem, given.name))
            for path in self._by_stem.get(core_stem(stem), ())
            if path.stem == stem
        ]
        if len(found) < 2:
            return found

        def fit(path: Path) -> tuple[object, ...]:
            nearness = sum(path.is_relative_to(folder) for folder in by.parents)
            photo = not suggests_a_mask(PurePosixPath(path.relative_to(self._root)))
            same_split = self._splits(path) == self._splits(by, named=True)
            return shared_end(given, path), same_split, photo, nearness

        best = max(map(fit, found))
        return [path for path in found if fit(path) == best]

    def _place(self, path: Path) -> object:
        folders = path.parent.parts[len(self._root.parts) :]
        return tuple(part for part in folders if not _all_are(_ROLE, part)), core_stem(path.stem)

    def _splits(self, path: Path, named: bool = False) -> set[str]:
        """Which of train, val and test a file lies in, or is `named` after."""
        words = _WORDS.findall("/".join(path.parts[len(self._root.parts) : None if named else -1]))
        return {word[:3].lower() for word in words if re.fullmatch(_SPLIT, word.lower())}
