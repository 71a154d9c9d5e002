"""Work split over the processes that `torchrun` or `accelerate launch` starts.

Outside `launched`, there is one process as far as faceaudit knows. A training script that audits its model
on rank 0 alone therefore never waits for the other ranks.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import Any

from faceaudit.errors import InputError

_state: Any = None


def was_launched() -> bool:
    return "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1


@contextmanager
def launched(device: str = "auto") -> Iterator[None]:
    """Split the work done in this block, if a launcher started several processes. All must enter it."""
    global _state
    if was_launched():
        if ":" in device:
            raise InputError(
                f"Every process would use {device}. Give --device cuda, and each takes its own GPU."
            )
        import torch
        from accelerate import PartialState

        # Without `cpu`, accelerate takes every process on a machine with no GPU for the only one.
        cpu = device == "cpu" or not torch.cuda.is_available()
        # Shares of a long job end hours apart, and torch waits only minutes. The launcher notices a death.
        _state = PartialState(cpu=cpu, timeout=timedelta(days=2))
    try:
        yield
    except InputError:
        # The first process has most likely met the same error. Once it has told it, the launcher stops the rest.
        time.sleep(0 if is_main() else 5)
        raise
    finally:
        if _state:
            _state.destroy_process_group()  # or its threads can abort the interpreter as it exits
        _state = None


def rank() -> int:
    return _state.process_index if _state else 0


def local_rank() -> int:
    """This process's number on its own machine, which is also its GPU's."""
    return _state.local_process_index if _state else 0


def processes() -> int:
    return _state.num_processes if _state else 1


def is_main() -> bool:
    return rank() == 0


def on_main(manager: AbstractContextManager[None]) -> AbstractContextManager[None]:
    """For what only the process that writes should enter, such as the lock on an output."""
    return manager if is_main() else nullcontext()


def my_share[Item](items: Sequence[Item]) -> Sequence[Item]:
    """This process's stretch of the items. The stretches, in order of rank, make up the whole."""
    return items[len(items) * rank() // processes() : len(items) * (rank() + 1) // processes()]


def gather[Item](items: Sequence[Item]) -> list[Item]:
    """Every process's items, in order of rank, on every process. It waits for all of them."""
    if not _state:
        return list(items)
    from accelerate.utils import gather_object

    return gather_object(list(items))
