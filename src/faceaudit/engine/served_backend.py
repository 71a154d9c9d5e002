"""Querying a served model, many batches at once."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress

import numpy as np

from faceaudit.engine.answer_cache import AnswerCache
from faceaudit.engine.outputs import main_output
from faceaudit.engine.repeats import repeated
from faceaudit.execution.progress import note
from faceaudit.models.model import Model, Preprocessing
from faceaudit.models.served_http import REQUESTS_AT_ONCE, Refusal

_PROBE = b"probe"


class ServedBackend:
    device = "the server"
    precision = "its own precision"
    reduced = False
    streams = REQUESTS_AT_ONCE

    def __init__(self, model: Model) -> None:
        self.model, self._endpoint = model, model.network
        self._cache = AnswerCache(
            f"{model.input.name} {model.headless} {model.output} {self._endpoint.metadata}"
        )
        self._probing, self._probed = threading.Lock(), False
        self._afresh = False
        self._answered: dict[bytes, np.ndarray] = {}  # in this run

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._forget_repeats(self._answered)
            self._answered = {}

    @contextmanager
    def asking_afresh(self) -> Iterator[None]:
        """Kept answers are replaced, not used."""
        self._afresh = True
        try:
            yield
        finally:
            self._afresh = False

    def forward(self, pixels: np.ndarray, preprocessing: Preprocessing, reduced: bool) -> np.ndarray:
        inputs = self._endpoint.input.tensor(pixels, preprocessing)
        self._forget_if_changed(inputs)
        keys = [hashlib.sha256(str(one.shape).encode() + one.tobytes()).digest() for one in inputs]
        kept = [None if self._afresh else self._cache.get(key) for key in keys]
        missing = [index for index, row in enumerate(kept) if row is None]
        if missing and self.model.fixed_batch:
            missing = list(range(len(keys)))
        if missing:
            fresh = self._ask(inputs[missing])
            answers = {keys[index]: row for index, row in zip(missing, fresh, strict=True)}
            self._cache.put(answers)
            self._answered.update(answers)
            for index, row in zip(missing, fresh, strict=True):
                kept[index] = row
        return np.stack([row for row in kept if row is not None])

    def returned(self, pixels: np.ndarray, preprocessing: Preprocessing) -> dict[str, np.ndarray]:
        return self._endpoint.infer(self._endpoint.input.tensor(pixels, preprocessing))

    def finish(self) -> None:
        self._cache.delete()

    def _forget_repeats(self, answers: dict[bytes, np.ndarray]) -> None:
        """An answer that several pictures got may be a fallback. Asking again costs less than trusting it."""
        for width in {len(row) for row in answers.values()}:
            keys = [key for key, row in answers.items() if len(row) == width and key != _PROBE]
            if len(keys) > 1:
                self._cache.forget(compress(keys, repeated(np.stack([answers[key] for key in keys]))))

    def _ask(self, inputs: np.ndarray) -> np.ndarray:
        rows = np.asarray(main_output(self._endpoint.infer(inputs), self.model), np.float32)
        if rows.ndim < 2 or len(rows) != len(inputs) or sum(side > 1 for side in rows.shape[1:]) > 1:
            raise Refusal(
                f"it gave outputs of shape {rows.shape} for {len(inputs)} pictures, not a row for each"
            )
        return rows.reshape(len(rows), -1)

    def _forget_if_changed(self, inputs: np.ndarray) -> None:
        """Another model may have been deployed since the run stopped. Its answer to a pattern of noise tells."""
        with self._probing:
            if self._probed:
                return
            noise = np.random.default_rng(0).integers(0, 2, inputs[: self.model.fixed_batch or 1].shape)
            now = self._ask(noise.astype(inputs.dtype))[0]
            before = self._cache.get(_PROBE)
            same = (
                before is not None
                and before.shape == now.shape
                and np.abs(now - before).max() < 1e-3 * np.ptp(now)
            )
            if same:
                self._forget_repeats(self._cache.everything())  # a run that was killed could not
                note("Going on from the answers that a stopped run kept.")
            else:
                self._cache.clear()
                self._cache.put({_PROBE: now})
            self._probed = True
