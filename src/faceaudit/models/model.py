"""A network together with everything that is known about how to feed and read it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from faceaudit.data.files import unpacked_size
from faceaudit.errors import InputError
from faceaudit.models.class_head import ClassHead
from faceaudit.results.result import Input

type Alignment = Literal["none", "arcface", "box"]
type Triple = tuple[float, float, float]
MAX_MODEL_BYTES = 32 * 2**30
EMBEDDING_WIDTHS = (128, 192, 256, 384, 512, 768, 1024, 2048)


@dataclass(frozen=True)
class Preprocessing:
    """Input is `(pixel / 255 − mean) / std`, in the network's channel order. The defaults are the paper's."""

    size: tuple[int, int] = (224, 224)  # height, width
    mean: Triple = (0.5, 0.5, 0.5)
    std: Triple = (0.5, 0.5, 0.5)
    bgr: bool = False
    crop: float | None = 1.0  # as in `read_fitted`
    align: Alignment = "none"

    def __str__(self) -> str:
        def brief(triple: Triple) -> str:
            return ",".join(f"{x:.3g}" for x in (triple if len(set(triple)) > 1 else triple[:1]))

        fit = ", stretched" if self.crop is None else "" if self.crop == 1 else f", central {self.crop:.0%}"
        fit = {"arcface": ", aligned", "box": ", the face's box"}.get(self.align, fit)
        order = "BGR" if self.bgr else "RGB"
        return f"{self.size[1]}×{self.size[0]} {order}, mean {brief(self.mean)}, std {brief(self.std)}{fit}"


@dataclass(frozen=True)
class Model:
    network: Any  # an `nn.Module`, an `OnnxNetwork` or a callable; the engine never alters it
    input: Input
    format: str
    architecture: str | None = None
    inferred: bool = False  # the architecture was matched by its weights, not stated
    known: dict[str, Any] = field(default_factory=dict)  # the fields of `Preprocessing` that are no guess
    usual: dict[str, Any] = field(default_factory=dict)  # those that its authors use, where a search starts
    class_names: list[str] | None = None
    head: ClassHead | None = None  # stored beside a network that ends in the embedding
    headless: bool = False  # its outputs are known to be embeddings, or are wanted as such
    people: int | None = None  # how many classes it is expected to have, which tells its outputs apart
    output: str | None = None  # which of several is read, if not the one that `main_name` would choose
    program: Any = None  # what torch.export made, which names devices inside its graph
    fixed_batch: int | None = None  # an exported graph may take only this many pictures at once

    @property
    def preprocessing(self) -> Preprocessing:
        """Only what is known can ask for alignment, since that needs a detector."""
        fields: dict[str, Any] = {**self.usual, "align": "none", **self.known}
        return Preprocessing(**fields)

    @property
    def alignment(self) -> Alignment:
        """How its faces would be aligned, if at all."""
        return self.usual.get("align", "arcface")

    @property
    def is_onnx(self) -> bool:
        return self.format == "onnx"

    @property
    def is_remote(self) -> bool:
        return self.format == "served"

    @property
    def is_graph(self) -> bool:
        """Whether it declares its input's shape and type, and takes no other. Any thread may run such a model."""
        return self.is_onnx or self.is_remote

    @property
    def is_opaque(self) -> bool:
        """Whether its answers may come from a service, which can answer with a fallback in place of the model."""
        return not (self.is_onnx or hasattr(self.network, "named_modules"))

    @property
    def has_layers(self) -> bool:
        """Whether it is a torch module whose layers can be reached, changed and trained."""
        return hasattr(self.network, "named_modules") and self.program is None

    @property
    def is_rebuildable(self) -> bool:
        """Whether the name of its architecture is enough to build it again."""
        return bool(self.architecture) and self.format in ("checkpoint", "safetensors")

    @property
    def can_start_training(self) -> bool:
        return self.is_rebuildable or self.format == "timm"

    @property
    def is_trained(self) -> bool:
        return self.format != "random"

    @property
    def assumed(self) -> list[str]:
        """Which of the input's size and scale nothing has stated."""
        return [name for name in ("size", "mean", "std") if name not in self.known]


def is_served(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def is_factory(name: str) -> bool:
    """Whether this is `package.module:function` or `file.py:function`, the user's own code for a network."""
    return bool(re.fullmatch(r"([^\W\d][\w.]+|.+\.py):[^\W\d]\w*", name))


def check_size(model: Path, files: Sequence[Path]) -> None:
    if sum(map(unpacked_size, files)) > MAX_MODEL_BYTES:
        raise InputError(
            f"{model} holds more than {MAX_MODEL_BYTES >> 30} GB. Save the weights without the optimiser's state, or "
            "record the model's outputs and give them with --outputs."
        )
