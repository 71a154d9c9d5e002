"""A model behind the Open Inference Protocol."""

import json
import logging
import os
import socket
import subprocess
import time
from functools import partial
from itertools import count

import numpy as np
import pytest
import urllib3

from faceaudit.errors import InputError
from faceaudit.models import served_http
from faceaudit.models.served import Endpoint
from tests.serving import serving
from tests.snapshots import leakage

STATED = {"mean": 0.5, "std": 0.5, "bgr": False, "align": "arcface", "tuples": "0:30"}


@pytest.fixture
def server(snapshots, monkeypatch):
    monkeypatch.setattr(served_http, "FIRST_WAIT", 0.0005)
    with serving(snapshots / "recognizer.onnx") as running:
        yield running


@pytest.fixture(scope="module")
def local(audit):
    return audit(**STATED)


@pytest.fixture
def briefly(audit, snapshots):
    return partial(audit, **STATED | {"enrolled": snapshots / "probes", "verify": None, "tuples": "0:10"})


def accuracies(result):
    return [finding.accuracy for finding in result.findings]


def test_a_fifth_of_the_requests_may_fail(audit, server, local, caplog, cache_folder):
    faults, turn = [(503,), (429, None, [("Retry-After", 0)]), (500,), (0,)], count()
    server.fault = lambda *_: None if (n := next(turn)) % 5 else faults[n // 5 % 4]
    with caplog.at_level(logging.INFO, "faceaudit"):
        result = audit(model=server.address, **STATED)
    assert accuracies(result) == pytest.approx(accuracies(local), abs=0.02)
    assert "will be sent to 127.0.0.1" in caplog.records[0].message
    assert not list(cache_folder.iterdir())


def test_retry_after_is_honoured(server):
    asked = []
    server.on_metadata = lambda _: (
        asked.append(time.monotonic()) or (len(asked) == 1 and (429, 0, [("Retry-After", 1)]))
    )
    Endpoint(server.address)
    assert asked[1] - asked[0] >= 1


@pytest.mark.parametrize("redeployed", [False, True])
def test_a_stopped_run_resumes_unless_the_model_has_changed(audit, server, local, cache_folder, redeployed):
    server.fault = lambda *_: len(server.answered) > 250 and (503, None, [("Retry-After", 3600)])
    with pytest.raises(InputError, match="keeps answering HTTP 503"):
        audit(model=server.address, **STATED)
    assert [file.stat().st_mode & 0o077 for file in cache_folder.iterdir()] == [0]
    before, server.answered, server.fault = set(server.answered), [], lambda *_: None
    server.change = lambda rows: rows[:, ::-1] if redeployed else rows
    assert leakage(audit(model=server.address, **STATED)) == pytest.approx(leakage(local), abs=0.02)
    again = len(before & set(server.answered)) / len(before)
    assert again == 1 if redeployed else again < 0.25  # a sample is always asked about twice


def test_a_server_that_takes_one_picture_at_a_time(briefly, server):
    server.fault = lambda _, tensor: tensor["shape"][0] > 1 and (400, {"error": "batch too large"})
    assert leakage(briefly(model=server.address)) == pytest.approx(leakage(briefly()), abs=0.02)


def test_the_token_is_sent_and_goes_nowhere_else(briefly, server, snapshots, monkeypatch, caplog):
    monkeypatch.setenv("FACEAUDIT_TOKEN", "s3cret")
    with caplog.at_level(logging.DEBUG):
        said = briefly(model=server.address).to_json()
    assert {headers["Authorization"] for headers in server.headers} == {"Bearer s3cret"}
    with serving(snapshots / "recognizer.onnx") as other:
        for fault, cause in [
            ((307, None, [("Location", f"{other.address}/infer")]), "redirects"),
            ((400, {"error": "bad Bearer s3cret"}), "HTTP 400"),
            ((401,), "FACEAUDIT_TOKEN"),
        ]:
            server.fault = lambda *_, fault=fault: fault
            with pytest.raises(InputError, match=cause) as caught:
                briefly(model=server.address)
            said += f"{caught.value} {caught.value.__cause__}"
    assert not other.headers and "s3cret" not in said + caplog.text


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"change": lambda rows: rows[:, None].repeat(3, 1)}, "shape"),
        ({"change": lambda rows: rows.repeat(2, 0)}, "shape"),
        ({"change": lambda rows: rows * np.nan}, "NaN"),
        ({"fault": lambda *_: (200, "<html>")}, "Open Inference Protocol"),
        (
            {
                "fault": lambda *_: (
                    200,
                    {"outputs": [{"name": "x", "datatype": "FP32", "shape": [4, 4], "data": [1]}]},
                )
            },
            "shape",
        ),
        ({"delay": 0.5}, "too slow"),
        ({"inputs": []}, "declares no input"),
        ({"on_metadata": lambda _: (404,)}, "model's name"),
    ],
)
def test_a_faulty_server_is_an_error(audit, server, monkeypatch, fault, cause):
    monkeypatch.setattr(served_http, "PATIENCE", 0.15 if "delay" in fault else 20)
    vars(server).update(fault)
    with pytest.raises(InputError, match=cause):
        audit(model=server.address, **STATED)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_a_bad_address_is_an_error_that_shows_no_secret(server):
    for address, cause in [
        (f"http://127.0.0.1:{free_port()}/v2/models/m", "cannot be reached"),
        (server.address.replace("//", "//me:s3cret@"), "password"),
        (f"{server.address}?key=s3cret", "query"),
        (server.address.removesuffix("/v2/models/m"), "v2/models/NAME"),
    ]:
        with pytest.raises(InputError, match=cause) as caught:
            Endpoint(address)
        assert "s3cret" not in str(caught.value)


_RUNTIME = """
import numpy, onnxruntime
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse

class Runtime(MLModel):
    async def load(self):
        self.session = onnxruntime.InferenceSession(self.settings.parameters.uri)
        return True

    async def predict(self, payload):
        name = self.session.get_inputs()[0].name
        rows = [self.session.run(None, {name: x[None]})[0] for x in NumpyCodec.decode_input(payload.inputs[0])]
        return InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("y", numpy.concatenate(rows))])
"""


@pytest.mark.skipif(not os.environ.get("FACEAUDIT_MLSERVER"), reason="FACEAUDIT_MLSERVER is not set")
@pytest.mark.slow
def test_mlserver_gives_what_the_file_does(audit, snapshots, server, local, tmp_path):
    ports = {f"{kind}_port": free_port() for kind in ("http", "grpc", "metrics")}
    model = {"name": "m", "implementation": "runtime.Runtime", "inputs": server.inputs}
    (tmp_path / "runtime.py").write_text(_RUNTIME)
    (tmp_path / "settings.json").write_text(json.dumps({"host": "127.0.0.1", "parallel_workers": 0, **ports}))
    (tmp_path / "model-settings.json").write_text(
        json.dumps(model | {"parameters": {"uri": str(snapshots / "recognizer.onnx")}})
    )
    address = f"http://127.0.0.1:{ports['http_port']}/v2/models/m"
    command = [os.environ["FACEAUDIT_MLSERVER"], "start", "."]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            patient = urllib3.Retry(300, backoff_factor=0.1, backoff_max=0.2, status_forcelist=[400, 404])
            urllib3.request("GET", f"{address}/ready", retries=patient)
            assert accuracies(audit(model=address, **STATED)) == pytest.approx(accuracies(local), abs=0.02)
        finally:
            process.kill()
