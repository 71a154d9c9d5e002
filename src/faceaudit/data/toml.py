"""The one reader of TOML files."""

import re
import tomllib
from pathlib import Path
from typing import Any

from faceaudit.data.tables import read_text
from faceaudit.errors import InputError


def read_toml(path: Path, remedy: str) -> dict[str, Any]:
    # Text pasted from a web page has no-break spaces. Before a line's first quote, they can only be spacing.
    lines = re.split(r"\r\n?|\n", read_text(path))
    plain = (re.sub("^[^\"']*", lambda start: start[0].replace("\xa0", " "), line) for line in lines)
    try:
        return tomllib.loads("\n".join(plain))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML ({error}). {remedy}") from error
