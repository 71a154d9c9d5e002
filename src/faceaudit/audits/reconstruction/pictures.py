"""`--pictures`: the rebuilt faces. They are personal data, so only their owner may read the files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from faceaudit.data.contact_sheet import ROWS, START, save_comparison
from faceaudit.data.files import entries
from faceaudit.data.output import atomic
from faceaudit.data.output_locks import check_output, locked_folder
from faceaudit.errors import InputError

_SHEET = "comparison.png"


@contextmanager
def picture_folder(folder: Path | None) -> Iterator[None]:
    """Refuse a folder that holds anything but an earlier run's pictures."""
    if folder is None:
        yield
        return
    with locked_folder(folder):
        for path in entries(folder):
            if not re.fullmatch(rf"\d+-[\w-]*\.png|{_SHEET}", path.name):
                raise InputError(
                    f"{folder} holds other files, such as {path.name}. Give --pictures a new folder."
                )
            check_output(path, START)
        yield


def save_pictures(folder: Path, names: Sequence[str], rebuilt: np.ndarray, real: Sequence[Path]) -> None:
    """One file for each name, and a sheet of the first few beside a real photo."""
    for path in entries(folder):
        path.unlink()
    signature = PngInfo()
    signature.add_text("Software", "faceaudit")
    for name, pixels in zip(names, rebuilt, strict=True):
        with atomic(folder / f"{re.sub(r'[^\w-]+', '_', name)[:60]}.png", private=True) as draft:
            Image.fromarray(pixels).save(draft, "PNG", pnginfo=signature)
    save_comparison(folder / _SHEET, ["real", "rebuilt"], list(zip(real, rebuilt, strict=True))[:ROWS])
    (folder / _SHEET).chmod(0o600)
