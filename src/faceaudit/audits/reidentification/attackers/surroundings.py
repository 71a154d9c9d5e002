"""Hair, clothes and surroundings, by the frozen features of a general network."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from faceaudit.audits.reidentification.attackers.attack_input import AttackInput, Crops
from faceaudit.audits.reidentification.attackers.recognizer import (
    WIDEST_FITTED,
    embedded,
    has_repeats,
    recognised,
)
from faceaudit.engine.inference import Engine, ModelFailure
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.models.hub import hub_folder, is_hub_id
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.options import PathLike
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.recognition.matching import discriminant
from faceaudit.recognition.recognizer import Recognizer
from faceaudit.regions.crops import resized
from faceaudit.regions.geometry import square, window
from faceaudit.regions.region import Face

DEFAULT_BACKBONE = "facebook/dinov2-small"
_SIDE = 112
_REACH = 2.6  # times the face's box: the head and shoulders
_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_WHOLE = {"crop": 1.0, "align": "none"}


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

    def for_heads(self, person: np.ndarray) -> Recognizer | str:
        """DINOv2's bands are quicker, and stronger if a discriminant learns from the gallery how the framing varies."""
        return (has_repeats(person) and self._by_bands) or self.loaded

    @cached_property
    def _by_bands(self) -> Recognizer | None:
        from faceaudit.models.band_features import band_features

        name = os.fspath(self.given or DEFAULT_BACKBONE)
        try:
            folder = hub_folder(name, "") if is_hub_id(name) else Path(name)
            model = band_features(folder, name, quantised=self.runtime.precision == "auto")
        except Exception:  # out of reach or damaged, which `loaded` explains
            return None
        runtime = replace(self.runtime, device="cpu")
        return model and Recognizer(Engine(replace(model, known=_IMAGENET | model.known | _WHOLE), runtime))


def load_backbone(given: PathLike | None, runtime: Runtime) -> Recognizer:
    from faceaudit.models.layer_features import with_layer_features

    name = os.fspath(given or DEFAULT_BACKBONE)
    if not (is_hub_id(name) or Path(name).exists()):
        raise InputError(
            f"--backbone {name} has no trained weights. Give a hub id such as {DEFAULT_BACKBONE}, or a file."
        )
    loaded = load_model(name, ModelOptions(), features=True)
    model = with_layer_features(loaded, runtime.reduced_dtype())
    runtime = runtime if model is loaded else replace(runtime, precision="float32")
    known = _IMAGENET | model.known | _WHOLE
    small = Engine(replace(model, known=known | {"size": (_SIDE, _SIDE)}), runtime)
    try:
        small.run([np.zeros((_SIDE, _SIDE, 3), np.uint8)])
    except ModelFailure:  # a transformer with fixed positions takes only its own size
        return Recognizer(Engine(replace(model, known=known), runtime))
    return Recognizer(small)


def by_surroundings(seen: AttackInput, backbone: Recognizer) -> np.ndarray:
    if seen.gallery.blank:
        return seen.ties()
    layers = zip(
        *(crops.per_face(backbone_features, backbone, True) for crops in (seen.probes, seen.gallery)),
        strict=True,
    )
    shrinkage = getattr(backbone.model.network, "shrinkage", 0.03)
    scores = prefetch(lambda layer: _matched(*layer, seen.person, shrinkage), list(layers))
    return np.mean(list(scores), axis=0)


def _matched(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray, shrinkage: float) -> np.ndarray:
    """General features are not made for naming people, so a discriminant decides wherever one can be fitted."""
    if not has_repeats(person) or gallery.shape[1] > WIDEST_FITTED:
        return recognised(probes, gallery, person)
    project = discriminant(gallery, person, shrinkage)
    return Gallery.enrol(project(gallery), person).by_both(project(probes))


def backbone_features(crops: Crops, backbone: Recognizer, around: bool) -> list[np.ndarray]:
    """For each of the layers that the network gives: of the crops themselves, or of what lies `around` their faces."""
    crop = replace(crops.crop, cut=_head_and_shoulders) if around else crops.crop
    whole = embedded(crops, crop, backbone, mirrored=False)
    return list(map(unit, np.split(whole, getattr(backbone.model.network, "layers_given", 1), axis=1)))


def _head_and_shoulders(pixels: np.ndarray, face: Face, side: int) -> np.ndarray:
    return resized(pixels[window(square(face.detected or face.box, _REACH), pixels.shape)], (side, side))
