"""The Open Inference Protocol's messages: tensors in JSON, or after it as the binary tensor extension has them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel
from pydantic_core import to_json

from faceaudit.models.served_http import Reply, Request

BINARY_EXTENSION = "binary_tensor_data"
_JSON_LENGTH, _SIZE = "Inference-Header-Content-Length", "binary_data_size"


class Tensor(BaseModel):
    name: str
    datatype: str
    shape: list[int]
    data: Any = None
    parameters: dict[str, Any] | None = None

    @property
    def numpy_name(self) -> str:
        return self.datatype.lower().replace("fp", "float")


class Message(BaseModel):
    versions: list[str | int] | None = None
    extensions: list[str] | None = None
    inputs: list[Tensor] | None = None
    outputs: list[Tensor] | None = None


def inference_request(
    address: str, declared: Tensor, inputs: np.ndarray, outputs: Sequence[str], binary: bool
) -> Request:
    """With no `outputs` named, the server gives its usual ones."""
    tensor: dict[str, Any] = {"name": declared.name, "datatype": declared.datatype, "shape": inputs.shape}
    message: dict[str, Any] = {"inputs": [tensor]}
    if outputs:
        each = {"parameters": {"binary_data": True}} if binary else {}
        message["outputs"] = [{"name": name, **each} for name in outputs]
    if binary:
        tensor["parameters"] = {_SIZE: inputs.nbytes}
        text = to_json(message | {"parameters": {"binary_data_output": True}})
        headers = {"Content-Type": "application/octet-stream", _JSON_LENGTH: str(len(text))}
        return Request(address, text + inputs.astype(inputs.dtype.newbyteorder("<")).tobytes(), headers)
    tensor["data"] = []
    # Pixels take few values, and spelling each once is faster than spelling them all.
    levels, places = np.unique(inputs.ravel(), return_inverse=True)
    words = np.array([b",%.7g" % level for level in levels.tolist()])
    numbers = np.char.ljust(words, words.itemsize)[places].tobytes()[1:]
    body = to_json(message).replace(b'"data":[]', b'"data":[%b]' % numbers)
    return Request(address, body, {"Content-Type": "application/json"})


def read_message(reply: Reply) -> tuple[Message, bytes]:
    """The JSON, and the binary tensors after it."""
    length = int(reply.headers.get(_JSON_LENGTH, len(reply.body)))
    return Message.model_validate_json(reply.body[:length]), reply.body[length:]


def output_arrays(message: Message, binary: bytes) -> dict[str, np.ndarray]:
    found, start = {}, 0
    for tensor in message.outputs or ():
        if (size := (tensor.parameters or {}).get(_SIZE)) is None or tensor.data:
            exact = tensor.datatype == "BYTES" or "INT" in tensor.datatype
            values = np.array(tensor.data, None if exact else np.float32)
        else:
            values = _from_bytes(tensor, binary[start : start + size])
            start += size
        # Servers disagree on whether a text's shape counts its bytes.
        loose = tensor.datatype == "BYTES" and values.size != math.prod(tensor.shape)
        found[tensor.name] = values if loose else values.reshape(tensor.shape)
    return found


def _from_bytes(tensor: Tensor, raw: bytes) -> np.ndarray:
    if tensor.datatype == "BF16":  # the upper half of a float32
        return (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32)
    if tensor.datatype != "BYTES":
        return np.frombuffer(raw, np.dtype(tensor.numpy_name).newbyteorder("<"))
    texts, start = [], 0
    while start < len(raw):  # each follows its length
        end = start + 4 + int.from_bytes(raw[start : start + 4], "little")
        texts.append(raw[start + 4 : end].decode(errors="backslashreplace"))
        start = end
    return np.array(texts, str)
