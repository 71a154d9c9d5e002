"""What the user says about the filter models, in `craft`, `filter` and `label`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from faceaudit.errors import InputError
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import option

FILTER = "The filter"
_THRESHOLD = 0.6
_repeated = partial(option, panel=FILTER, typed_as=list[str])


@dataclass(frozen=True)
class FilterOptions(ModelOptions):
    """Each of the first three is one for all attributes, or a list with one for each."""

    filter_model: ModelSource | Sequence[ModelSource] | None = _repeated(
        "MODEL", "A classifier of the attribute; CLIP if not given. Once, or once per attribute."
    )
    filter_values: str | Sequence[str] | None = _repeated(
        "A,B", "What the classifier's outputs mean, in its order."
    )
    filter_outputs: str | Sequence[str] | None = _repeated("A:B", "Its part of a wider head, as 7:9 or 7,8.")
    threshold: float = option("P", "The least probability that counts as a value.", _THRESHOLD, panel=FILTER)

    def __post_init__(self) -> None:
        if not 0 <= self.threshold < 1:
            raise InputError(
                f"--threshold is a probability from 0 up to 1, such as {_THRESHOLD}, not {self.threshold}."
            )

    @property
    def names_a_filter(self) -> bool:
        stated = (self.filter_model, self.filter_values, self.filter_outputs)
        return any(given not in (None, [], ()) for given in stated)
