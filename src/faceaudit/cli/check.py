"""`faceaudit check`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import ReportFiles, ResultFiles, argument, keywords


@dataclass(kw_only=True)
class Options:
    settings: Path = argument("FILE", "The settings file.", Path("faceaudit.toml"))


def command(own: Options, reports: ReportFiles) -> int:
    """Run the whole gate that a settings file describes.

    Example:
      faceaudit check faceaudit.toml --report report.html
    """
    from faceaudit.workflows.check import check

    files = ResultFiles(**keywords(reports))
    with destinations(files):
        return deliver(check(**keywords(own)).results, files)
