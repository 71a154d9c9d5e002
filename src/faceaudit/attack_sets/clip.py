"""CLIP as a network that embeds pictures, with captions in place of a class head."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize
from transformers import CLIPModel, CLIPTokenizer, logging

from faceaudit.errors import InputError, first_line, some
from faceaudit.models.formats.folder import stored_preprocessing, weight_files
from faceaudit.models.model import Model
from faceaudit.results.result import Input

_REMEDY = "Copy or download the whole CLIP folder again."


class Clip(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            whole, report = CLIPModel.from_pretrained(folder, output_loading_info=True, dtype="float32")
            self._tokenizer = CLIPTokenizer.from_pretrained(folder)
        except Exception as error:  # each library has errors of its own for a damaged file
            raise InputError(f"{folder} did not load ({first_line(error)}). {_REMEDY}") from error
        if report["missing_keys"] or len(self._tokenizer) < 256:
            lacking = some(report["missing_keys"], 2) or "its vocabulary"
            raise InputError(f"{folder} lacks {lacking}. {_REMEDY}")
        self.vision = whole.vision_model
        self.projection = whole.visual_projection
        # In a tuple the text half is no submodule, so it stays on the CPU when the rest moves.
        self._text = (whole.text_model, whole.text_projection, whole.logit_scale.exp().item())

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return normalize(self.projection(self.vision(pixel_values=pixels).pooler_output).float(), dim=1)

    @torch.no_grad()
    def against(self, captions: Sequence[str]) -> np.ndarray:
        """The matrix, shape (width, captions), that turns a picture's embedding into logits."""
        encoder, projection, scale = self._text
        tokens = self._tokenizer(list(captions), padding=True, truncation=True, return_tensors="pt")
        return (scale * normalize(projection(encoder(**tokens).pooler_output), dim=1)).T.numpy()


def load_clip(folder: Path) -> Model:
    network = Clip(folder).eval()
    known = stored_preprocessing(folder)
    if not {"size", "mean", "std"} <= set(known):
        raise InputError(f"{folder} has no complete preprocessor_config.json. {_REMEDY}")
    source = Input.of("filter", folder, weight_files(folder))
    return Model(network, source, "transformers", "CLIPModel", known=known, headless=True)
