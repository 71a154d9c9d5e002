"""A Stable Diffusion folder with random weights, small enough to run in milliseconds."""

from functools import cache


@cache
def tiny_tokenizer(tokens=64, **special):
    """One token a character."""
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import CLIPTokenizer

    letters = sorted(ByteLevel.alphabet())
    words = [*letters, *(letter + "</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {word: index for index, word in enumerate(words)}
    return CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=tokens, **special)


def tiny_text_config(tokens=64, width=16):
    return {
        "vocab_size": 514, "bos_token_id": 512, "eos_token_id": 513, "pad_token_id": 513, "hidden_size": width,
        "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2,
        "max_position_embeddings": tokens,
    }  # fmt: skip


def tiny_pipeline(folder, inpainting=False, version=1, seed=0):
    """Saves a model of 16 px in `folder` and returns that. Version 2 has SD 2.x's traits, at 24 px."""
    import torch
    from diffusers import AutoencoderKL, PNDMScheduler, UNet2DConditionModel
    from transformers import CLIPTextConfig, CLIPTextModel

    torch.manual_seed(seed)
    second = version == 2
    tokens, width = (72, 24) if second else (64, 16)
    UNet2DConditionModel(
        sample_size=12 if second else 8,
        in_channels=9 if inpainting else 4,
        block_out_channels=(8, 16),
        layers_per_block=1,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        cross_attention_dim=width,
        attention_head_dim=(1, 2) if second else 2,
        use_linear_projection=second,
        upcast_attention=second,
        norm_num_groups=4,
    ).save_pretrained(folder / "unet")
    AutoencoderKL(
        block_out_channels=(8, 8),
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
        norm_num_groups=4,
        scaling_factor=0.5 if second else 0.18215,
    ).save_pretrained(folder / "vae")
    CLIPTextModel(CLIPTextConfig(**tiny_text_config(tokens, width))).save_pretrained(folder / "text_encoder")
    tiny_tokenizer(tokens, **({"pad_token": "!"} if second else {})).save_pretrained(folder / "tokenizer")
    PNDMScheduler(
        beta_start=0.00085,
        beta_end=0.012,
        beta_schedule="scaled_linear",
        steps_offset=1,
        prediction_type="v_prediction" if second else "epsilon",
    ).save_pretrained(folder / "scheduler")
    return folder
