"""The network that attackers use on hair and clothes, or what kept it from being had."""

from dataclasses import dataclass
from functools import cached_property

from faceaudit.audits.reidentification.attackers.surroundings import load_backbone
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.recognition.recognizer import Recognizer


@dataclass(frozen=True)
class Backbone:
    """The default one is fetched only when it is needed, and may be out of reach."""

    given: PathLike | None
    runtime: Runtime

    def __post_init__(self) -> None:
        if self.given:  # a bad one stops the test before any reading
            _ = self.loaded

    @cached_property
    def loaded(self) -> Recognizer | str:
        """Or the obstacle."""
        try:
            return load_backbone(self.given, self.runtime)
        except InputError as error:
            if self.given:
                raise
            return f"{error} Offline, give --backbone a copy of that folder, or the file of an ImageNet classifier."
