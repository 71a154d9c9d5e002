"""Whether a text names somebody."""

import re
import unicodedata
from collections.abc import Iterable
from importlib.resources import files
from itertools import pairwise

_COMMON, _GIVEN = (
    frozenset(re.sub("#.*", "", files(__package__).joinpath(name).read_text(encoding="utf-8")).split())
    for name in ("common_words.txt", "given_names.txt")
)
_FAMILY_NAME = re.compile(
    r"\bMa?c[A-Z][a-z]|\bO['’][A-Z][a-z]|\b[A-Z]\w{2,}(?:sson|sk[iay]|ova|enko|escu|opoulos|[oe]vich?)\b"
)
_COMMON_ENDING = re.compile(r".{4,}(?:[st]ions?|ments?|ity|ness|ings?)")
_PARTICLES = {
    "al", "bin", "da", "de", "del", "della", "den", "der", "di", "dos", "du", "el", "la", "le", "van", "von",
}  # fmt: skip
_ADDRESS = re.compile(r"\w@[\w-]+\.[a-z]{2}")
_PEOPLE_TAG = re.compile(r"\b(?:people|persons?|personen|personnes|personas)[/|]\w", re.IGNORECASE)
_LONG_NUMBER = re.compile(r"(?<![\d.])(?:\d[ -]?){7,}")
_DATE = re.compile(
    r"(?:19|20)\d\d[-:/.]?[01]\d[-:/.]?[0-3]\d(?:[ T_-]?[\d:.+Z-]+)?|(?:19|20)\d\d-(?:19|20)\d\d"
)


class KnownNames:
    """The names of a gallery. Codes such as `person-03` name nobody, and are left out."""

    def __init__(self, people: Iterable[str] = ()) -> None:
        self._by_word: dict[str, list[set[str]]] = {}
        self._unspaced: set[str] = set()
        for person in people:
            if telling := uncommon_words(person):
                parts = _words(person)
                self._by_word.setdefault(telling[0], []).append(set(parts))
                self._by_word.setdefault("".join(parts), []).append(set())
                self._unspaced |= {"".join(parts)} if parts[0].upper() == parts[0] else set()

    def appear_in(self, text: str) -> bool:
        """In any order, case and spelling of accents, or run together."""
        found = set(_words(text)) if self._by_word else set()
        joined = "".join(_words(text)) if self._unspaced else ""  # scripts with no case often have no spaces
        return any(name <= found for word in found for name in self._by_word.get(word, ())) or any(
            name in joined for name in self._unspaced
        )


def uncommon_words(text: str) -> list[str]:
    return [word for word in _words(text) if word not in _COMMON and (len(word) > 1 or not word.isascii())]


def is_harmless(text: str) -> bool:
    """Whether it is all common words, dates and numbers too short to be somebody's."""
    return not uncommon_words(text) and not _LONG_NUMBER.search(_DATE.sub("", text))


def names_someone(text: str) -> bool:
    """A tag of a person, an email address, or what looks like a full name."""
    tagged = (tag := _PEOPLE_TAG.search(text)) and uncommon_words(text[tag.start() :])
    return bool(tagged or _ADDRESS.search(text)) or _has_full_name(text, capitals=True)


def path_names_someone(path: str, known: KnownNames) -> bool:
    """A gallery's name, or a given or family name beside another uncommon word."""

    def names(part: str) -> bool:
        words = [word for word in _words(part) if word not in _PARTICLES]
        pairs = (
            pair for pair in pairwise(words) if not _COMMON.intersection(pair) and min(map(len, pair)) > 1
        )
        family = _FAMILY_NAME.search(part.replace("_", " ")) and _has_full_name(_apart(part), capitals=False)
        return known.appear_in(part) or bool(family) or any(_GIVEN.intersection(pair) for pair in pairs)

    return any(map(names, path.split("/")))


def path_may_name_someone(path: str) -> bool:
    """Albums are often called by two capitalised words too, so this is only a doubt."""
    return _has_full_name(_apart(path), capitals=False)


def _has_full_name(text: str, capitals: bool) -> bool:
    """Two capitalised words in a row, neither of them common. With `capitals`, JANE DOE counts too."""

    def may_be_name(word: str) -> bool:
        common = word.casefold() in _COMMON or _COMMON_ENDING.fullmatch(word.casefold())
        return word[0].isupper() and word.isalpha() and not common and (capitals or not word.isupper())

    for phrase in re.split(
        r"[;:!?()/|\n]", unicodedata.normalize("NFC", text).replace("'", "").replace("’", "")
    ):
        words = [word for word in re.findall(r"[^\W_]+", phrase) if word not in _PARTICLES]
        # A middle initial is skipped, and a first one stands for a name.
        words = [w for i, w in enumerate(words) if len(w) > 1 or not (i and may_be_name(words[i - 1]))]
        if any(may_be_name(a) and may_be_name(b) and len(b) > 1 and a != b for a, b in pairwise(words)):
            return True
    return False


def _apart(text: str) -> str:
    """`JaneDoe2` becomes `Jane Doe 2`. Letters among digits are a code, and stay together."""

    def split(match: re.Match[str]) -> str:
        word = match[0]
        if word.casefold() in _COMMON or not re.fullmatch(r"\d*\D{3,}\d*", word):
            return word
        return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)", " ", word)

    return re.sub(r"[^\W_]+", split, text)


def _words(text: str) -> list[str]:
    plain = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.category(c).startswith("M")
    )
    return [word for word in re.findall(r"[^\W_]+", _apart(plain).casefold()) if word.isalpha()]
