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
        self.server.headers.append(dict(self.headers))
        self.reply(*self.server.on_metadata(self) or (200, {"name": "m", "inputs": self.server.inputs}))

    def do_POST(self):
        server, tensor = (
            self.server,
            from_json(self.rfile.read(int(self.headers["Content-Length"])))["inputs"][0],
        )
        server.headers.append(dict(self.headers))
        time.sleep(server.delay)
        if fault := server.fault(self, tensor):
            return self.reply(*fault)
        pictures = np.array(tensor["data"], np.float32).reshape(tensor["shape"])
        server.answered.extend(hash(picture.tobytes()) for picture in pictures)
        rows = server.change(np.concatenate([server.run(picture[None]) for picture in pictures]))
        output = {"name": "output", "datatype": "FP32", "shape": rows.shape, "data": rows.ravel().tolist()}
        return self.reply(200, {"outputs": [output]})

    def reply(self, status, body=None, headers=()):
        if not status:  # hang up
            self.close_connection = True
            return
        payload = to_json(body)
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
def serving(model, delay=0.0):
    """`fault(handler, tensor)` and `on_metadata(handler)` may return a reply, and `change` alters the outputs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    taken, server = session.get_inputs()[0], _Server(("127.0.0.1", 0), _Handler)
    server.inputs = [{"name": taken.name, "datatype": "FP32", "shape": [-1, *taken.shape[1:]]}]
    server.run = lambda pictures: session.run(None, {taken.name: pictures})[0]
    server.fault = server.on_metadata = lambda *_: None
    server.change, server.delay, server.answered, server.headers = lambda rows: rows, delay, [], []
    server.address = f"http://127.0.0.1:{server.server_port}/v2/models/m"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
