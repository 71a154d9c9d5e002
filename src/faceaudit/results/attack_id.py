"""Which attack a finding is of."""

import re
from typing import Any, Self

from pydantic_core import CoreSchema, core_schema

NEGATED = "negated"  # it answers with its least likely value
OUTSIDE = "outside-fit"  # it attacks a repair that was fitted without the people attacked
_VARIANTS = rf"prior|augmented|{NEGATED}|{OUTSIDE}|head|aligned|pooled|merged|track|surroundings"


class AttackId(str):
    """It is also its own text, `NAME[:RECOGNIZER][-VARIANT]...`, which results store and reports show."""

    name: str
    recognizer: str | None
    variants: tuple[str, ...]

    def __new__(cls, name: str, recognizer: str | None = None, variants: tuple[str, ...] = ()) -> Self:
        attack = super().__new__(cls, "-".join((f"{name}:{recognizer}" if recognizer else name, *variants)))
        attack.name, attack.recognizer, attack.variants = name, recognizer, variants
        return attack

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = re.fullmatch(rf"(.*?)(?::(.+?))?((?:-(?:{_VARIANTS}))*)", text, re.DOTALL)
        assert parts
        return cls(parts[1], parts[2], tuple(re.findall(_VARIANTS, parts[3])))

    def having(self, *variants: str) -> Self:
        return type(self)(self.name, self.recognizer, (*self.variants, *variants))

    @property
    def unsigned(self) -> Self:
        """Every attack also runs negated, and is listed so only where that does better."""
        return type(self)(self.name, self.recognizer, tuple(one for one in self.variants if one != NEGATED))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls.parse, core_schema.str_schema())
