"""A report's content, apart from any format. All strings are plain text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from faceaudit.results.findings import Control
from faceaudit.results.result import Result, Verdict
from faceaudit.results.verdict import Assessment, Ruling

VERDICT_WORDS: dict[Verdict | None, str] = {
    "pass": "PASS",
    "fail": "FAIL",
    "inconclusive": "INCONCLUSIVE",
    None: "NOT GATED",
}


@dataclass(frozen=True)
class Status:
    """A cell that formats may colour as they do this verdict."""

    text: str
    tone: Verdict | None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: Sequence[Sequence[str | Status]]
    caption: str = ""
    folded: bool = False  # for specialists; a format that can, hides it until it is asked for

    def is_numeric(self, column: int) -> bool:
        """Figures line up on the right."""
        cells = (str(row[column]) for row in self.rows)
        return column > 0 and all(re.fullmatch(r"([-+–\d.%()→± ]|to)*", cell) for cell in cells)

    @property
    def narrowest(self) -> int:
        """About how many characters it needs across, if it wraps only between words."""
        columns = zip(self.header, *self.rows, strict=True)
        return sum(2 + max(len(word) for cell in cells for word in str(cell).split(" ")) for cells in columns)


@dataclass(frozen=True)
class Bullets:
    title: str
    items: list[str]


type Block = Table | Bullets


@dataclass(frozen=True)
class Section:
    """One result. `decision` is enough to act on, `summary` and `detail` support it, `background` is the record."""

    name: str
    verdict: Verdict | None
    sentence: str
    decision: list[Block]
    summary: list[Block]
    detail: list[Block] = field(default_factory=list)
    advice: list[Block] = field(default_factory=list)
    background: list[Block] = field(default_factory=list)
    waived: bool = False  # it passes only because a risk was accepted
    untested: list[str] = field(default_factory=list)

    @property
    def not_tested(self) -> str:
        """The line that follows every verdict."""
        return f"Not tested: {'; '.join(self.untested)}."

    @property
    def headline(self) -> str:
        return "PASS BY WAIVER" if self.waived else VERDICT_WORDS[self.verdict]

    @property
    def tone(self) -> Verdict | None:
        return "inconclusive" if self.waived else self.verdict


@dataclass(frozen=True)
class Outline:
    """What one kind of audit adds to its report. `sentence` is given the ruling that decides."""

    sentence: Callable[[Result, Ruling | None], str]
    summary: Callable[[Result, Assessment], list[Block]] = lambda result, assessment: []
    detail: Callable[[Result, Assessment], list[Block]] = lambda result, assessment: []
    advice: Callable[[Result, Assessment], list[str]] = lambda result, assessment: []
    notes: Callable[[Result], list[str]] = lambda result: []
    background: Callable[[Result], list[Block]] = lambda result: []
    charts: str | None = None  # `module:function` that draws them, imported only for HTML
    # Its controls on something other than the audit's power to find a leak, as they should read.
    conditions: Callable[[Result], list[Control]] = lambda result: []
    subjects: Mapping[str, str] = field(default_factory=dict)  # their plain names
    # For the glossary: words that it always explains, and those for the views and attacks that occur.
    terms: Mapping[str, str] = field(default_factory=dict)
    views: Mapping[str, str] = field(default_factory=dict)
    attacks: Mapping[str, str] = field(default_factory=dict)
    # A few short phrases for the "Not tested" line. What the other audits of a model ask is added for it.
    untested: Callable[[Result], list[str]] = lambda result: ["attacks other than those listed"]


def status_of(ruling: Ruling, exposed: bool = False) -> Status:
    """An exposure fails the gate by itself, so beside one only another failure is a verdict."""
    if exposed and ruling.counted != "fail":
        return Status("", None)
    if ruling.waiver:
        return Status(f"waived ({ruling.verdict})", "inconclusive")
    return Status(ruling.verdict or "not gated", ruling.verdict)


def scope_blocks(attacker: list[str], untested: list[str], law: list[str]) -> list[Block]:
    return [
        Bullets("Which attacker was assumed", attacker),
        Bullets("What this audit did not test", untested),
        Bullets("How this relates to data protection law", law),
    ]


def filled(*blocks: Block) -> list[Block]:
    return [block for block in blocks if (block.rows if isinstance(block, Table) else block.items)]
