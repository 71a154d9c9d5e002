"""The gallery as the release's tool would redact it: by that tool, or by our methods as stand-ins."""

import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from faceaudit.data.pictures import read_picture
from faceaudit.errors import InputError
from faceaudit.execution.progress import tracked
from faceaudit.redaction.framings import Pictures
from faceaudit.redaction.methods.painting import Studio, painted
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.photos import Photo, resized
from faceaudit.redaction.regions import Cover
from faceaudit.redaction.released.untouched import differs_anywhere
from faceaudit.results.findings import Control

_SECONDS_PER_PICTURE = 600
_EXAMPLE = "--command 'deface {input} -o {output}'"


def stand_ins(gallery: Sequence[Photo], cover: Cover) -> list[Pictures]:
    """Our filters over the stated region, and over the wide ellipse that many tools use."""
    width = np.median(
        [(spot.box[2] - spot.box[0]) / photo.scale for photo in gallery for spot in photo.named]
    )

    def stand_in(text: str, cover: Cover) -> Pictures:
        paint = Method.parse(text).prepare(gallery, Studio(cover), 0)

        def shown(photo: Photo) -> np.ndarray:
            followed = replace(
                photo, spots=[replace(spot, box=spot.detected or spot.box) for spot in photo.spots]
            )
            return painted(followed if cover is wide else photo, photo.pixels(), paint, cover)

        return Pictures(gallery, shown)

    wide = Cover("face", "ellipse", 0.3)
    return [
        *(
            stand_in(text, cover)
            for text in ("blur", "pixelate", f"pixelate:{max(2, int(width / 4))}", "black-box")
        ),
        *(stand_in(text, wide) for text in (f"blur:{max(3, round(1.5 * width))}", "black-box")),
    ]


def parse_command(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--command cannot be read ({error}). Write it as {_EXAMPLE}.") from error
    if not all(any(field in word for word in words) for field in ("{input}", "{output}")):
        raise InputError(f"--command needs {{input}} and {{output}}, as in {_EXAMPLE}.")
    if not shutil.which(words[0]):
        raise InputError(
            f"--command starts with `{words[0]}`, which is not a program here. Install it, or give its path."
        )
    return words


def through_command(gallery: Sequence[Photo], words: Sequence[str]) -> tuple[Pictures, Control]:
    """Runs the tool, with no shell, on a copy of each photo, so that it cannot harm the gallery."""
    runs = dict(
        zip(
            gallery,
            tracked(f"Running {Path(words[0]).name}", partial(_run, words=words), gallery),
            strict=True,
        )
    )
    unchanged = sum(same for _, same in runs.values())
    control = Control(
        name="command",
        status="failed" if unchanged > len(gallery) / 2 else "held",
        summary=f"The command left {unchanged} of the gallery's {len(gallery)} pictures as they were.",
        remedy="Give --command the tool and the settings that made the release.",
        figures={"unchanged": unchanged, "pictures": len(gallery)},
    )

    def shown(photo: Photo) -> np.ndarray:
        return np.asarray(cv2.imdecode(runs[photo][0], cv2.IMREAD_COLOR))

    return Pictures(gallery, shown), control


def _run(photo: Photo, words: Sequence[str]) -> tuple[np.ndarray, bool]:
    """The tool's output at the working size, packed as PNG, and whether it only repeats its input."""
    with tempfile.TemporaryDirectory(prefix="faceaudit-") as folder:
        given, made = (Path(folder, name + photo.path.suffix) for name in ("input", "output"))
        shutil.copyfile(photo.path, given)
        arguments = [word.replace("{input}", str(given)).replace("{output}", str(made)) for word in words]
        remedy = "Try it on that picture by hand, or drop --command to use stand-ins."
        try:
            run = subprocess.run(
                arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS_PER_PICTURE
            )
        except subprocess.TimeoutExpired as error:
            raise InputError(
                f"--command took over {_SECONDS_PER_PICTURE} s on {photo.path}. {remedy}"
            ) from error
        if run.returncode or not made.is_file():
            cause = f"exited with {run.returncode}" if run.returncode else "wrote nothing to {output}"
            said = run.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
            raise InputError(f"--command {cause} on {photo.path}{f' ({said})' if said else ''}. {remedy}")
        try:
            pixels = resized(read_picture(made, at_least=max(photo.size)), photo.size)
        except InputError as error:
            raise InputError(f"What --command wrote for {photo.path} is not a picture. {remedy}") from error
    return cv2.imencode(".png", pixels)[1], not differs_anywhere(photo.pixels(), pixels)
