"""`faceaudit restore`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.console import say
from faceaudit.cli.options import argument, keywords
from faceaudit.options import REQUIRED, option


@dataclass(kw_only=True)
class Options:
    release: Path = argument("RELEASE", "What `redact --seal` wrote.")
    key: Path = option("FILE", "The age private key.", REQUIRED)
    out: Path = option("DIR", "A new folder for the restored files.", REQUIRED)
    only: list[Path] | None = option("PATH", "Just this file or folder of the release. Repeats.")
    review: Path | None = option("DIR", "Where the seals are; RELEASE-review if not given.")


def command(own: Options) -> int:
    """Put the sealed pixels back into a release's pictures and videos.

    Example:
      faceaudit restore release/ --key key.txt --out restored/
    """
    from faceaudit.workflows.restore import restore

    written = restore(**keywords(own))
    say(
        f"Restored {len(written)} {'file' if len(written) == 1 else 'files'} to {own.out}, which is personal data."
    )
    return 0
