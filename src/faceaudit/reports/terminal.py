"""The report for a terminal, or for a CI log."""

import io
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from faceaudit.reports.document import Block, Bullets, Status
from faceaudit.reports.outline import outline
from faceaudit.reports.text import one_line
from faceaudit.results.result import Result

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", None: "cyan"}
_WIDEST = 100


def render(results: Sequence[Result]) -> str:
    buffer = io.StringIO()
    show(Console(file=buffer, width=80, color_system=None), results)
    return buffer.getvalue()


def show(
    console: Console, results: Sequence[Result], parts: Sequence[str] = ("summary", "detail", "advice")
) -> None:
    for section in outline(results):
        badge = (f" {section.headline} ", f"black on {_COLOURS[section.tone]}")
        console.print(Text.assemble(badge, " ", (one_line(section.name), "bold")))
        console.print(Text(one_line(section.sentence)), width=_WIDEST)
        console.print(Text(one_line(section.not_tested)), width=_WIDEST, end="\n\n")
        for block in (block for part in parts for block in getattr(section, part)):
            show_block(console, block)


def show_block(console: Console, block: Block) -> None:
    if block.title:
        console.print(Text(one_line(block.title), "bold"))
    if isinstance(block, Bullets):
        grid = Grid.grid(padding=(0, 1))
        grid.add_column()
        grid.add_column(overflow="fold")
        for item in block.items:
            grid.add_row("•", Text(one_line(item)))
        console.print(grid, width=_WIDEST)
    else:
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, name in enumerate(block.header):
            grid.add_column(
                Text(one_line(name)), overflow="fold", justify="right" if block.is_numeric(index) else "left"
            )
        for row in block.rows:
            grid.add_row(*(Text(one_line(c), _COLOURS[c.tone] if isinstance(c, Status) else "") for c in row))
        console.print(grid)
        if block.caption:
            console.print(Text(one_line(block.caption), "dim"), width=_WIDEST)
    console.print()
