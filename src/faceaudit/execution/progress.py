"""Progress and notes. The library stays silent unless a caller asks to see them."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from faceaudit.execution.threads import prefetch

if TYPE_CHECKING:
    from rich.console import Console

_console: ContextVar[Console | None] = ContextVar("console", default=None)


@contextmanager
def shown_on(console: Console | None) -> Iterator[None]:
    with _console.set(console):
        yield


def note(text: str) -> None:
    """Tell the user something while the work goes on. It must not name a person."""
    logging.getLogger("faceaudit").info(text)
    if console := _console.get():
        console.print(text, markup=False, highlight=False, emoji=False, style="dim")


def on_terminal() -> bool:
    return (console := _console.get()) is not None and console.is_terminal


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[..., None]]:
    """A bar, on a terminal only. Yields `advance(steps=1, status="")`."""
    console = _console.get()
    if console is None or not console.is_terminal or not label:
        yield lambda steps=1, status="": None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    name = TextColumn("{task.description}", markup=False)
    state = TextColumn("{task.fields[status]}", markup=False)
    columns = (name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), state)
    with Progress(*columns, console=console, transient=True, speed_estimate_period=300) as bars:
        task = bars.add_task(label, total=total, status="")
        yield lambda steps=1, status="": bars.update(task, advance=steps, status=status)


def tracked[Item, Product](
    label: str, work: Callable[[Item], Product], items: Collection[Item]
) -> Iterator[Product]:
    """`prefetch`, under a bar."""
    with progress(label, len(items)) as advance:
        for product in prefetch(work, items):
            yield product
            advance()
