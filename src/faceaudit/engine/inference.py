"""Pictures in, one row of outputs per picture out, as fast as the hardware allows."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol

import numpy as np

from faceaudit.data.pictures import Picture
from faceaudit.engine.batches import Batches, out_of_memory
from faceaudit.engine.inputs import InputReader, tell_of_faceless
from faceaudit.engine.rechecking import rechecked
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, first_line
from faceaudit.execution.progress import progress
from faceaudit.execution.threads import on_streams, prefetch
from faceaudit.models.model import Model, Preprocessing

# Pixels per batch in float32; twice as many fit in 16 bits.
# On a CPU, a batch's activations should stay in the cache.
_CPU_PIXELS, _GPU_PIXELS = 2 * 224 * 224, 32 * 224 * 224
# With small pictures, the time goes between the layers rather than into them.
_SMALL_PIXELS, _SMALL_BATCH = 128 * 128, 16
_SERVED_BATCH = 4  # pictures as JSON are large, and servers limit a request's size
_MOST_AT_ONCE = 256
_SAMPLE = 4
# Rounding error may be this share of how much outputs differ between pictures, which is what attacks read.
_TOLERANCE = 0.1


class ModelFailure(InputError):
    """The network raised an error, or gave outputs that are no use, for this preprocessing."""


class Backend(Protocol):
    device: str
    precision: str
    reduced: bool  # it offers a 16-bit path
    streams: int  # batches that it can run at once
    model: Model  # in the form that it runs

    def running(self) -> AbstractContextManager[None]: ...

    def forward(self, pixels: np.ndarray, preprocessing: Preprocessing, reduced: bool) -> np.ndarray:
        """uint8 RGB of shape (N, H, W, 3) to float32 outputs."""

    def returned(self, pixels: np.ndarray, preprocessing: Preprocessing) -> Any:
        """All that the network returns for them, in full precision."""


class Engine:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self.model, self.reader = model, InputReader(runtime.detector)
        self.runtime = runtime
        self.backend = _backend(model, runtime)
        self._stated = self.backend.model.fixed_batch or runtime.batch_size
        self._fitting = Batches(self._stated or _MOST_AT_ONCE)
        self._has_run = False
        self._agrees: dict[Preprocessing, bool] = {}

    @property
    def precision(self) -> str:
        """The lowest precision that has been used."""
        return self.backend.precision if any(self._agrees.values()) or not self.backend.reduced else "float32"

    def run(
        self,
        pictures: Sequence[Picture],
        label: str = "",
        preprocessing: Preprocessing | None = None,
        read: Callable[[Any], np.ndarray] | None = None,
    ) -> np.ndarray:
        """Finite float32 outputs, shape (pictures, outputs). `read` is from `reader`, for this preprocessing."""
        preprocessing = preprocessing or self.model.preprocessing
        run = partial(self._run, preprocessing=preprocessing, read=read or self.reader.reading(preprocessing))
        outputs = run(pictures, label)
        # Runs with no label only try a preprocessing out.
        if label and len(pictures) and (afresh := getattr(self.backend, "asking_afresh", None)):
            with afresh():
                outputs = rechecked(
                    outputs, lambda chosen: run([pictures[i] for i in chosen], "Checking again")
                )
        if label and preprocessing.align != "none":
            tell_of_faceless(self.reader, pictures)
        return outputs

    def returned(self, pixels: np.ndarray, preprocessing: Preprocessing) -> Any:
        """All that the network returns for one picture, which fills any fixed batch."""
        return self.backend.returned(np.stack([pixels] * (self.model.fixed_batch or 1)), preprocessing)

    def of_output(self, name: str) -> Engine:
        """The same network, read at another of its outputs."""
        engine = Engine(replace(self.model, output=name), self.runtime)
        engine.reader = self.reader
        return engine

    def _run(
        self,
        pictures: Sequence[Picture],
        label: str,
        preprocessing: Preprocessing,
        read: Callable[[Any], np.ndarray],
    ) -> np.ndarray:
        sample = {}
        if self.backend.reduced and preprocessing not in self._agrees and len(pictures) > 4 * _SAMPLE:
            sample = {i: read(pictures[i]) for i in np.linspace(0, len(pictures) - 1, _SAMPLE, dtype=int)}
            self._agrees[preprocessing] = self._check(np.stack(list(sample.values())), preprocessing)
        reduced = self._agrees.get(preprocessing, False)
        forward = partial(self._forward, preprocessing=preprocessing, reduced=reduced)
        budget = (_CPU_PIXELS if self.backend.device == "cpu" else _GPU_PIXELS) * (2 if reduced else 1)
        area = math.prod(preprocessing.size)
        streams = self.backend.streams
        least = _SMALL_BATCH if area <= _SMALL_PIXELS else 1
        if self.model.is_remote:
            budget, least = 0, _SERVED_BATCH
        size = self._stated or min(
            max(budget // area, least), self._fitting.size, -(-len(pictures) // streams)
        )
        outputs, done = np.empty((0, 0), np.float32), 0
        inputs = prefetch(
            lambda i: sample[i] if i in sample else read(pictures[i]),
            range(len(pictures)),
            2 * size * streams + 8,
        )
        with self.backend.running(), progress(label, len(pictures)) as advance, closing(inputs):
            batches = _batches(inputs, size)
            # A network lays out its weights on its first batch. On another thread, that would take fresh memory.
            first = map(forward, islice(batches, 0 if self._has_run or self.model.is_graph else 1))
            for rows in chain(first, on_streams(forward, batches, streams)):
                self._has_run = True
                if not done:
                    outputs = np.empty((len(pictures), rows.shape[1]), np.float32)
                if rows.shape[1] != outputs.shape[1]:
                    raise InputError(
                        f"{self.model.input.name} gives rows of changing length. Check its outputs."
                    )
                outputs[done : done + len(rows)] = rows
                done += len(rows)
                advance(len(rows))
        return outputs

    def finish(self) -> None:
        """The work is complete, so nothing need be kept for resuming it."""
        getattr(self.backend, "finish", lambda: None)()

    def _check(self, pixels: np.ndarray, preprocessing: Preprocessing) -> bool:
        exact = self._forward(pixels, preprocessing, reduced=False)
        try:
            error = self.backend.forward(pixels, preprocessing, True).reshape(exact.shape) - exact
        except Exception:  # a layer with no 16-bit form
            return False
        return bool(np.sqrt(np.mean(error**2)) < _TOLERANCE * np.sqrt(exact.var(axis=0).mean()))

    def _forward(self, pixels: np.ndarray, preprocessing: Preprocessing, reduced: bool) -> np.ndarray:
        run = partial(self._pass, preprocessing, reduced)
        try:
            return np.stack(self._fitting.map(run, pixels))
        except ModelFailure:
            if len(pixels) == 1 or self.backend.model.fixed_batch:
                raise
        # Some graphs declare a free batch, but were traced with one picture and run no more.
        outputs = np.stack(Batches(1).map(run, pixels))
        self._fitting.size = 1
        return outputs

    def _pass(self, preprocessing: Preprocessing, reduced: bool, pixels: np.ndarray) -> np.ndarray:
        count = len(pixels)
        name = self.model.input.name
        fixed = self.backend.model.fixed_batch
        padded = np.resize(pixels, (fixed, *pixels.shape[1:])) if fixed else pixels
        try:
            outputs = self.backend.forward(padded, preprocessing, reduced)
        except Exception as error:
            if isinstance(error, InputError) or out_of_memory(error):
                raise
            raise ModelFailure(
                f"{name} failed on input of {preprocessing} ({first_line(error)}). Check --size and --device."
            ) from error
        if outputs.ndim < 2 or len(outputs) != len(padded) or sum(side > 1 for side in outputs.shape[1:]) > 1:
            raise ModelFailure(
                f"{name} gave outputs of shape {outputs.shape} for {len(padded)} pictures. It must give one row "
                "of class scores, or one embedding, per picture."
            )
        if not np.isfinite(outputs[:count]).all():
            if reduced:
                return self._forward(pixels, preprocessing, reduced=False)
            raise ModelFailure(
                f"{name} gave NaN or infinite outputs for input of {preprocessing}. Check its weights, "
                "--mean and --std."
            )
        return outputs[:count].reshape(count, -1)


def _backend(model: Model, runtime: Runtime) -> Backend:
    if model.is_onnx:
        from faceaudit.engine.onnx_backend import OnnxBackend, lacks_cuda

        # Not for `auto`: importing torch to look for a GPU takes longer than many a whole audit.
        if runtime.device.startswith("cuda") and lacks_cuda():
            from faceaudit.engine.onnx_torch_backend import OnnxTorchBackend

            return OnnxTorchBackend.of(model, runtime) or OnnxBackend(model, runtime)
        return OnnxBackend(model, runtime)
    if model.is_remote:
        from faceaudit.engine.served_backend import ServedBackend

        return ServedBackend(model)
    from faceaudit.engine.torch_outputs import TorchOutputs

    return TorchOutputs(model, runtime)


def _batches(pictures: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    remaining = iter(pictures)
    while batch := list(islice(remaining, size)):
        yield np.stack(batch)
