import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from faceaudit.cli.main import app


@pytest.fixture(scope="session")
def kit():
    if not os.environ.get("FACEAUDIT_KIT"):
        pytest.skip("FACEAUDIT_KIT is not set")
    return Path(os.environ["FACEAUDIT_KIT"])


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process. The result has exit_code, stdout and stderr."""
    return lambda *arguments: CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)
