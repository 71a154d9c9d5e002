"""Where and how networks run."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.errors import InputError, first_line
from faceaudit.options import PathLike, option

if TYPE_CHECKING:
    import torch

RUNNING = "Running"
_option = partial(option, panel=RUNNING)


@dataclass(frozen=True)
class Runtime:
    device: str = _option("NAME", "auto, cpu, cuda, cuda:1 or mps.", "auto")
    precision: str = _option("auto|float32", "auto uses 16 bits where that is safe.", "auto")
    batch_size: int | None = _option("N", "Chosen for the device if not given.")
    seed: int = _option("N", "Seeds every random choice.", 0)
    detector: PathLike | None = _option("FILE", "A YuNet ONNX file, in place of the hub's.", typed_as=Path)

    def __post_init__(self) -> None:
        if self.precision not in ("auto", "float32"):
            raise InputError(f"--precision is `auto` or `float32`, not `{self.precision}`.")
        if self.batch_size is not None and self.batch_size < 1:
            raise InputError(f"--batch-size must be 1 or more, not {self.batch_size}.")
        if self.seed < 0:
            raise InputError(f"--seed must be 0 or more, not {self.seed}.")

    def torch_device(self) -> "torch.device":
        import torch

        if self.device == "auto":
            return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        try:
            return torch.ones(1, device=self.device).add(1).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(
                f"The device `{self.device}` cannot be used ({first_line(error)}). Try --device cpu."
            ) from error

    def reduced_dtype(self) -> "torch.dtype | None":
        """The half-width type that this device computes natively, if one is allowed."""
        import torch

        if self.precision == "float32":
            return None
        if self.torch_device().type != "cpu":
            return torch.float16
        # oneDNN also accepts bfloat16 where it only emulates it, which is slower than float32.
        features = torch.cpu.get_capabilities()
        native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
        return torch.bfloat16 if native else None
