"""Work done on threads, a bounded way ahead of its consumer."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

MOST_STREAMS = 16  # beyond this, threads wait on the interpreter's lock


def cores() -> int:
    """The cores that this process may use, which in a container can be fewer than the machine's."""
    return os.process_cpu_count() or 1


def prefetch[Item, Product](
    work: Callable[[Item], Product], items: Iterable[Item], ahead: int = 16, threads: int | None = None
) -> Generator[Product]:
    """`map`, in order, with at most `ahead` products waiting in memory."""
    pool = ThreadPoolExecutor(threads or min(cores(), MOST_STREAMS))
    try:
        yield from pool.map(work, items, buffersize=ahead)
    finally:
        pool.shutdown(cancel_futures=True)


def on_streams[Item, Product](
    work: Callable[[Item], Product], items: Iterable[Item], streams: int
) -> Iterator[Product]:
    """A network's work, so many items at once. One stream stays on this thread, which has chosen its GPU."""
    return prefetch(work, items, streams, streams) if streams > 1 else map(work, items)
