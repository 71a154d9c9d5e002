"""The filter F of the paper's Eq. 4: for any picture, the probability of each value of an attribute."""

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from faceaudit.attack_sets.definitions import Attribute
from faceaudit.attack_sets.filter_options import FilterOptions
from faceaudit.attack_sets.vocabulary import value_name
from faceaudit.data.files import name_key
from faceaudit.data.pictures import Picture
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, some
from faceaudit.execution.progress import note
from faceaudit.models.hub import hub_folder, is_hub_id
from faceaudit.models.loading import load_model
from faceaudit.models.model import Model
from faceaudit.models.options import ModelOptions, ModelSource

CLIP = "openai/clip-vit-base-patch32"  # the filter that needs no training (Radford et al. 2021)
_REMEDY = "Name a classifier of the attribute, or a CLIP folder, with --filter-model."


@dataclass(frozen=True)
class Filter:
    attribute: Attribute
    engine: Engine
    read: Callable[[np.ndarray], np.ndarray]  # the network's outputs to probabilities of shape (N, values)
    description: dict[str, Any]  # all that decides its answers, for a manifest

    def probabilities(self, pictures: Sequence[Picture], label: str = "") -> np.ndarray:
        """Shape (pictures, values). A row sums to less than 1 where the model knows further values."""
        return self.read(self.engine.run(pictures, label))


def passes(probabilities: np.ndarray, intended: np.ndarray, threshold: float) -> np.ndarray:
    """Eq. 4 for each picture: its intended value, shape (N,), is the likeliest and reaches the threshold."""
    own = probabilities[np.arange(len(intended)), intended]
    return (own >= threshold) & (probabilities.argmax(axis=1) == intended)


def load_filters(
    options: FilterOptions, attributes: Sequence[Attribute], runtime: Runtime, otherwise: str = ""
) -> list[Filter]:
    """One filter per attribute; a model that serves several is loaded once. `otherwise` is a further remedy."""
    values = options.filter_values
    if isinstance(values, list | tuple) and len(values) > 1 and not any("," in text for text in values):
        values = ",".join(values)  # one model's names, as a list
    stated = zip(
        _each("--filter-model", options.filter_model, attributes),
        _each("--filter-values", values, attributes),
        _each("--filter-outputs", options.filter_outputs, attributes),
        strict=True,
    )
    engines: dict[object, Engine] = {}
    filters = []
    for attribute, (source, names, span) in zip(attributes, stated, strict=True):
        key = os.fspath(source) if isinstance(source, str | os.PathLike) else id(source)
        clip = _find_clip(source, otherwise)
        if clip:
            if names or span:
                raise InputError("CLIP has no outputs to name. Give the classifier with --filter-model.")
            attribute.require_phrases("CLIP")
        if key not in engines:
            model = _load_clip(clip) if clip else _load_classifier(source, options)
            engines[key] = Engine(model, runtime)
        engine = engines[key]
        filters.append(_zero_shot(attribute, engine) if clip else _classifier(attribute, engine, names, span))
    return filters


