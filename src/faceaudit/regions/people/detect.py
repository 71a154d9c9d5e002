"""Finding people, and the everyday things that are taken for their faces."""

import threading
from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.errors import InputError
from faceaudit.models.hub import hub_file
from faceaudit.regions.crops import resized
from faceaudit.regions.geometry import turned_back
from faceaudit.regions.region import PERSON, Region

if TYPE_CHECKING:
    from faceaudit.regions.people.detr import Detr

ANIMAL, THING = "animal", "thing"  # a thing is anything but a person that COCO has a class for
_HUB_FILE = ("facebook/detr-resnet-50", "model.safetensors")
_SHA256 = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
_REMEDY = "Run `faceaudit fetch people` where there is a network."
_PERSON_CLASS, _ANIMAL_CLASSES = 1, [*range(16, 26), 88]  # the last is the teddy bear
_LEAST_SCORE = 0.1
_COVERING_SIDE, _LEAST_COVERED = 448, 0.25
_MOST_STRETCHED = 4  # a panorama's long side, in short ones


def people_weights() -> Path:
    return hub_file(*_HUB_FILE, _REMEDY, _SHA256)


@cache
def load_network() -> Detr:
    weights = people_weights()
    from safetensors.numpy import load_file

    from faceaudit.regions.people.detr import Detr

    return Detr(load_file(weights))


class PeopleModel:
    """It is loaded when it is first needed, by any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.obstacle = ""  # why it could not be loaded, once that was tried

    @property
    def at_hand(self) -> bool:
        with self._lock:
            return self._network is not None

    def see(self, pixels: np.ndarray, side: int, turns: int = 0) -> list[Region]:
        """People and things, once the picture is turned so and its shorter side has this length."""
        height, width = pixels.shape[:2]
        scale = side / max(min(height, width), max(height, width) / _MOST_STRETCHED)
        small = resized(pixels, (max(1, round(width * scale)), max(1, round(height * scale))))
        assert self._network
        classes, corners = self._network(np.rot90(small, turns))
        boxes = turned_back(corners.reshape(-1, 2), (1, 1), turns).reshape(-1, 2, 2) * (width, height)
        people, animals = classes[:, _PERSON_CLASS], classes[:, _ANIMAL_CLASSES].sum(axis=1)
        return [
            Region(tuple(np.sort(box, axis=0).ravel().tolist()), kind=kind, score=float(score))
            for kind, scores in ((PERSON, people), (ANIMAL, animals), (THING, classes.sum(axis=1) - people))
            for box, score in zip(boxes, scores, strict=True)
            if score >= _LEAST_SCORE
        ]

    @cached_property
    def _network(self) -> Detr | None:
        try:
            return load_network()
        except InputError as error:
            self.obstacle = str(error)
            return None


class PersonDetector:
    def __init__(self) -> None:
        self._model = PeopleModel()
        if not self._model.at_hand:
            raise InputError(f"--cover people needs a model that finds them. {self._model.obstacle}")

    def find(self, pixels: np.ndarray, turns: Collection[int] | None = None) -> list[Region]:
        seen = (one for turn in turns or [0] for one in self._model.see(pixels, _COVERING_SIDE, turn))
        return [one for one in seen if one.kind == PERSON and (one.score or 0) >= _LEAST_COVERED]
