"""The paper's four attributes, and the many ways in which their names are spelt."""

from faceaudit.data.files import name_key

# Each value's edit phrase, from Table 1 of Struppek et al. (arXiv 2303.09289).
PHRASES = {
    "gender": {"female": "female appearance", "male": "male appearance"},
    "eyeglasses": {"no_eyeglasses": "no eyeglasses", "eyeglasses": "wearing eyeglasses"},
    "hair_color": {
        "black": "with black hair",
        "blond": "with blond hair",
        "brown": "with brown hair",
        "gray": "with gray hair",
    },
    "racial_appearance": {
        "asian": "with asian appearance",
        "black": "with black skin",
        "indian": "with indian appearance",
        "white": "with white skin",
    },
}

_ATTRIBUTES = {
    "gender": ["sex"],
    "eyeglasses": ["glasses"],
    "hair_color": ["hair_colour", "haircolor", "hair"],
    "racial_appearance": ["race"],
}
_VALUES = {
    "gender": {"female": ["f", "woman", "women"], "male": ["m", "man", "men"]},
    "eyeglasses": {"no_eyeglasses": ["no_glasses", "no", "false"], "eyeglasses": ["glasses", "yes", "true"]},
    "hair_color": {
        "black": ["black_hair"],
        "blond": ["blond_hair", "blonde", "blonde_hair"],
        "brown": ["brown_hair"],
        "gray": ["gray_hair", "grey", "grey_hair"],
    },
    "racial_appearance": {"asian": ["east_asian", "southeast_asian"]},
}


def attribute_name(text: str) -> str:
    """The name that results use: `Race` is `racial_appearance`. A user's own attribute stays as typed."""
    key = name_key(text)
    return next((name for name, others in _ATTRIBUTES.items() if key in (name, *others)), text)


def attribute_spellings(attribute: str) -> list[str]:
    """The headers under which a table may hold this attribute."""
    return [attribute, *_ATTRIBUTES.get(attribute, [])]


def value_name(attribute: str, text: str) -> str:
    """The name that results use: `with_black_skin` is `black`. A user's own value stays as typed."""
    key = name_key(text)
    for value, phrase in PHRASES.get(attribute, {}).items():
        if key in (value, name_key(phrase), *_VALUES[attribute].get(value, [])):
            return value
    return text


def attribute_of(values: list[str]) -> str | None:
    """The built-in attribute whose edit phrases these folder names are, if any."""
    keys = {name_key(value) for value in values}
    return next((name for name, own in PHRASES.items() if keys <= set(map(name_key, own.values()))), None)
