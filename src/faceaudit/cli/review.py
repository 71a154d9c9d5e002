"""`faceaudit review`."""

import signal
import threading
import webbrowser
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.cli.console import say
from faceaudit.cli.options import argument
from faceaudit.options import option

if TYPE_CHECKING:
    from faceaudit.review.session import Session


@dataclass(kw_only=True)
class Options:
    release: Path = argument("RELEASE", "What redact wrote, or the folder that its --review named.")
    port: int | None = option("N", "On this machine; a free one if not given.")
    no_browser: bool = option(None, "Only print the page's address.", False)


def command(own: Options) -> int:
    """Check and correct a redacted release in the browser.

    Example:
      faceaudit review release/
    """
    from faceaudit.workflows.review import serve

    def announce(address: str, session: Session) -> None:
        say(f"{address}\n\nThis address shows the originals, so keep it to yourself.")
        say("Edits are saved as you make them. Ctrl-C updates the release and ends.")
        if not session.run.settings:
            say("0.2.0 did not record --keep-audio, --keep-people or --diffusion-model.")
            say("If you gave one of them, run that `faceaudit redact` again first.")
        if not own.no_browser:  # on a thread, since some browsers do not return
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    session = serve(own.release, own.port or 0, announce)
    files, out = session.files.values(), session.destination.out
    held = sum(not (file.made and file.made.output) for file in files)
    checked = sum(file.entry.checked for file in files)
    say(f"\n{out} is up to date. Of {len(files)} files, {checked} are checked and {held} held back.")
    say(f"Next: faceaudit redact-test --released {out} --originals {session.destination.source}")
    return 0
