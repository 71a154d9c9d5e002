"""One browser and one server for all of the review's tests."""

import shutil
import socket
import threading
from types import SimpleNamespace

import pytest
import uvicorn

from tests.people import write
from tests.review.reviewing import Reviewer, scene


@pytest.fixture(scope="package")
def server():
    """It runs whichever application was last put in its `app`."""
    served = SimpleNamespace(app=None)

    async def current(*call):
        await served.app(*call)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        served.port = listener.getsockname()[1]
        running = uvicorn.Server(uvicorn.Config(current, log_config=None, lifespan="off", interface="asgi3"))
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        yield served
        running.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium.new_context(viewport={"width": 1000, "height": 700}).new_page()


@pytest.fixture
def release(server, detector, tmp_path):
    """A picture with two faces, one with one, and one in which none is found. Nothing is redacted yet."""
    for seed, (name, noses) in enumerate(
        {"two.png": [(36, 36), (148, 84)], "one.png": [(36, 36)], "none.tiff": []}.items()
    ):
        write(tmp_path / "work/in" / name, scene(seed, *noses))
    return Reviewer(server, tmp_path / "work", detector)


@pytest.fixture
def review(release, browser):
    with release.in_tab(browser):
        yield release
