"""What an attribute is to `craft`, `filter` and `label`: its values, and the words that describe each."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from faceaudit.attack_sets.vocabulary import PHRASES, attribute_name, value_name
from faceaudit.data.files import name_key
from faceaudit.data.toml import read_toml
from faceaudit.errors import InputError, some
from faceaudit.options import PathLike

FORMAT_VERSION = 1
_EXAMPLE = 'Write a table such as [age], with a line such as young = "young appearance" for each value.'
# CLIP reads past a negation, so "no eyeglasses" would score as eyeglasses.
_CAPTIONS = {
    "female appearance": "a photo of a woman",
    "male appearance": "a photo of a man",
    "no eyeglasses": "a photo of a person",
}


@dataclass(frozen=True)
class Attribute:
    """`phrases` maps each value to its edit phrase, or to "" where none is known."""

    name: str
    phrases: dict[str, str] = field(default_factory=dict)
    captions: dict[str, str] = field(default_factory=dict)  # for CLIP, where the phrase would not do

    def __post_init__(self) -> None:
        for name in (self.name, *self.phrases):
            if not re.fullmatch(r'[^\x00-\x1f/\\:*?"<>|. ][^\x00-\x1f/\\:*?"<>|]{0,79}(?<![. ])', name):
                raise InputError(f"`{name}` cannot be a folder's name. Use letters, digits and underscores.")
        if len(self.phrases) == 1:
            raise InputError(f"{self.name} has only the value `{self.values[0]}`. Give two or more.")
        for kind, texts in (("value", self.values), ("phrase", filter(None, self.phrases.values()))):
            _refuse_repeats(texts, f"{self.name} has the {kind}")

    @property
    def values(self) -> list[str]:
        return list(self.phrases)

    def find(self, text: str) -> str | None:
        """The value that this text spells."""
        key = name_key(value_name(self.name, text))
        return next((value for value in self.phrases if name_key(value_name(self.name, value)) == key), None)

    def with_values(self, values: Iterable[str]) -> Attribute:
        """The same attribute with these values only, each keeping its phrase if it had one."""
        names = [self.find(value) or value_name(self.name, value) for value in values]
        return replace(self, phrases={name: self.phrases.get(name, "") for name in names})

    def caption(self, value: str) -> str:
        phrase = self.phrases[value]
        return self.captions.get(value) or _CAPTIONS.get(phrase) or f"a photo of a person, {phrase}"

    def require_phrases(self, needer: str) -> None:
        if not self.phrases or not all(self.phrases.values()):
            raise InputError(
                f"{needer} needs a phrase for each value of `{self.name}`. Built in are {some(PHRASES)}. Define "
                "your own with --value 'NAME=PHRASE' for each value, or in a TOML file given as --attribute."
            )


type Attributes = PathLike | Attribute | Sequence[PathLike | Attribute]
type Values = Mapping[str, str] | Sequence[str] | None


def resolve(attributes: Attributes, values: Values = None) -> list[Attribute]:
    """Each is a name, a TOML file or an `Attribute`. `values` are `NAME` or `NAME=PHRASE`, for one attribute."""
    given = [attributes] if isinstance(attributes, str | os.PathLike | Attribute) else attributes
    found = [attribute for one in given for attribute in _expand(one)]
    if not found:
        raise InputError(f"Name an attribute with --attribute, such as {some(PHRASES)}.")
    _refuse_repeats((attribute.name for attribute in found), "--attribute names")
    if not values:
        return found
    if len(found) > 1:
        raise InputError(
            "--value belongs to one attribute. Define several in a TOML file, given as --attribute."
        )
    pairs = values.items() if isinstance(values, Mapping) else [text.partition("=")[::2] for text in values]
    return [_defined(found[0], list(pairs))]


def _expand(given: PathLike | Attribute) -> list[Attribute]:
    if isinstance(given, Attribute):
        return [given]
    if str(given).lower().endswith(".toml"):
        return read_definitions(Path(given))
    return [_named(name) for name in str(given).split(",")]


def _named(text: str) -> Attribute:
    name = attribute_name(text.strip())
    return Attribute(name, dict(PHRASES.get(name, {})))


def _defined(base: Attribute, pairs: Sequence[tuple[str, str]]) -> Attribute:
    names = [base.find(name) or name.strip() for name, _ in pairs]
    _refuse_repeats(names, f"{base.name} has the value")
    phrases = [
        phrase.strip() or base.phrases.get(name, "") for name, (_, phrase) in zip(names, pairs, strict=True)
    ]
    return replace(base, phrases=dict(zip(names, phrases, strict=True)))


def read_definitions(path: Path) -> list[Attribute]:
    tables = read_toml(path, _EXAMPLE)
    if (version := tables.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version!r}; this faceaudit reads {FORMAT_VERSION}. Upgrade it."
        )
    if not tables:
        raise InputError(f"{path} defines no attribute. {_EXAMPLE}")
    try:
        return [_from_table(name, table) for name, table in tables.items()]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _from_table(name: str, table: Any) -> Attribute:
    if not isinstance(table, dict) or not table:
        raise InputError(f"`{name}` is not a table of values. {_EXAMPLE}")
    entries = {
        value: entry if isinstance(entry, dict) else {"phrase": entry} for value, entry in table.items()
    }
    for value, entry in entries.items():
        if set(entry) - {"phrase", "caption"} or not all(isinstance(text, str) for text in entry.values()):
            raise InputError(f'{name}.{value} must be a phrase, or {{ phrase = "...", caption = "..." }}.')
    attribute = _defined(_named(name), [(value, entry.get("phrase", "")) for value, entry in entries.items()])
    captions = zip(attribute.values, (entry.get("caption") for entry in entries.values()), strict=True)
    return replace(attribute, captions={value: caption for value, caption in captions if caption})


def _refuse_repeats(texts: Iterable[str], subject: str) -> None:
    seen = set()
    for text in texts:
        if name_key(text) in seen:
            raise InputError(f"{subject} `{text}` twice. Keep one.")
        seen.add(name_key(text))
