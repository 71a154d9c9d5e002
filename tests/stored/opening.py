"""What the tests of each release's stored files share."""

import hashlib
import json
from pathlib import Path

import numpy as np
from PIL import Image

import faceaudit

STORED = Path(__file__).parent
EXACT = {"device": "cpu", "precision": "float32"}


def pictures(folder):
    return {path.name: np.array(Image.open(path)) for path in Path(folder).glob("*.png")}


def opens_whole(path):
    return _holds(json.loads(faceaudit.Result.load(path).to_json()), json.loads(Path(path).read_text()))


def _holds(new, old):
    """Whether all that was stored is still there. A later release may add keys."""
    if isinstance(old, dict):
        return all(_holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(_holds, new, old, strict=False))
    return new == old


def adopt(review, source):
    """A review folder knows its source by the path that it had."""
    with Path(review, "written.txt").open("a") as ledger:
        ledger.write("\n" + hashlib.sha256(bytes(Path(source).resolve())).hexdigest())
