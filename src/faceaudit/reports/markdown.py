"""The report for a pull request or a job summary."""

import re
from collections.abc import Sequence

from faceaudit.reports.document import Block, Bullets, Status
from faceaudit.reports.outline import outline
from faceaudit.reports.text import one_line
from faceaudit.results.result import Result

# An underscore inside a word is no markup, and `hair_color` should stay readable as source too.
_MARKUP = re.compile(
    r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?!\d)|:(?=//|\w+:)|(?<=www)\."
)
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"}  # a bare @ would notify someone


def render(results: Sequence[Result]) -> str:
    parts = []
    for section in outline(results):
        parts += [f"## {section.headline}: {_text(section.name)}"]
        parts += map(_text, (section.sentence, section.not_tested))
        parts += map(_block, (*section.decision, *section.advice, *section.summary))
        for title, blocks in (("Details", section.detail), ("Scope and record", section.background)):
            if blocks:
                parts += [f"<details><summary>{title}</summary>", *map(_block, blocks), "</details>"]
    return "\n\n".join(parts) + "\n"


def _text(text: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).translate(str.maketrans(_ENTITIES))


def _block(block: Block) -> str:
    lines = [f"**{_text(block.title)}**", ""] if block.title else []
    if isinstance(block, Bullets):
        return "\n".join([*lines, *(f"- {_text(item)}" for item in block.items)])
    rule = ["--:" if block.is_numeric(index) else "---" for index in range(len(block.header))]
    rows = [
        [f"**{_text(c)}**" if isinstance(c, Status) and c.text else _text(c) for c in row]
        for row in (block.header, *block.rows)
    ]
    lines += [f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:])]
    return "\n".join([*lines, "", _text(block.caption)] if block.caption else lines)
