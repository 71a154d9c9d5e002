"""The protocol's binary form, proxies and failing servers. Every address here is a server of the test's own."""

import os
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest

from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models import served_http
from faceaudit.models.served import Endpoint, served_model
from faceaudit.models.served_tensors import Message, output_arrays
from tests.serving import serving

PICTURES = list(np.random.default_rng(0).integers(0, 256, (60, 4, 4, 3), np.uint8))
ROWS = np.stack(PICTURES).transpose(0, 3, 1, 2).reshape(60, -1) / 127.5 - 1


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setattr(served_http, "FIRST_WAIT", 0.0005)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with serving() as running:
        yield running


def ask(server, label=""):
    return Engine(served_model(server.address), Runtime()).run(PICTURES, label)


@pytest.mark.parametrize(
    ("datatype", "listed", "refused", "binary"),
    [
        ("FP32", True, None, True),
        ("FP16", False, "json", True),
        ("FP16", False, "binary", False),
        ("FP32", True, "binary", False),
    ],
    ids=["Triton", "KServe", "MLServer", "a gateway"],
)
def test_the_binary_form_is_used_where_it_is_offered_or_needed(server, datatype, listed, refused, binary):
    server.inputs[0]["datatype"], server.extensions = datatype, ["binary_tensor_data"] * listed
    server.fault = lambda _, tensor: refused == ("json" if "data" in tensor else "binary") and (400, "No.")
    np.testing.assert_allclose(ask(server), ROWS, atol=1e-3)
    assert ("Inference-Header-Content-Length" in server.headers[-1]) == binary


def test_binary_outputs_of_every_type_follow_each_other():
    parts = {"BYTES": b"\2\0\0\0ab\1\0\0\0c", "BF16": b"\x80\x3f\0\xc0", "INT16": b"\1\0\0\1"}
    outputs = [
        {"name": kind, "datatype": kind, "shape": [2], "parameters": {"binary_data_size": len(raw)}}
        for kind, raw in parts.items()
    ]
    found = output_arrays(Message(outputs=outputs), b"".join(parts.values()))
    assert [array.tolist() for array in found.values()] == [["ab", "c"], [1, -2], [1, 256]]


def test_an_output_that_is_given_only_on_request_is_requested(server):
    server.outputs = [{"name": name, "datatype": "FP32", "shape": [-1, 48]} for name in ("output", "more")]
    assert list(Endpoint(server.address).infer(np.zeros((1, 3, 4, 4), "f"))) == ["output", "more"]


def test_a_server_with_no_versions_is_asked_once(server):
    server.on_metadata = lambda _: (501, {"error": "Model versioning not supported yet."})
    with pytest.raises(InputError, match=f"serves no versions.* give {server.address}.$"):
        Endpoint(f"{server.address}/versions/2")
    assert len(server.headers) == 1


@pytest.mark.parametrize("fault", [(500,), (404,), (503,), (0,), (429, 0, [("Retry-After", 900)]), "hangs"])
def test_a_server_that_fails_for_good_stops_the_audit_in_time(server, monkeypatch, fault):
    model = served_model(server.address)
    engine = Engine(model, Runtime())
    engine.run(PICTURES[:1])
    monkeypatch.setattr(served_http, "PATIENCE", 0.1)
    server.fault = lambda *_: time.sleep(5) if fault == "hangs" else fault
    start = time.monotonic()
    with pytest.raises(InputError, match="answers so far are kept") as caught:
        engine.run(PICTURES)
    # A `ModelFailure` would be tried again, at every other size.
    assert caught.type is InputError and time.monotonic() - start < 3


def test_proxies_are_used_and_never_see_the_token(server, monkeypatch):
    with serving() as proxy:  # it answers in the server's place, and passes nothing on
        for scheme in ("HTTP", "HTTPS"):
            monkeypatch.setenv(f"{scheme}_PROXY", f"http://me:pw@127.0.0.1:{proxy.server_port}")
        Endpoint(server.address)
        assert not server.headers and proxy.headers[0]["proxy-authorization"] == "Basic bWU6cHc="
        monkeypatch.setenv("FACEAUDIT_TOKEN", "s3cret")
        for address, cause in [
            (server.address, "could read"),
            (server.address.replace("http", "https"), "not reach"),
        ]:
            with pytest.raises(InputError, match=cause) as caught:
                Endpoint(address)
            assert "pw" not in str(caught.value)
        assert proxy.headers[-1]["tunnel"] == f"127.0.0.1:{server.server_port}"
        proxied = len(proxy.headers)
        for exempt in ("127.0.0.1", "localhost, 127.0.0.0/8", "*"):
            monkeypatch.setenv("NO_PROXY", exempt)
            Endpoint(server.address)
        assert len(proxy.headers) == proxied and "s3cret" not in str(proxy.headers)
        assert "proxy-authorization" not in str(server.headers).lower()


@pytest.mark.parametrize(
    "fallback",
    [
        np.zeros_like,
        lambda rows: np.random.default_rng().normal(size=rows.shape),
        lambda rows: np.roll(rows, 1, 0),
    ],
    ids=["a constant", "noise", "another picture's"],
)
def test_answers_that_were_wrong_for_a_while_are_asked_for_again(server, fallback):
    server.change = lambda rows: fallback(rows) if 1 < len(server.answered) < 45 else rows
    np.testing.assert_allclose(ask(server, "Querying"), ROWS, atol=1e-6)


@pytest.mark.parametrize("over", [0, -2], ids=["some", "all"])
def test_a_fallback_is_not_kept_for_the_next_run(server, tmp_path, over):
    rng = np.random.default_rng(0)
    # On the scale of the honest answers. Beside a far wider one they would crowd, and be asked for again too.
    fallback = np.linspace(-1.5, 1.5, 48)
    server.change = lambda rows: np.where(
        rows[:, :1] > over, fallback + rng.normal(0, 0.01, rows.shape), rows
    )
    ask(server)
    with closing(sqlite3.connect(next(tmp_path.glob("*/answers-*")))) as cache:
        kept = cache.execute("SELECT row FROM answers WHERE length(input) = 32").fetchall()
    assert len(kept) == np.sum(ROWS[:, 0] <= over) and all(
        np.frombuffer(row, "f").max() <= 1 for (row,) in kept
    )
