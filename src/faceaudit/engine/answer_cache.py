"""A served model's answers, kept until its audit is finished, so that a stopped run need not ask again."""

import hashlib
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from faceaudit.execution.distributed import rank

_KEPT_SECONDS = 24 * 3600


class AnswerCache:
    """Rows by the hash of their input, in a file that only its owner may read. Any thread may use it."""

    def __init__(self, identity: str) -> None:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "faceaudit"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for old in folder.glob("answers-*"):
            with suppress(OSError):  # another run may be clearing it too
                if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                    old.unlink()
        self._path = folder / f"answers-{hashlib.sha256(identity.encode()).hexdigest()[:16]}-{rank()}.sqlite"
        self._path.touch(0o600)
        self._lock = threading.Lock()
        self._database = sqlite3.connect(self._path, check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS answers (input BLOB PRIMARY KEY, row BLOB)"
        )

    def get(self, key: bytes) -> np.ndarray | None:
        with self._lock:
            found = self._database.execute("SELECT row FROM answers WHERE input = ?", [key]).fetchone()
        return np.frombuffer(found[0], np.float32) if found else None

    def put(self, rows: Mapping[bytes, np.ndarray]) -> None:
        with self._lock, self._database:
            stored = [(key, row.astype(np.float32).tobytes()) for key, row in rows.items()]
            self._database.executemany("REPLACE INTO answers VALUES (?, ?)", stored)

    def everything(self) -> dict[bytes, np.ndarray]:
        with self._lock:
            found = self._database.execute("SELECT input, row FROM answers").fetchall()
        return {key: np.frombuffer(row, np.float32) for key, row in found}

    def forget(self, keys: Iterable[bytes]) -> None:
        with self._lock, self._database:
            self._database.executemany("DELETE FROM answers WHERE input = ?", [[key] for key in keys])

    def clear(self) -> None:
        with self._lock, self._database:
            self._database.execute("DELETE FROM answers")

    def delete(self) -> None:
        self._database.close()
        self._path.unlink(missing_ok=True)