def _each(option: str, given: object, attributes: Sequence[Attribute]) -> list[Any]:
    listed = list(given or [None]) if isinstance(given, list | tuple) else [given]
    if len(listed) not in (1, len(attributes)):
        raise InputError(
            f"{option} was given {len(listed)} times for {some(attribute.name for attribute in attributes)}. "
            "Give it once, or once for each attribute in that order."
        )
    return listed * (len(attributes) // len(listed))


def _find_clip(source: ModelSource | None, otherwise: str) -> Path | None:
    """The model's folder if it is CLIP, which no source at all stands for."""
    source = CLIP if source is None else source
    if not isinstance(source, str | os.PathLike):
        return None
    name = os.fspath(source)
    folder = hub_folder(name, f"{_REMEDY} {otherwise}".strip()) if is_hub_id(name) else Path(name)
    with suppress(OSError, ValueError):  # the loader of classifiers says what is wrong with it
        if json.loads((folder / "config.json").read_bytes()).get("architectures") == ["CLIPModel"]:
            return folder
    return None


def _load_clip(folder: Path) -> Model:
    from faceaudit.attack_sets.clip import load_clip  # torch and transformers take seconds to import

    return load_clip(folder)


def _load_classifier(source: ModelSource, options: ModelOptions) -> Model:
    model = load_model(source, options)
    if assumed := ", ".join(f"--{name}" for name in model.assumed):
        note(f"Assuming that {model.input.name} takes {model.preprocessing}. If not, give {assumed}.")
    return model


def _zero_shot(attribute: Attribute, engine: Engine) -> Filter:
    captions = [attribute.caption(value) for value in attribute.values]
    logits = engine.model.network.against(captions)
    description = {"sha256": engine.model.input.sha256, "captions": captions}
    return Filter(attribute, engine, lambda embeddings: softmax(embeddings @ logits, axis=1), description)


def _classifier(attribute: Attribute, engine: Engine, stated: str | None, span: str | None) -> Filter:
    model = engine.model
    # Fixed pictures tell the width and the kind of the outputs before any long work, whatever the batch.
    blocks = np.random.default_rng(0).integers(0, 256, (8, 4, 4, 3), np.uint8)
    probe = engine.run(list(blocks))
    part = _part(span, probe.shape[1], model.input.name)
    names = _names(attribute, model, stated, part, probe.shape[1])
    if not attribute.values:
        attribute = attribute.with_values(names)
    # Several outputs may mean one value, as FairFace's East Asian and Southeast Asian do.
    meant = [attribute.find(name) for name in names]
    meaning = np.array([[own == value for value in attribute.values] for own in meant], float)
    if lacking := [value for value, count in zip(attribute.values, meaning.sum(0), strict=True) if not count]:
        raise InputError(
            f"No output of {model.input.name} means {some(lacking)} for {attribute.name}: they are {some(names, 8)}. "
            "Check --filter-model, or name its outputs with --filter-values."
        )
    sums_to_one = np.allclose(probe.sum(axis=1), 1, atol=0.01) and probe.shape[1] > 1

    def read(outputs: np.ndarray) -> np.ndarray:
        scores = outputs[:, part].astype(float)
        squashed = _within_unit(probe) and _within_unit(outputs)  # by a softmax or by sigmoids
        if len(part) == 1:
            scores = np.hstack([1 - scores if squashed else 0 * scores, scores])
        if not squashed:
            return softmax(scores, axis=1) @ meaning
        # Sigmoids that are all low mean that no value is shown, and must not be scaled up.
        return scores / np.maximum(scores.sum(axis=1, keepdims=True), 1e-30 if sums_to_one else 1) @ meaning

    # A live object has no file to hash, so its answers stand in for one.
    digest = model.input.sha256
    identity = {"sha256": digest} if digest else {"answers": read(probe).round(2).tolist()}
    outputs = {"outputs": part, "values": [attribute.find(name) or name for name in names]}
    return Filter(attribute, engine, read, identity | outputs | {"preprocessing": str(model.preprocessing)})


def _part(span: str | None, width: int, model: str) -> list[int]:
    if span is None:
        return list(range(width))
    part = []
    if match := re.fullmatch(r" *(\d{1,7}):(\d{1,7}) *", span):
        part = list(range(int(match[1]), int(match[2])))
    elif re.fullmatch(r" *\d+( *, *\d+)* *", span):
        part = [int(index) for index in span.split(",")]
    if not part or max(part) >= width or len(set(part)) < len(part):
        raise InputError(
            f"--filter-outputs is a range such as 7:9 or a list such as 8,9,11, within the {width} outputs of "
            f"{model}, not `{span}`."
        )
    return part


def _names(attribute: Attribute, model: Model, stated: str | None, part: list[int], width: int) -> list[str]:
    """What each output in `part` means. A lone output has two names: for low scores, then for high ones."""
    needed = max(2, len(part))
    own = model.class_names or []
    stored = [own[i] for i in part] if len(own) == width else []
    if stated is None and len(stored) != needed:
        example = ",".join(attribute.values) or "a,b"
        raise InputError(
            f"{model.input.name} does not say what its {width} outputs mean, and a guess could swap the values. "
            f"Name them in the model's order with --filter-values; {example} is one possible order."
        )
    names = stored if stated is None else [name.strip() for name in stated.split(",")]
    if len(names) != needed or not all(names):
        raise InputError(
            f"--filter-values has {len(list(filter(None, names)))} names where {model.input.name} needs {needed}. "
            "Name every output, or pick the attribute's outputs with --filter-outputs, such as 7:9."
        )
    ours, theirs = ([name_key(value_name(attribute.name, name)) for name in row] for row in (names, stored))
    if ours != theirs and sorted(ours) == sorted(theirs):
        raise InputError(
            f"{model.input.name} says that its outputs are {','.join(stored)}, not {stated}. Drop --filter-values."
        )
    return names


def _within_unit(scores: np.ndarray) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)
