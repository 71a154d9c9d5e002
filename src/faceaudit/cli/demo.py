"""`faceaudit demo`."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.console import say, stdout
from faceaudit.cli.options import argument, keywords


@dataclass(kw_only=True)
class Options:
    folder: Path = argument("DIR", "Where to leave the files.", Path("faceaudit-demo"))


def command(own: Options) -> int:
    """Try every audit and a repair on synthetic people. It needs no download and no GPU.

    Example:
      faceaudit demo
    """
    from faceaudit.reports.terminal import show
    from faceaudit.workflows.demo import demo

    done = demo(**keywords(own))
    of_model = (done.model_audit, done.membership_audit, done.reconstruction_audit)
    for result in (*of_model, done.repair_audit, done.redaction_audit):
        show(stdout(), [result], ["summary"])
    say(
        f"These faces are synthetic, and the figures were really measured on them.\nThe files in {done.folder} "
        f"show each input's layout. Try next:\n\n  cd {shlex.quote(str(done.folder))}\n"
        "  faceaudit report infer.json                      # with more detail\n"
        "  faceaudit report *.json --out report.html        # for a reviewer\n"
        "  faceaudit check                                  # the gate in faceaudit.toml"
    )
    return 0
