"""The models that a `Recognizer` is made of: the hub's, or those that the user names."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.hub import hub_file
from faceaudit.models.loading import load_model
from faceaudit.models.model import Model
from faceaudit.models.options import ModelOptions, ModelSource

SFACE = ("opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx")
SFACE_SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"
_SFACE_INPUT = {"mean": (0.0,) * 3, "std": (1 / 255,) * 3, "bgr": False}
_RECOGNIZER_REMEDY = f"Download {SFACE[1]} where there is a network, and give it with --recognizer FILE."


@dataclass(frozen=True)
class RecognizerModels:
    models: dict[str, Model]
    obstacle: str = ""  # why there is none
    graphs: dict[str, Model] = field(default_factory=dict)  # those in ONNX, as they were before `batched`

    @classmethod
    def of(
        cls, given: ModelSource | Sequence[ModelSource] | None, options: ModelOptions, quick: bool
    ) -> RecognizerModels:
        listed = isinstance(given, Sequence) and not isinstance(given, str)
        sources = [] if given is None else cast(Sequence[ModelSource], given if listed else [given])
        if not sources and quick:
            return cls({}, "Run again without --quick.")
        if not sources:
            try:
                file = hub_file(*SFACE, _RECOGNIZER_REMEDY, SFACE_SHA256)
            except InputError as error:
                return cls({}, str(error))
            model = load_model(file, ModelOptions(), features=True)
            return cls({SFACE[1]: replace(model, known=model.known | _SFACE_INPUT)})
        models: dict[str, Model] = {}
        for source in sources:
            model = load_model(source, options, features=True)
            name = model.input.name
            models[f"{name}#{len(models) + 1}" if name in models else name] = model
        return cls(models)

    def batched(self) -> RecognizerModels:
        """As a torch module, a graph that was exported for one picture runs in batches, and can be trained."""
        if not self.models:
            return self
        from faceaudit.models.onnx_module import as_torch

        graphs = {name: model for name, model in self.models.items() if model.is_onnx}
        return replace(self, models={name: as_torch(one) for name, one in self.models.items()}, graphs=graphs)

    def fastest(self, runtime: Runtime) -> dict[str, Model]:
        """In float32 on a CPU, ONNX Runtime takes about half of torch's time."""
        plain = self.graphs and runtime.torch_device().type == "cpu" and not runtime.reduced_dtype()
        return self.models | self.graphs if plain else self.models
