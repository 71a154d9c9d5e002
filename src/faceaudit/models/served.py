"""A model behind the Open Inference Protocol of Triton, KServe and MLServer."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

import numpy as np

from faceaudit.errors import InputError
from faceaudit.execution.progress import note
from faceaudit.models.graph_input import INPUT_TYPES, GraphInput
from faceaudit.models.model import Model
from faceaudit.models.served_http import TOKEN, Connection, Refusal, Request
from faceaudit.models.served_tensors import (
    BINARY_EXTENSION,
    Message,
    inference_request,
    output_arrays,
    read_message,
)
from faceaudit.results.result import Input

_ADDRESS = re.compile(r"((.*/v2)/models/[^/]+(?:/versions/[^/]+)?)(?:/infer|/ready)?/?")


class Endpoint:
    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        if "@" in parts.netloc or parts.query or parts.fragment:  # it may hold a secret, so it is not quoted
            raise InputError(
                f"The model's address holds a password or a query. Put the token in {TOKEN} instead."
            )
        if not (match := _ADDRESS.fullmatch(address)):
            raise InputError(f"{address} is no model's address. Write it as http://HOST/v2/models/NAME.")
        self.address, self.host = match[1], parts.netloc
        self.connection = Connection(self.address)
        try:
            self.metadata = self._send(Request(self.address))[0]
        except Refusal as refusal:
            raise InputError(
                f"{self.address} gave no metadata ({refusal}). Check the model's name."
            ) from None
        inputs = self.metadata.inputs or []
        if len(inputs) != 1 or len(inputs[0].shape) not in (3, 4) or inputs[0].numpy_name not in INPUT_TYPES:
            taken = ", ".join(f"{entry.datatype} {entry.shape}" for entry in inputs) or "no input"
            raise InputError(
                f"{self.address} declares {taken}, not one tensor of pixels. Declare that input in the server's "
                "settings, or record the outputs and give them with --outputs."
            )
        self._declared = declared = inputs[0]
        self._batched = len(declared.shape) == 4
        self.input = GraphInput.of(declared.name, INPUT_TYPES[declared.numpy_name], [1, *declared.shape][-4:])
        self._binary = self._offers_binary(match[2])
        self._requested: list[str] | None = None  # the outputs to ask for by name, once a request has worked

    def infer(self, inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Each output, by its name."""
        if self._requested is None:
            return self._first(inputs)
        return self._infer(inputs, self._requested, self._binary)

    def _first(self, inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Settles how the server is asked."""
        try:
            found = self._infer(inputs, [], self._binary)
        except Refusal as refusal:
            # KServe needs the binary form for FP16, but does not list it. A gateway may pass only JSON.
            if not (self._binary or re.search("binary|FP16", f"{refusal} {self.metadata}")):
                raise
            try:
                found = self._infer(inputs, [], not self._binary)
            except Refusal as other:
                raise (refusal if self._binary else other) from None
            self._binary = not self._binary
        self._requested = []
        declared = [output.name for output in self.metadata.outputs or ()]
        if set(declared) - set(found):  # MLServer's runtimes give some outputs only to whoever asks for them
            with suppress(Refusal):
                names = list(dict.fromkeys([*found, *declared]))
                found, self._requested = self._infer(inputs, names, self._binary), names
        return found

    def _infer(self, inputs: np.ndarray, outputs: list[str], binary: bool) -> dict[str, np.ndarray]:
        shaped = inputs if self._batched else inputs[0]
        answer = self._send(
            inference_request(f"{self.address}/infer", self._declared, shaped, outputs, binary)
        )
        try:
            found = output_arrays(*answer)
        except ValueError, TypeError:
            found = {}
        if not any(array.dtype.kind in "fiub" for array in found.values()):
            raise InputError(
                f"{self.address} answered with no numbers of the shape that it stated. Check its outputs."
            )
        return found if self._batched else {name: rows.reshape(1, -1) for name, rows in found.items()}

    def _offers_binary(self, server: str) -> bool:
        with suppress(ValueError):
            if reply := self.connection.optional(Request(server)):
                return BINARY_EXTENSION in (read_message(reply)[0].extensions or ())
        return False

    def _send(self, request: Request) -> tuple[Message, bytes]:
        reply = self.connection.send(request)
        try:
            return read_message(reply)
        except ValueError:
            raise InputError(
                f"{self.address} does not answer by the Open Inference Protocol. Check the address."
            ) from None


def served_model(address: str) -> Model:
    endpoint = Endpoint(address)
    route = f", through the proxy {proxy}" if (proxy := endpoint.connection.proxy) else ""
    route += "" if address.lower().startswith("https") else ", unencrypted"
    note(
        f"The attack pictures, and any enrolled and --verify photos, will be sent to {endpoint.host}{route}."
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
