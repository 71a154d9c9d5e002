"""A small server of the Open Inference Protocol on loopback, with any fault that a test gives it."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime
from pydantic_core import from_json, to_json


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        server = self.server
        server.headers.append(dict(self.headers))
        described = {
            "name": "m",
            "inputs": server.inputs,
            "outputs": server.outputs,
            "extensions": server.extensions,
        }
        self.reply(*server.on_metadata(self) or (200, described))

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        length = int(self.headers.get("Inference-Header-Content-Length", len(body)))
        self.request_json = request = from_json(body[:length])
        tensor = request["inputs"][0]
        server.headers.append(dict(self.headers))
        time.sleep(server.delay)
        if fault := server.fault(self, tensor):
            return self.reply(*fault)
        if "data" in tensor:
            pictures = np.array(tensor["data"], np.float32)
        else:
            assert tensor["parameters"] == {"binary_data_size": len(body) - length}
            pictures = np.frombuffer(body[length:], {"FP16": "<f2", "FP32": "<f4"}[tensor["datatype"]])
        pictures = pictures.astype(np.float32).reshape(tensor["shape"])
        server.answered.extend(hash(picture.tobytes()) for picture in pictures)
        rows = server.change(np.concatenate([server.run(picture[None]) for picture in pictures]))
        output = {"name": "output", "datatype": tensor["datatype"], "shape": rows.shape}
        if not request.get("parameters", {}).get("binary_data_output"):
            asked = [output | {"name": x["name"]} for x in request.get("outputs", [output])]
            return self.reply(200, {"outputs": [x | {"data": rows.ravel().tolist()} for x in asked]})
        raw = rows.astype("<f2" if tensor["datatype"] == "FP16" else "<f4").tobytes()
        text = to_json({"outputs": [output | {"parameters": {"binary_data_size": len(raw)}}]})
        return self.reply(200, text + raw, [("Inference-Header-Content-Length", len(text))])

    def do_CONNECT(self):
        """As a proxy that will not open a tunnel."""
        self.server.headers.append(dict(self.headers) | {"tunnel": self.path})
        self.reply(403)

    def reply(self, status, body=None, headers=()):
        if not status:  # hang up
            self.close_connection = True
            return
        payload = body if isinstance(body, bytes) else to_json(body)
        self.send_response(status)
        for header in (("Content-Length", len(payload)), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        pass  # a client that has given up


@contextmanager
def serving(model=None, delay=0.0):
    """`fault(handler, tensor)` and `on_metadata(handler)` may return a reply, and `change` alters the outputs.

    With no model, it answers a picture of 4×4 with its own pixels.
    """
    server = _Server(("127.0.0.1", 0), _Handler)
    name, shape, server.run = "x", [3, 4, 4], lambda pictures: pictures.reshape(len(pictures), -1)
    if model:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model, options)
        name, shape = session.get_inputs()[0].name, session.get_inputs()[0].shape[1:]
        server.run = lambda pictures: session.run(None, {name: pictures})[0]
    server.inputs = [{"name": name, "datatype": "FP32", "shape": [-1, *shape]}]
    server.outputs, server.extensions = [], []
    server.fault = server.on_metadata = lambda *_: None
    server.change, server.delay, server.answered, server.headers = lambda rows: rows, delay, [], []
    server.address = f"http://127.0.0.1:{server.server_port}/v2/models/m"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
