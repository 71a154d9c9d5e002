"""Where and how networks run."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.errors import InputError, first_line
from faceaudit.execution.progress import note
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

    def torch_device(self) -> torch.device:
        import torch

        if self.device == "auto":
            return _usable_accelerator() or torch.device("cpu")
        try:
            return _tried(self.device)
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(
                f"The device `{self.device}` cannot be used ({first_line(error)}). Try --device cpu."
            ) from error

    def reduced_dtype(self) -> torch.dtype | None:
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

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """torch's generators start from the seed within this block, and are the caller's again after it."""
        import torch

        device = self.torch_device()
        with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
            seed_generators(device, self.seed)
            yield


def seed_generators(device: torch.device, seed: int) -> None:
    """The CPU's and this device's. `torch.manual_seed` would also reseed every other GPU of the caller's."""
    import torch

    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        state = torch.Generator(device).manual_seed(seed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)


@cache
def _usable_accelerator() -> torch.device | None:
    """torch reports a GPU that it has no kernels for as available, and tells of an old driver only in a warning."""
    import torch

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            if found := torch.accelerator.current_accelerator(check_available=True):
                _tried(found)
                return found
        except RuntimeError as error:
            note(f"Using the CPU, since this torch cannot run on the GPU: {first_line(error)}.")
            return None
    for warning in (warning for warning in caught if "driver" in str(warning.message)):
        note(f"Using the CPU: {first_line(warning.message)}.")
    return None


def _tried(device: str | torch.device) -> torch.device:
    import torch

    total = torch.ones(1, device=device).add(1)
    total.cpu()  # a kernel's failure shows only once its result is asked for
    return total.device
