"""Files from the Hugging Face hub, or at once the reason why not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faceaudit.errors import InputError, first_line

_FILE_SUFFIXES = (".bin", ".ckpt", ".onnx", ".pkl", ".pt", ".pt2", ".pth", ".safetensors", ".tar", ".ts")


def is_hub_id(name: str) -> bool:
    """Whether this is `owner/name`, and not a path with a slip in it."""
    looks_like_one = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not name.lower().endswith(_FILE_SUFFIXES)
    return bool(looks_like_one) and not Path(name).exists()


@contextmanager
def fetching(repo: str, remedy: str) -> Iterator[None]:
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():
            yield
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise InputError(
            f"{repo} is not on this disk, and the Hugging Face hub did not give it ({first_line(error)}). {remedy}"
        ) from error


def hub_file(repo: str, filename: str, remedy: str) -> Path:
    from huggingface_hub import hf_hub_download

    with fetching(repo, remedy):
        return Path(hf_hub_download(repo, filename))


def hub_folder(repo: str, remedy: str) -> Path:
    """A model's configuration and one copy of its weights."""
    from huggingface_hub import snapshot_download

    with fetching(repo, remedy):
        folder = Path(snapshot_download(repo, allow_patterns=["*.json", "merges.txt", "*.safetensors"]))
        if not any(folder.glob("*.safetensors")):
            snapshot_download(repo, allow_patterns=["pytorch_model*.bin"])
        return folder
