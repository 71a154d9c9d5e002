"""Files from the Hugging Face hub, or at once the reason why not."""

import re
from pathlib import Path

from faceaudit.data.files import fingerprint
from faceaudit.errors import InputError, first_line

_FILE_SUFFIXES = (".bin", ".ckpt", ".onnx", ".pkl", ".pt", ".pt2", ".pth", ".safetensors", ".tar", ".ts")


def is_hub_id(name: str) -> bool:
    """Whether this is `owner/name`, and not a path with a slip in it."""
    looks_like_one = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not name.lower().endswith(_FILE_SUFFIXES)
    return bool(looks_like_one) and not Path(name).exists()


def hub_file(
    repo: str, filename: str, remedy: str, revision: str | None = None, sha256: str | None = None
) -> Path:
    path = _fetched(repo, [filename], remedy, revision) / filename
    if not path.is_file():
        raise InputError(f"The Hugging Face hub did not give {filename} of {repo}. {remedy}")
    if sha256 and fingerprint([path]) != sha256:
        raise InputError(
            f"{path} is not the published file: its SHA-256 differs. Delete it and run again. {remedy}"
        )
    return path


def hub_folder(repo: str, remedy: str) -> Path:
    """A model's configuration and one copy of its weights."""
    folder = _fetched(repo, ["*.json", "merges.txt", "*.safetensors"], remedy)
    return folder if any(folder.glob("*.safetensors")) else _fetched(repo, ["pytorch_model*.bin"], remedy)


def _fetched(repo: str, patterns: list[str], remedy: str, revision: str | None = None) -> Path:
    """As a snapshot, even for one file: with no network, `hf_hub_download` keeps trying for 20 seconds."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()
    try:
        return Path(snapshot_download(repo, revision=revision, allow_patterns=patterns))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise InputError(
            f"{repo} is not on this disk, and the Hugging Face hub did not give it ({first_line(error)}). {remedy}"
        ) from error
