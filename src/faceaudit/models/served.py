"""A model behind the Open Inference Protocol of Triton, KServe and MLServer."""

import os
import re
from typing import Any, Self
from urllib.parse import urlsplit

import numpy as np
import urllib3
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from urllib3.exceptions import HTTPError, MaxRetryError, ReadTimeoutError

from faceaudit.errors import InputError
from faceaudit.execution.progress import note
from faceaudit.models.graph_input import GraphInput
from faceaudit.models.model import Model
from faceaudit.results.result import Input

TOKEN = "FACEAUDIT_TOKEN"
REQUESTS_AT_ONCE = 16
TIMEOUT = urllib3.Timeout(connect=5, read=60)
_TYPES = {"FP32": np.float32, "FP16": np.float16, "FP64": np.float64, "UINT8": np.uint8}
_ADDRESS = re.compile(r"(.*/v2/models/[^/]+(?:/versions/[^/]+)?)(?:/infer|/ready)?/?")
_MOST_TIMEOUTS = 3


class Refusal(Exception):
    """The server is up, but cannot process this request."""


class _Retry(urllib3.Retry):
    """Waiting out a timeout as often as a quick failure would take ten minutes."""

    def increment(self, *arguments: Any, **keywords: Any) -> Self:
        retry = super().increment(*arguments, **keywords)
        timeouts = [attempt.error for attempt in retry.history if isinstance(attempt.error, ReadTimeoutError)]
        if len(timeouts) >= _MOST_TIMEOUTS:
            raise timeouts[-1]
        return retry


RETRY = _Retry(
    total=9, connect=5, other=0, allowed_methods=None, status_forcelist=[408, 429, *range(500, 600)],
    backoff_factor=0.04, backoff_jitter=0.02, raise_on_status=False,
)  # fmt: skip


class _Tensor(BaseModel):
    name: str
    datatype: str
    shape: list[int]
    data: Any = None


class _Message(BaseModel):
    versions: list[str | int] | None = None
    inputs: list[_Tensor] | None = None
    outputs: list[_Tensor] | None = None


class Endpoint:
    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self._token = os.environ.get(TOKEN, "").strip()
        if "@" in parts.netloc or parts.query or parts.fragment:  # it may hold a secret, so it is not quoted
            raise InputError(
                f"The model's address holds a password or a query. Put the token in {TOKEN} instead."
            )
        if not (match := _ADDRESS.fullmatch(address)):
            raise InputError(f"{address} is no model's address. Write it as http://HOST/v2/models/NAME.")
        if not re.fullmatch(r"[ -~]*", self._token):
            raise InputError(f"{TOKEN} holds a character that no header can carry. Set it to the bare token.")
        self.address, self.host = match[1], parts.netloc
        credentials = (
            {"Authorization": f"Bearer {self._token.removeprefix('Bearer ')}"} if self._token else {}
        )
        headers = {"Content-Type": "application/json", **credentials}
        self._pool = urllib3.PoolManager(
            headers=headers, maxsize=REQUESTS_AT_ONCE, block=True, timeout=TIMEOUT
        )
        try:
            self.metadata = self._request(self.address, None)
        except Refusal as refusal:
            raise InputError(
                f"{self.address} gave no metadata ({refusal}). Check the model's name."
            ) from None
        inputs = self.metadata.inputs or []
        if len(inputs) != 1 or len(inputs[0].shape) not in (3, 4) or inputs[0].datatype not in _TYPES:
            taken = ", ".join(f"{entry.datatype} {entry.shape}" for entry in inputs) or "no input"
            raise InputError(
                f"{self.address} declares {taken}, not one tensor of pixels. Declare that input in the server's "
                "settings, or record the outputs and give them with --outputs."
            )
        self._declared = inputs[0]
        self._batched = len(inputs[0].shape) == 4
        self.input = GraphInput.of(inputs[0].name, _TYPES[inputs[0].datatype], [1, *inputs[0].shape][-4:])

    def infer(self, inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Each output of numbers, by its name."""
        shape = inputs.shape if self._batched else inputs.shape[1:]
        tensor: dict[str, Any] = self._declared.model_dump() | {"shape": shape, "data": []}
        # Pixels take few values, and spelling each once is faster than spelling them all.
        levels, places = np.unique(inputs.ravel(), return_inverse=True)
        words = np.array([b",%.7g" % level for level in levels.tolist()])
        numbers = np.char.ljust(words, words.itemsize)[places].tobytes()[1:]
        body = to_json({"inputs": [tensor]}).replace(b'"data":[]', b'"data":[%b]' % numbers)
        answer = self._request(f"{self.address}/infer", body)
        numeric = [output for output in answer.outputs or () if output.datatype != "BYTES"]
        try:
            found = {x.name: np.array(x.data, np.float32).reshape(x.shape) for x in numeric}
        except ValueError, TypeError:
            found = {}
        if not found:
            raise InputError(
                f"{self.address} answered with no numbers of the shape that it stated. Check its outputs."
            )
        return found if self._batched else {name: rows.reshape(1, -1) for name, rows in found.items()}

    def _request(self, address: str, body: bytes | None) -> _Message:
        try:
            response = self._pool.request(
                "POST" if body else "GET", address, body=body, retries=RETRY, redirect=False
            )
        except HTTPError as error:
            cause = error.reason if isinstance(error, MaxRetryError) and error.reason else error
            trouble = "is too slow" if isinstance(cause, ReadTimeoutError) else "cannot be reached"
            raise InputError(
                f"{self.address} {trouble} ({self._quoted(cause)}). Check the server and run again; "
                "the answers so far are kept."
            ) from None
        status, said = response.status, f"HTTP {response.status}"
        if 300 <= status < 400:
            raise InputError(
                f"{self.address} redirects ({said}), which is never followed. Give the final address."
            )
        if status in (401, 403):
            raise InputError(f"{self.address} refuses the caller ({said}). Put a valid token in {TOKEN}.")
        if status in (408, 429) or status > 500:
            raise InputError(
                f"{self.address} keeps answering {said}. Run again later; the answers so far are kept."
            )
        if status != 200:
            raise Refusal(f"{said}: {self._quoted(response.data.decode(errors='replace'))}")
        try:
            return _Message.model_validate_json(response.data)
        except ValidationError:
            raise InputError(
                f"{self.address} does not answer by the Open Inference Protocol. Check the address."
            ) from None

    def _quoted(self, said: object) -> str:
        """A server may echo the token."""
        secret = self._token.removeprefix("Bearer ")
        return " ".join((str(said).replace(secret, "…") if secret else str(said)).split())[:160]


def served_model(address: str) -> Model:
    endpoint = Endpoint(address)
    encrypted = "" if address.lower().startswith("https") else ", unencrypted"
    note(
        f"The attack pictures, and any enrolled and --verify photos, will be sent to {endpoint.host}{encrypted}."
    )
    outputs = [output.name for output in endpoint.metadata.outputs or ()]
    return Model(
        endpoint,
        Input(role="model", name=endpoint.address, sha256=None, files=0),
        "served",
        known=endpoint.input.known,
        fixed_batch=endpoint.input.batch,
        headless=bool(outputs) and all(re.search("embed|feat", name) for name in outputs),
    )
