"""Hugging Face and timm folders."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from faceaudit.data.files import opening
from faceaudit.data.tables import read_text
from faceaudit.errors import InputError, some
from faceaudit.models.architectures import builder
from faceaudit.models.model import Model, check_size
from faceaudit.models.options import ModelOptions
from faceaudit.models.unpickling import read_checkpoint
from faceaudit.models.weights import model_from_weights
from faceaudit.results.result import Input


def load(path: Path, options: ModelOptions) -> Model:
    patterns = ("adapter_*", "*/adapter_*", "*lora*.safetensors")
    if adapter := next((file for pattern in patterns for file in path.glob(pattern)), None):
        raise InputError(
            f"{path} holds an adapter, such as LoRA ({adapter.relative_to(path)}), and the weights beside it are not "
            "the model that is served. Merge it with peft's merge_and_unload(), and save that in a folder of its own."
        )
    files = weight_files(path)
    if not files or not (path / "config.json").is_file():
        raise InputError(
            f"{path} is a folder without config.json and weights. Give a Hugging Face or timm folder, or a file."
        )
    for file in files:
        opening(file)
    check_size(path, files)
    config = json.loads(read_text(path / "config.json"))
    if config.get("architectures") == ["CVLFaceRecognitionModel"]:
        # Its own code loads only from inside its folder, and the backbone needs none.
        model = model_from_weights(_weights(files[0], options), files[0], "safetensors", options)
    elif "architecture" not in config:
        model = _transformers(path, config, options)
    elif len(files := [file for file in files if file.stem == "model"] or files) == 1:
        model = _timm(files[0], config, options)
    else:
        raise InputError(
            f"{path} holds several files of weights ({some(file.name for file in files)}). Keep one."
        )
    return replace(model, input=Input.of("model", path, files))


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))


def _weights(file: Path, options: ModelOptions) -> Any:
    return load_file(file) if file.suffix == ".safetensors" else read_checkpoint(file, options.trust_model)


def _timm(file: Path, config: dict[str, Any], options: ModelOptions) -> Model:
    name = f"timm/{config['architecture']}"
    shape = dict(config.get("model_args") or {})
    if risky := [key for key in shape if key.startswith(("pretrained", "checkpoint"))]:
        raise InputError(
            f"{file.parent}/config.json asks for other weights ({some(risky)}). Remove that entry."
        )
    if config.get("global_pool"):
        shape["global_pool"] = config["global_pool"]
    build = partial(builder(name), **shape)
    model = model_from_weights(_weights(file, options), file, "timm", replace(options, arch=name), build)
    stored, known = config.get("pretrained_cfg", config), {}
    if "input_size" in stored:
        crop = None if stored.get("crop_mode") == "squash" else stored.get("crop_pct", 1.0)
        known = {"size": tuple(stored["input_size"][1:]), "crop": crop}
    known |= {key: tuple(stored[key]) for key in ("mean", "std") if key in stored}
    return replace(model, known=known | {"bgr": False}, class_names=config.get("label_names"))


def _transformers(path: Path, config: dict[str, Any], options: ModelOptions) -> Model:
    import transformers

    if "auto_map" in config and not options.trust_model:
        raise InputError(f"{path} brings Python code of its own. Pass --trust-model if you trust its source.")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    name = (config.get("architectures") or [""])[0]
    classifies = "ForImageClassification" in name
    auto = transformers.AutoModelForImageClassification if classifies else transformers.AutoModel
    network, report = auto.from_pretrained(
        path, trust_remote_code=options.trust_model, output_loading_info=True, dtype="float32"
    )
    misfits = [str(key) for kind in ("missing", "unexpected", "mismatched") for key in report[f"{kind}_keys"]]
    if poolers := [key for key in report["missing_keys"] if key.startswith("pooler.")]:
        network.pooler = None  # it was saved without one, as DINO's backbones are
    if misfits := [key for key in misfits if key not in poolers]:
        raise InputError(
            f"The weights in {path} do not fit its config.json ({some(misfits, 3)}). Save it again."
        )
    labels = [label for _, label in sorted(network.config.id2label.items())] if classifies else None
    named = labels if labels and labels[0] != "LABEL_0" else None
    model = Model(network.eval(), Input(role="model", name=path.name, sha256=None), "transformers", name)
    return replace(model, known=stored_preprocessing(path), class_names=named, headless=not classifies)


def stored_preprocessing(path: Path) -> dict[str, Any]:
    """The preprocessing that the folder's image processor describes."""
    file = path / "preprocessor_config.json"
    if not file.is_file():
        return {}
    stored = json.loads(read_text(file))
    known: dict[str, Any] = {"bgr": bool(stored.get("do_flip_channel_order"))}
    scale = 255 * stored.get("rescale_factor", 1 / 255) if stored.get("do_rescale", True) else 255
    if not stored.get("do_normalize", True):
        stored |= {"image_mean": [0] * 3, "image_std": [1] * 3}
    for key in ("mean", "std"):
        if f"image_{key}" in stored:
            known[key] = tuple(x / scale for x in stored[f"image_{key}"])
    resized = _sides(stored.get("size"))
    cropped = _sides(stored.get("crop_size")) if stored.get("do_center_crop") else None
    if resized and cropped:
        known |= {"size": cropped, "crop": min(1.0, cropped[0] / resized[0])}
    elif resized:
        by_edge = "crop_pct" in stored or "shortest_edge" in str(stored["size"])
        known |= {"size": resized, "crop": (stored.get("crop_pct") or 1.0) if by_edge else None}
    return known


def _sides(size: Any) -> tuple[int, int] | None:
    if isinstance(size, dict) and size.get("height"):
        return size["height"], size["width"]
    side = size.get("shortest_edge") if isinstance(size, dict) else size
    return (side, side) if side else None
