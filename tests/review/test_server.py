"""What the review's server refuses, and the command that runs it."""

import json
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from faceaudit.errors import InputError
from faceaudit.regions.kinds import REGION_KINDS
from tests.extending.toy_region import KIND
from tests.people import write
from tests.review.reviewing import scene


def ask(address, path, body=None, **headers):
    """The path goes as it is written."""
    parts = urlsplit(address)
    with closing(HTTPConnection(parts.netloc)) as connection:
        sent = path if path.startswith("/") else parts.path + path
        connection.request("POST" if body else "GET", sent, body and json.dumps(body), headers)
        response = connection.getresponse()
        assert response.headers["Cache-Control"] == "no-store"
        return response.status, response.read()


def listed(address, name):
    return next(file for file in json.loads(ask(address, "files")[1])["files"] if file["name"] == name)


def drawing(file, box=(100, 20, 120, 40), kind="face"):
    mark = {"kind": kind, "keep": "", "person": "", "keys": [[None, *box, None]]}
    return {"edits": [{"version": file["version"], "before": {}, "after": {"marks": [mark]}}]}


@pytest.fixture
def address(release):
    release.redact()
    release.serve()
    return release.address


def test_requests_with_no_token_or_from_another_site_are_refused(release, address):
    file, rows = listed(address, "one.png"), release.rows("one.png")
    view = f"files/{file['id']}/view"
    assert ask(address, view)[0] == ask(address, view, Host="localhost:9000")[0] == 200
    for path in (
        "/",
        "/files",
        f"/{view}",
        f"/{release.token[:-1]}/{view}",
        f"/{release.token}x/{view}",
        "/%ff/",
    ):
        assert ask(address, path)[0] == 403
    for headers in ({"Host": "other.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}):
        assert ask(address, view, **headers)[0] == ask(address, "edit", drawing(file), **headers)[0] == 403
    assert release.rows("one.png") == rows


def test_no_file_but_the_releases_own_is_served(release, address):
    outside = write(release.folder / "outside.png", scene(8))
    for path in (
        "../server.py",
        "%2e%2e/server.py",
        "files/one.png/view",
        "files/..%2foutside.png/view",
        f"./{outside}",
    ):
        assert ask(address, path)[0] == 404
    release.add_rows(f"../outside.png,1,1,9,9,,,,sha256:{'0' * 12}")
    assert ask(address, f"files/{listed(address, '../outside.png')['id']}/view")[0] == 409


def test_an_edit_that_the_table_could_not_hold_is_refused(release, address):
    file, rows = listed(address, "one.png"), release.rows("one.png")
    bad = [drawing(file, (9, 9, 9, 20)), drawing(file, (0, 0, float("inf"), 9)), drawing(file, kind="other")]
    assert all(
        ask(address, "edit", body)[0] in (400, 409) for body in (*bad, drawing({"version": "x"}), {"a": 1})
    )
    assert release.rows("one.png") == rows


def test_a_table_that_was_edited_by_hand_is_kept_before_the_page_rewrites_it(release, address):
    release.add_rows("one.png,60,60,80,80")
    theirs = (release.folder / "out-review/boxes.csv").read_text()
    for box in ((100, 20, 120, 40), (140, 20, 160, 40)):
        ask(address, "edit", drawing(listed(address, "one.png"), box))
    assert [row["x1"] for row in release.rows("one.png")] == ["20", "60", "100", "140"]
    assert [path.read_text() for path in release.folder.glob("out-review/boxes-*")] == [theirs]


def test_the_run_is_repeated_with_its_options_from_its_own_review_folder(release, monkeypatch):
    monkeypatch.chdir(release.folder)
    release.redact(out="out", review="private", method="pixelate:8", rename=True, seed=3)
    monkeypatch.chdir("in")
    with pytest.raises(InputError, match="--review"):
        release.serve()
    release.serve("private")
    file = listed(release.address, "one.png")
    ask(release.address, "edit", drawing(file))
    release.session.update()
    arguments = release.session.arguments
    assert [arguments[name] for name in ("method", "cover", "seed")] == ["pixelate:8", "faces", 3]
    assert release.black(file["output"], (110, 30)) == [False] and not release.session.status()["stale"]


def test_a_box_on_a_held_back_picture_does_not_stand_for_a_search_of_its_kind(release, monkeypatch):
    monkeypatch.setitem(REGION_KINDS, "sticker", KIND)
    pixels = scene(4)
    pixels[80:96, 40:56] = (0, 255, 0)
    write(release.folder / "in/held.png", pixels)
    release.redact(cover="faces,stickers")
    release.serve()
    ask(release.address, "edit", drawing(listed(release.address, "held.png"), kind="sticker"))
    release.session.update()
    assert release.black("held.png", (110, 30), (48, 88)) == [True, True]


def test_a_killed_command_loses_nothing_and_one_that_is_closed_updates_the_release(release):
    @contextmanager
    def command(ending):
        words = [sys.executable, "-m", "faceaudit", "review", release.folder / "out", "--no-browser"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().strip()
            finally:
                process.send_signal(ending)
            assert (
                ("is up to date" in process.stdout.read())
                == (process.wait() == 0)
                == (ending == signal.SIGTERM)
            )

    release.redact()
    with command(signal.SIGKILL) as address:
        assert address.startswith("http://127.0.0.1:")
        ask(address, "edit", drawing(listed(address, "one.png")))
    with command(signal.SIGTERM) as address:
        assert json.loads(ask(address, "status")[1])["stale"] == 1
    assert release.black("one.png", (110, 30)) == [True]


def test_a_port_that_is_taken_is_named(release, cli, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *given: None)
    release.redact()
    run = cli("review", release.folder / "out", "--port", release.server.port, "--no-browser")
    assert run.exit_code == 2 and "--port" in run.stderr
