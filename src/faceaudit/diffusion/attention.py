"""Prompt-to-Prompt (Hertz et al. 2023) as an attention processor that never builds an attention map.

A map is decided by its queries and keys, so the source's are kept and handed to fused attention again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention as attend

from faceaudit.errors import InputError


@dataclass
class Recording:
    """The source photos' queries and keys at one step, by layer. Shapes are (photos, tokens, width)."""

    self_tokens: int  # self-attention is kept in layers with at most this many tokens
    layers: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)


@dataclass(frozen=True)
class Replay:
    """Makes the last E rows of a batch attend as their sources did. Rows before them are left alone."""

    recording: Recording
    photo: Tensor  # (E,) each row's source in the recording
    shared: Tensor  # (E, source tokens, edit tokens), as `shared_tokens` gives it
    held: Tensor  # the rows, counted from the first of the E, that take the source's self-attention


def shared_tokens(source: Sequence[int], edit: Sequence[int], length: int) -> Tensor:
    """Shape (length, length): 1 where a source token (row) stands again in the edit prompt (column).

    The edit prompt continues the source prompt. Both are unpadded and end in the end-of-text token.
    """
    shared = torch.zeros(length, length)
    for index in range(length):
        if index >= len(edit) or (index < len(source) - 1 and source[index] == edit[index]):
            shared[index, index] = 1
    shared[len(source) - 1, len(edit) - 1] = 1
    return shared


class PromptToPrompt:
    def __init__(self, layer: str) -> None:
        self.layer = layer

    def __call__(
        self,
        attn: Any,
        hidden_states: Tensor,
        encoder_hidden_states: Tensor | None = None,
        attention_mask: Tensor | None = None,
        control: Recording | Replay | None = None,
    ) -> Tensor:
        crossed = encoder_hidden_states is not None
        context = encoder_hidden_states if crossed else hidden_states
        query = attn.to_q(hidden_states)
        key = attn.to_k(context)
        value = attn.to_v(context)
        borrowed = None
        if isinstance(control, Recording) and (crossed or query.shape[1] <= control.self_tokens):
            control.layers[self.layer] = query, key
        elif isinstance(control, Replay) and self.layer in control.recording.layers:
            source_query, source_key = control.recording.layers[self.layer]
            first = len(query) - len(control.photo)
            if crossed:
                # Mixing two maps by column is the sum of two attentions, each over its own tokens' values.
                moved = control.shared @ value[first:]
                borrowed = _heads(source_query[control.photo], source_key[control.photo], moved, attn.heads)
                value[first:] *= 1 - control.shared.sum(1)[..., None]
            elif len(control.held):
                rows, photos = first + control.held, control.photo[control.held]
                query[rows] = source_query[photos]
                key[rows] = source_key[photos]
        mixed = _heads(query, key, value, attn.heads)
        if borrowed is not None:
            mixed[first:] += borrowed
        return attn.to_out[0](mixed)


def _heads(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    """Multi-head attention on shapes (N, tokens, heads × width)."""
    query, key, value = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (query, key, value))
    # MPS holds the whole attention map, which for Stable Diffusion is a quarter of a gigabyte for each row.
    rows = 1 if query.is_mps else len(query)
    parts = [attend(*part) for part in zip(*(x.split(rows) for x in (query, key, value)), strict=True)]
    return (torch.cat(parts) if len(parts) > 1 else parts[0]).transpose(1, 2).flatten(2)


def install(unet: Any) -> None:
    """Put the processor in every attention layer. Patching none would yield edits with no control."""
    unet.set_attn_processor({name: PromptToPrompt(name) for name in unet.attn_processors})
    layers = [name for name, used in unet.attn_processors.items() if isinstance(used, PromptToPrompt)]
    own, crossed = (sum(f".{kind}." in name for name in layers) for kind in ("attn1", "attn2"))
    if not own == crossed == len(layers) / 2 > 0:
        raise InputError(
            f"The UNet has {own} self-attention and {crossed} cross-attention layers among {len(layers)}, "
            "where Stable Diffusion has them in pairs. Use a Stable Diffusion 1.x or 2.x model."
        )
