"""`faceaudit review`: serve the review page until it is stopped, and then bring the release up to date."""

import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from faceaudit.errors import InputError
from faceaudit.review.server import LOOPBACK, application
from faceaudit.review.session import Session


def serve(release: Path, port: int, announce: Callable[[str, Session], None]) -> Session:
    """`announce` is told the page's address. Port 0 is any free one."""
    session, token = Session(release, _redact), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} is taken or cannot be used. Give another with --port.") from error
    with listener, suppress(KeyboardInterrupt):
        config = uvicorn.Config(
            application(session, token), log_config=None, access_log=False, lifespan="off"
        )
        announce(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/", session)
        uvicorn.Server(config).run([listener])
    session.update()
    return session


def _redact(**arguments: object) -> None:
    from faceaudit.workflows.redact import redact  # late, since the page need not wait for its imports

    redact(**arguments)
