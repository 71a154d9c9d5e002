"""The report for a terminal, or for a CI log."""

import io
from collections.abc import Sequence
from dataclasses import replace

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from faceaudit.reports.document import Block, Bullets, Section, Status
from faceaudit.reports.outline import outline
from faceaudit.reports.text import one_line
from faceaudit.results.result import Result

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", None: "cyan"}
_COLUMNS, _LINES = 80, 50


def render(results: Sequence[Result]) -> str:
    """For a file, which has room for all the detail."""
    buffer = io.StringIO()
    console = Console(file=buffer, width=_COLUMNS, color_system=None)
    for section in outline(results):
        blocks = (*section.decision, *section.summary, *section.detail, *section.advice)
        console.print(_opening(section), *map(_drawn, blocks))
    return buffer.getvalue()


def show(
    console: Console,
    results: Sequence[Result],
    parts: Sequence[str] = ("summary", "detail", "advice"),
    more: str = "",
) -> None:
    """One screen: the decision, the advice, and what fits of the other `parts`. `more` says where the rest is."""
    section = outline(results)[0]
    options = console.options.update(width=_COLUMNS)

    def height(drawn: RenderableType) -> int:
        return len(console.render_lines(drawn, options))

    way_to_more = Text(one_line(f"For the detail, {more or 'add --out FILE.html'}."))
    room = _LINES - height(_opening(section)) - height(way_to_more)
    advice = section.advice if "advice" in parts else []
    needed = [*section.decision, *advice]
    kept = [min(_length(block), _LINES) for block in needed]
    heights = [height(_drawn(block, count)) for block, count in zip(needed, kept, strict=True)]
    while sum(heights) > room and (long := [i for i, count in enumerate(kept) if count > 1]):
        tallest = max(long, key=heights.__getitem__)
        kept[tallest] -= 1
        heights[tallest] = height(_drawn(needed[tallest], kept[tallest]))
    room -= sum(heights)
    shown = list(map(_drawn, needed, kept, strict=True))
    whole = len(results) == 1 and kept == list(map(_length, needed))
    for block in (block for part in parts if part != "advice" for block in getattr(section, part)):
        if (lines := height(drawn := _drawn(block))) <= room:
            shown.insert(len(shown) - len(advice), drawn)
            room -= lines
        else:
            whole = False
    closing = [way_to_more] if more or not whole else []
    console.print(_opening(section), *shown, Group(*closing), width=_COLUMNS)


def show_block(console: Console, block: Block) -> None:
    console.print(_drawn(block), width=_COLUMNS)


def _opening(section: Section) -> Group:
    badge = (f" {section.headline} ", f"black on {_COLOURS[section.tone]}")
    title = Text.assemble(badge, " ", (one_line(section.name), "bold"))
    return Group(title, Text(one_line(section.sentence)), Text(one_line(section.not_tested)), Text())


def _length(block: Block) -> int:
    return len(block.items if isinstance(block, Bullets) else block.rows)


def _shortened(block: Block, kept: int) -> Block:
    """A list keeps its first items, and a table the rows with the worst verdicts."""
    rest = f"And {_length(block) - kept} more."
    if isinstance(block, Bullets):
        return replace(block, items=[*block.items[:kept], rest])

    def mildness(index: int) -> tuple[bool, bool]:
        tones = {cell.tone for cell in block.rows[index] if isinstance(cell, Status)}
        return "fail" not in tones, "inconclusive" not in tones

    worst = sorted(sorted(range(len(block.rows)), key=mildness)[:kept])
    return replace(block, rows=[block.rows[index] for index in worst], caption=f"{rest} {block.caption}")


def _drawn(block: Block, kept: int | None = None) -> Group:
    block = _shortened(block, kept) if kept and kept < _length(block) else block
    title = [Text(one_line(block.title), "bold")] if block.title else []
    if isinstance(block, Bullets):
        grid = Grid.grid(padding=(0, 1))
        grid.add_column()
        grid.add_column(overflow="fold")
        for item in block.items:
            grid.add_row("•", Text(one_line(item)))
        return Group(*title, grid, Text())
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(block.header):
        grid.add_column(
            Text(one_line(name)), overflow="fold", justify="right" if block.is_numeric(index) else "left"
        )
    for row in block.rows:
        grid.add_row(*(Text(one_line(c), _COLOURS[c.tone] if isinstance(c, Status) else "") for c in row))
    return Group(*title, grid, *([Text(one_line(block.caption), "dim")] if block.caption else []), Text())
