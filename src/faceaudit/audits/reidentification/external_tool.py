"""The gallery as the release's tool would redact it: by that tool, or by our methods as stand-ins."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from faceaudit.audits.reidentification.crops import as_redacted
from faceaudit.audits.reidentification.recognised_method import on_detected
from faceaudit.data.pictures import read_picture
from faceaudit.errors import InputError
from faceaudit.execution.progress import tracked
from faceaudit.inspection.untouched import differs_anywhere
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.crops import resized
from faceaudit.regions.frames import Frame
from faceaudit.regions.pictures import Pictures
from faceaudit.results.findings import Control

_SECONDS_PER_PICTURE = 600
_WINDOWS = os.name == "nt"
_EXAMPLE = "--command 'deface {input} -o {output}'"


def stand_ins(gallery: Sequence[Frame], mask: Mask) -> list[Pictures]:
    """Our filters over the stated region, and over the wide ellipse that many tools put on a detected face."""
    widths = [(face.box[2] - face.box[0]) / frame.scale for frame in gallery for face in frame.named]
    width = np.median(widths)
    followed = dict(zip(gallery, on_detected(gallery), strict=True))

    def wide(text: str) -> Pictures:
        pictures = as_redacted(gallery, Method.parse(text), Redactor(Mask("face", "ellipse", 0.3)), 0)
        return Pictures(gallery, lambda frame: pictures.shown(followed[frame]))

    methods = map(Method.parse, ("blur", "pixelate", f"pixelate:{max(2, int(width / 4))}", "black-box"))
    stated = [as_redacted(gallery, method, Redactor(mask), 0) for method in methods]
    return [*stated, wide(f"blur:{max(3, round(1.5 * width))}"), wide("black-box")]


def parse_command(command: str) -> list[str]:
    try:
        # On Windows, paths have backslashes.
        words = shlex.split(command.replace("\\", "\\\\") if _WINDOWS else command)
    except ValueError as error:
        raise InputError(f"--command cannot be read ({error}). Write it as {_EXAMPLE}.") from error
    if not all(any(field in word for word in words) for field in ("{input}", "{output}")):
        raise InputError(f"--command needs {{input}} and {{output}}, as in {_EXAMPLE}.")
    if not shutil.which(words[0]):
        raise InputError(
            f"--command starts with `{words[0]}`, which is not a program here. Install it, or give its path."
        )
    return words


def through_command(gallery: Sequence[Frame], words: Sequence[str]) -> tuple[Pictures, Control]:
    """Runs the tool, with no shell, on a copy of each photo, so that it cannot harm the gallery."""
    made = tracked(f"Running {Path(words[0]).name}", partial(_run, words=words), gallery)
    runs = dict(zip(gallery, made, strict=True))
    unchanged = sum(same for _, same in runs.values())
    control = Control(
        name="command",
        status="failed" if unchanged > len(gallery) / 2 else "held",
        summary=f"The command left {unchanged} of the gallery's {len(gallery)} pictures as they were.",
        remedy="Give --command the tool and the settings that made the release.",
        figures={"unchanged": unchanged, "pictures": len(gallery)},
    )

    def shown(frame: Frame) -> np.ndarray:
        return np.asarray(cv2.imdecode(runs[frame][0], cv2.IMREAD_COLOR))

    return Pictures(gallery, shown), control


def _run(frame: Frame, words: Sequence[str]) -> tuple[np.ndarray, bool]:
    """The tool's output at the working size, packed as PNG, and whether it only repeats its input."""
    with tempfile.TemporaryDirectory(prefix="faceaudit-") as folder:
        suffix = frame.path.suffix if frame.seconds is None else ".png"
        given, made = (Path(folder, name + suffix) for name in ("input", "output"))
        if frame.seconds is None:
            shutil.copyfile(frame.path, given)
        else:
            Image.fromarray(frame.pixels()).save(given)
        arguments = [word.replace("{input}", str(given)).replace("{output}", str(made)) for word in words]
        remedy = "Try it on that picture by hand, or drop --command to use stand-ins."
        try:
            run = subprocess.run(
                arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS_PER_PICTURE
            )
        except subprocess.TimeoutExpired as error:
            raise InputError(
                f"--command took over {_SECONDS_PER_PICTURE} s on {frame.path}. {remedy}"
            ) from error
        if run.returncode or not made.is_file():
            cause = f"exited with {run.returncode}" if run.returncode else "wrote nothing to {output}"
            said = run.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
            raise InputError(f"--command {cause} on {frame.path}{f' ({said})' if said else ''}. {remedy}")
        try:
            pixels = resized(read_picture(made, at_least=max(frame.size)), frame.size)
        except InputError as error:
            raise InputError(f"What --command wrote for {frame.path} is not a picture. {remedy}") from error
    return cv2.imencode(".png", pixels)[1], not differs_anywhere(frame.pixels(), pixels)
