"""Finding a Stable Diffusion model, saying at once if it cannot serve, and loading it strictly."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faceaudit.data.files import fingerprint, opening
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, first_line, some
from faceaudit.execution.progress import note
from faceaudit.models.hub import hub_file, hub_pipeline, is_hub_id
from faceaudit.options import PathLike

if TYPE_CHECKING:
    from faceaudit.diffusion.model import Diffusion

STABLE_DIFFUSION = "stable-diffusion-v1-5/stable-diffusion-v1-5"
STABLE_DIFFUSION_INPAINTING = "stable-diffusion-v1-5/stable-diffusion-inpainting"
_NETWORKS = ("unet", "vae", "text_encoder")
_LAYOUT = (
    "Give a Stable Diffusion 1.x or 2.x folder as diffusers saves it, with unet/, vae/ and text_encoder/."
)
# The latent's side times the first block's width, whose square the work follows. Stable Diffusion has 20,480.
_HEAVY = 10_000


@dataclass(frozen=True)
class DiffusionSource:
    name: str  # a folder or a hub id
    revision: str | None = None  # the hub's commit; None for a folder

    def identity(self) -> str:
        """Equal for the same model, wherever it is kept."""
        if self.revision:
            return f"{self.name}@{self.revision}"
        parts = (*_NETWORKS, "scheduler", "tokenizer")
        return fingerprint(path for part in parts for path in sorted(Path(self.name, part).glob("[!.]*.*")))

    @cached_property
    def folder(self) -> Path:
        return hub_pipeline(self.name, self.revision, _NETWORKS) if self.revision else Path(self.name)

    def load(self, runtime: Runtime) -> Diffusion:
        import diffusers
        import torch
        import transformers

        from faceaudit.diffusion.model import Diffusion
        from faceaudit.diffusion.schedule import PREDICTIONS, NoiseSchedule

        for library in (diffusers, transformers):
            library.utils.logging.set_verbosity_error()
            library.utils.logging.disable_progress_bar()
        device = runtime.torch_device()
        dtype = runtime.reduced_dtype() or torch.float32
        try:
            # The model's own betas and offset, whichever sampler it was saved with.
            ddim = diffusers.DDIMScheduler.from_pretrained(self.folder, subfolder="scheduler")
            tokenizer = transformers.CLIPTokenizer.from_pretrained(self.folder, subfolder="tokenizer")
            # A few prompts are embedded once, so the text encoder takes no room on the device.
            text_encoder = self._network(transformers.CLIPTextModel, "text_encoder", dtype=torch.float32)
            unet = self._network(diffusers.UNet2DConditionModel, "unet", torch_dtype=dtype)
            # bfloat16 has too few digits for 8-bit pixels.
            fine = torch.float32 if dtype == torch.bfloat16 else dtype
            vae = self._network(diffusers.AutoencoderKL, "vae", torch_dtype=fine)
        except InputError:
            raise
        except Exception as error:  # safetensors, the hub and both libraries each raise their own
            raise InputError(f"{self.name} did not load ({first_line(error)}). {_LAYOUT}") from error
        if ddim.config.prediction_type not in PREDICTIONS:
            raise InputError(f"{self.name} predicts `{ddim.config.prediction_type}`. {_LAYOUT}")
        if len(tokenizer) < 256:  # without its files, the tokenizer loads as an empty one
            raise InputError(f"{self.name} has no vocabulary in tokenizer/. Copy or download it again.")
        signal = (*ddim.alphas_cumprod.tolist(), float(ddim.final_alpha_cumprod))
        schedule = NoiseSchedule(signal, ddim.config.prediction_type, ddim.config.steps_offset)
        return Diffusion(unet.to(device), vae.to(device), text_encoder, tokenizer, schedule)

    def _network(self, kind: Any, part: str, **precision: Any) -> Any:
        weights = [path for path in (self.folder / part).glob("*") if path.suffix in (".safetensors", ".bin")]
        for path in weights:
            opening(path)
        # From the hub, whatever else the cache holds, so that every machine uses the same weights.
        halves = [".fp16" in path.name for path in weights]
        variant = "fp16" if weights and (any if self.revision else all)(halves) else None
        network, report = kind.from_pretrained(
            self.folder, subfolder=part, variant=variant, output_loading_info=True, **precision
        )
        if report["missing_keys"]:
            raise InputError(
                f"The {part} of {self.name} lacks the weights {some(sorted(report['missing_keys']), 2)}. "
                "Copy or download it again."
            )
        return network


def find_diffusion(model: PathLike, runtime: Runtime, choices: str) -> DiffusionSource:
    """Check what can be checked before gigabytes are read. `choices` says what else the user can do."""
    name = str(model)
    if name in (STABLE_DIFFUSION, STABLE_DIFFUSION_INPAINTING):
        _refuse_cpu(runtime, choices)
    if is_hub_id(name):
        config_file = hub_file(name, "unet/config.json", choices)
        source = DiffusionSource(name, revision=config_file.parents[1].name)
    else:
        config_file = Path(name, "unet", "config.json")
        source = DiffusionSource(name)
        if not config_file.is_file():
            cause = "has no unet/config.json" if Path(name).exists() else "does not exist"
            raise InputError(f"{name} {cause}. {_LAYOUT}")
    try:
        config = json.loads(config_file.read_bytes())
        size = int(config["sample_size"]) * int(config["block_out_channels"][0])
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{config_file} does not describe a UNet for square pictures. {_LAYOUT}") from error
    if any(config.get(key) for key in ("addition_embed_type", "class_embed_type", "time_cond_proj_dim")):
        raise InputError(f"{name} needs more than a prompt, as SDXL and distilled models do. {_LAYOUT}")
    if size > _HEAVY:
        _refuse_cpu(runtime, choices)
        if runtime.torch_device().type == "cpu":
            note("Stable Diffusion on a CPU takes minutes for each picture.")
    return source


def _refuse_cpu(runtime: Runtime, choices: str) -> None:
    if runtime.device == "auto" and runtime.torch_device().type == "cpu":
        raise InputError(
            "There is no GPU, and Stable Diffusion on a CPU takes minutes for each picture. "
            f"{choices} To wait for it anyway, add --device cpu."
        )
