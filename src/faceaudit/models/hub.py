"""Files from the Hugging Face hub, or at once the reason why not."""

import re
from collections.abc import Sequence
from pathlib import Path

from faceaudit.data.files import fingerprint
from faceaudit.errors import InputError, first_line, some
from faceaudit.execution.progress import note, on_terminal

_FILE_SUFFIXES = (
    ".bin", ".ckpt", ".h5", ".keras", ".onnx", ".pb", ".pkl", ".pt", ".pt2", ".pth", ".safetensors", ".tar", ".tflite",
    ".ts",
)  # fmt: skip


# Each default's commit, so that a changed file cannot move a gate.
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "openai/clip-vit-base-patch32": "3d74acf9a28c67741b2f4f2ea7635f0aaf6f0268",
    "opencv/face_detection_yunet": "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    "opencv/face_recognition_sface": "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    "stable-diffusion-v1-5/stable-diffusion-inpainting": "8a4288a76071f7280aedbdb3253bdb9e9d5d84bb",
    "stable-diffusion-v1-5/stable-diffusion-v1-5": "451f4fe16113bff5a5d2269ed5ad43b0592e9a14",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}
_SHA256 = {
    "face_detection_yunet_2023mar.onnx": "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
}


def is_hub_id(name: str) -> bool:
    """Whether this is `owner/name`, and not a path with a slip in it."""
    looks_like_one = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not name.lower().endswith(_FILE_SUFFIXES)
    return bool(looks_like_one) and not Path(name).exists()


def hub_file(repo: str, filename: str, remedy: str, sha256: str | None = None) -> Path:
    path = _fetched(repo, [filename], remedy) / filename
    if not path.is_file():
        raise InputError(f"The Hugging Face hub did not give {filename} of {repo}. {remedy}")
    if (sha256 := sha256 or _SHA256.get(filename)) and fingerprint([path]) != sha256:
        # The snapshot holds a link, and the hub's client would link to the same damaged file again.
        raise InputError(
            f"{path.resolve()} is not the published {filename}: its SHA-256 differs. Delete it and run again. {remedy}"
        )
    return path


def hub_folder(repo: str, remedy: str) -> Path:
    """A model's configuration and one copy of its weights."""
    folder = _fetched(repo, ["*.json", "merges.txt", "*.safetensors"], remedy)
    return folder if any(folder.glob("*.safetensors")) else _fetched(repo, ["pytorch_model*.bin"], remedy)


def hub_pipeline(repo: str, revision: str, networks: Sequence[str]) -> Path:
    """A diffusion model's settings, and each network in half precision where it has that. Pickles are never fetched."""
    note(f"Fetching {repo}, unless it is in the cache. Stable Diffusion takes about 2 GB.")
    remedy = "Download it where there is a network, and give its folder."
    halves = [f"{network}/*.fp16.safetensors" for network in networks]
    folder = _fetched(repo, ["*.json", "tokenizer/*", *halves], remedy, revision, large=True)
    if whole := [
        f"{network}/*model.safetensors"
        for network in networks
        if not any(folder.glob(f"{network}/*.safetensors"))
    ]:
        _fetched(repo, whole, remedy, revision, large=True)
    if lacking := [network for network in networks if not any(folder.glob(f"{network}/*.safetensors"))]:
        raise InputError(
            f"{repo} has no safetensors for its {some(lacking)}. If you trust its pickles: {remedy}"
        )
    return folder


def _fetched(
    repo: str, patterns: list[str], remedy: str, revision: str | None = None, large: bool = False
) -> Path:
    """As a snapshot, even for one file: with no network, `hf_hub_download` keeps trying for 20 seconds."""
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars, enable_progress_bars

    # Mirrors are often given a timeout of years, which overflows in the client's sockets.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)
    (enable_progress_bars if large and on_terminal() else disable_progress_bars)()
    try:
        return Path(
            snapshot_download(repo, revision=revision or REVISIONS.get(repo), allow_patterns=patterns)
        )
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        cause = first_line(error).partition(". ")[0]
        raise InputError(
            f"{repo} is not on this disk, and the Hugging Face hub did not give it ({cause}). {remedy}"
        ) from error
