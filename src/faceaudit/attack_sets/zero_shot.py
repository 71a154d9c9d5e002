"""Finding CLIP (Radford et al. 2021), the filter that needs no training."""

import json
import os
from contextlib import suppress
from pathlib import Path

from faceaudit.models.hub import hub_folder, is_hub_id
from faceaudit.models.model import Model
from faceaudit.models.options import ModelSource

DEFAULT = "openai/clip-vit-base-patch32"
_REMEDY = "Name a classifier of the attribute, or a CLIP folder, with --filter-model."


def find_clip(source: ModelSource | None, otherwise: str) -> Path | None:
    """The model's folder if it is CLIP, which no source at all stands for."""
    source = DEFAULT if source is None else source
    if not isinstance(source, str | os.PathLike):
        return None
    name = os.fspath(source)
    folder = hub_folder(name, f"{_REMEDY} {otherwise}".strip()) if is_hub_id(name) else Path(name)
    with suppress(OSError, ValueError):  # the loader of classifiers says what is wrong with it
        if json.loads((folder / "config.json").read_bytes()).get("architectures") == ["CLIPModel"]:
            return folder
    return None


def load_clip(folder: Path) -> Model:
    from faceaudit.attack_sets import clip  # torch and transformers take seconds to import

    return clip.load_clip(folder)
