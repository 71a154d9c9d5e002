"""Seconds per two-value tuple, and how well each inversion gives the photo back.

    python benchmarks/craft_speed.py KIT                      the kit's miniature model
    python benchmarks/craft_speed.py KIT --stable-diffusion   Stable Diffusion 1.5's architecture, random weights

A tuple's time covers encoding, inversion, both edits and decoding. It leaves out loading, the filter and retries.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

from faceaudit.attack_sets.edit_recipe import EditOptions
from faceaudit.attack_sets.source_photos import seeded_photos
from faceaudit.attack_sets.vocabulary import PHRASES
from faceaudit.data.pictures import read_fitted
from faceaudit.diffusion import inversion
from faceaudit.diffusion.editing import Edit, sample
from faceaudit.diffusion.loading import find_diffusion
from faceaudit.diffusion.model import PERSON, Diffusion
from faceaudit.engine.runtime import Runtime

# Name: the recipe, the function, and the precision that `craft` gives it.
METHODS = {
    "guided": ("guided", inversion.guided, "auto"),
    "null-text": ("null-text", inversion.null_text, "float32"),
    "null-text-full": ("null-text", partial(inversion.null_text, early_stop=False), "float32"),
}


def stable_diffusion(miniature, runtime):
    """Version 1.5's networks at their real sizes. The tokenizer and the schedule are borrowed."""
    from diffusers import AutoencoderKL, UNet2DConditionModel
    from transformers import CLIPTextConfig, CLIPTextModel

    torch.manual_seed(0)
    unet = UNet2DConditionModel(sample_size=64, cross_attention_dim=768)
    vae = AutoencoderKL(
        block_out_channels=(128, 256, 512, 512),
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        layers_per_block=2,
    )
    text = CLIPTextModel(CLIPTextConfig(hidden_size=768, intermediate_size=3072, num_attention_heads=12))
    place = (runtime.torch_device(), runtime.reduced_dtype() or torch.float32)
    return Diffusion(unet.to(*place), vae.to(*place), text, miniature.tokenizer, miniature.schedule)


@torch.no_grad()
def measure(model, method, pixels, steps, clock):
    """Seconds per tuple, and each photo's PSNR after an empty edit."""
    name, invert, _ = METHODS[method]
    recipe = EditOptions(preset="paper" if name == "null-text" else None, steps=steps).recipe()
    held = recipe.attempts("gender")[0].self_attention
    edits = [
        Edit(photo, phrase, held) for photo in range(len(pixels)) for phrase in PHRASES["gender"].values()
    ]
    start = clock()
    inverted = invert(model, model.encode(pixels), PERSON, recipe.steps, held)
    model.decode(sample(model, inverted, edits))  # this copies to the CPU, so it waits for the device
    seconds = (clock() - start) / len(pixels)
    again = model.decode(sample(model, inverted, [Edit(photo, "", held) for photo in range(len(pixels))]))
    return seconds, 10 * np.log10(255**2 / np.square(again - pixels.astype(float)).mean((1, 2, 3)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--stable-diffusion", action="store_true")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--tuples", type=int, default=3, help="edited as one batch; craft takes 8 on a GPU")
    parser.add_argument("--steps", type=int, help="in place of each method's own, for a quick check")
    parser.add_argument("--cpu-time", action="store_true", help="user plus system time, for a busy machine")
    options = parser.parse_args()
    photos = list(seeded_photos(options.kit / "photos", seed=0).values())[: options.tuples]
    clock = time.process_time if options.cpu_time else time.perf_counter
    times = {}
    for method in options.methods:
        runtime = Runtime(precision=METHODS[method][2])
        model = find_diffusion(options.kit / "models/mini-diffusion", runtime, "").load(runtime)
        model = stable_diffusion(model, runtime) if options.stable_diffusion else model
        pixels = np.stack([read_fitted(photo, (model.side, model.side)) for photo in photos])
        if options.steps is None:
            measure(model, method, pixels, 4, clock)  # warms up the kernels for these shapes
        times[method], psnr = measure(model, method, pixels, options.steps, clock)
        fidelity = "" if options.stable_diffusion else f", PSNR {psnr.mean():.1f} dB (least {psnr.min():.1f})"
        ratio = f", {times[method] / times['guided']:.1f}× guided" if "guided" in times else ""
        print(
            f"{method}: {times[method]:.3f} s per tuple{ratio}{fidelity} [{model.device}, {model.dtype}]",
            flush=True,
        )


if __name__ == "__main__":
    main()
