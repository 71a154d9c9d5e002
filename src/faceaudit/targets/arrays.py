"""Files of NumPy arrays, opened without unpickling."""

import zipfile
from pathlib import Path

import numpy as np

from faceaudit.data.files import opening, unpacked_size
from faceaudit.errors import InputError, first_line
from faceaudit.models.model import MAX_MODEL_BYTES


def read_arrays(path: Path) -> dict[str, np.ndarray] | np.ndarray:
    """Named arrays, or one bare one."""
    if unpacked_size(path) > MAX_MODEL_BYTES:
        raise InputError(f"{path} holds more than {MAX_MODEL_BYTES >> 30} GB. Save float16, or fewer rows.")
    try:
        stored = np.load(path, mmap_mode="r")
        if isinstance(stored, np.ndarray):
            return {name: stored[name] for name in stored.dtype.names} if stored.dtype.names else stored
        with stored:
            return {name: np.asarray(array) for name, array in stored.items()}
    except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is cut short or holds Python objects ({first_line(error)}). Save plain arrays of text and "
            "numbers, with `np.array(names, dtype=str)` for names."
        ) from error


def is_arrays(path: Path) -> bool:
    return opening(path).startswith((b"\x93NUMPY", b"PK"))
