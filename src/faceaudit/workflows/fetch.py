"""`fetch`: the default models, into the hub's cache, so that later runs need no network."""

from collections.abc import Callable, Sequence
from pathlib import Path

from faceaudit.errors import InputError
from faceaudit.models.hub import REVISIONS, hub_file, hub_folder

_REMEDY = "Check the network, and HF_HUB_OFFLINE."
_USUAL = ("detector", "people", "recognizer", "backbone")


def fetch(models: Sequence[str] | None = None) -> dict[str, Path]:
    """Where each one lies. With none named, the four that the audits and `redact` use."""
    from faceaudit.attack_sets.filter_models import CLIP
    from faceaudit.audits.reidentification.attackers.surroundings import DEFAULT_BACKBONE
    from faceaudit.diffusion.loading import STABLE_DIFFUSION, STABLE_DIFFUSION_INPAINTING, DiffusionSource
    from faceaudit.recognition.recognizer_models import SFACE, SFACE_SHA256
    from faceaudit.regions.faces.detect import HUB_FILE
    from faceaudit.regions.people.detect import people_weights
    from faceaudit.training.networks import DEFAULT_START

    known: dict[str, Callable[[], Path]] = {
        "detector": lambda: hub_file(*HUB_FILE, _REMEDY),
        "people": people_weights,
        "recognizer": lambda: hub_file(*SFACE, _REMEDY, SFACE_SHA256),
        "backbone": lambda: hub_folder(DEFAULT_BACKBONE, _REMEDY),
        "train": lambda: hub_folder(DEFAULT_START, _REMEDY),
        "clip": lambda: hub_folder(CLIP, _REMEDY),
        "diffusion": lambda: DiffusionSource(STABLE_DIFFUSION, REVISIONS[STABLE_DIFFUSION]).folder,
        "inpainting": lambda: (
            DiffusionSource(STABLE_DIFFUSION_INPAINTING, REVISIONS[STABLE_DIFFUSION_INPAINTING]).folder
        ),
    }
    names = [models] if isinstance(models, str) else models or _USUAL
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no default model `{unknown[0]}`. Choose from {', '.join(known)}.")
    return {name: known[name]() for name in names}
