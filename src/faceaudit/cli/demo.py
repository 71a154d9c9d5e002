"""`faceaudit demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from faceaudit.cli import options
from faceaudit.cli.console import say, stdout


def command(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to leave the files.")] = Path(
        "faceaudit-demo"
    ),
    seed: options.Seed = 0,
) -> int:
    """Try both audits on synthetic people. It needs no download and no GPU."""
    from faceaudit.reports.terminal import show
    from faceaudit.workflows.demo import demo

    done = demo(folder, seed=seed)
    for result in (done.model_audit, done.redaction_audit):
        show(stdout(), [result], brief=True)
    say(
        f"These faces are synthetic, and the figures were really measured on them.\nThe files in {folder} show each "
        f"input's layout. Try next:\n\n  cd {shlex.quote(str(folder))}\n"
        "  faceaudit report infer.json                      # the whole report\n"
        "  faceaudit report *.json --out report.html        # for a reviewer\n"
        "  faceaudit check                                  # the gate in faceaudit.toml"
    )
    return 0
