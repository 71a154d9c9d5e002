"""`faceaudit fetch`."""

from dataclasses import dataclass

from faceaudit.cli.console import say
from faceaudit.cli.options import argument, keywords


@dataclass(kw_only=True)
class Options:
    models: list[str] | None = argument(
        "NAME",
        "detector, people, recognizer and backbone if none is given. Also train, clip, diffusion, inpainting.",
        None,
    )


def command(own: Options) -> int:
    """Download the default models into the cache, for CI or for work offline.

    Example:
      faceaudit fetch detector recognizer
    """
    from faceaudit.workflows.fetch import fetch

    for name, path in fetch(**keywords(own)).items():
        say(f"{name}: {path}")
    return 0
