"""The HTML report's charts, as inline SVG."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import PercentFormatter

from faceaudit.reports.document import status_of
from faceaudit.reports.text import one_line
from faceaudit.reports.wording import subject_name, view_name, with_view
from faceaudit.results.findings import Point, RepairSummary
from faceaudit.results.kinds import audit_kind
from faceaudit.results.result import Result
from faceaudit.results.verdict import Ruling, assess, worst_case

COLOURS = {"pass": "#1a7f37", "fail": "#c62828", "inconclusive": "#9a6700", None: "#35608f"}
# The page sets these colours, so that they follow its dark mode.
_THEMED = {colour: f"var(--{name or 'plain'})" for name, colour in COLOURS.items()} | {
    "#000000": "currentColor"
}
_SIGNS = {"-": "—", "--": "- -", ":": "···"} | dict(zip("osD^vP_", "●■◆▲▼✚–", strict=True))
_WIDTH = 3.7  # inches. A phone shows that at its natural size.
_STYLE: dict[Any, object] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a name with dollar signs stays text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str
    legend: list[tuple[str, str, str]]  # each label, sign and colour, for the page, which can wrap them


class Charts(list[Chart]):
    @contextmanager
    def drawing(self, title: str, height: float = 2.6) -> Iterator[Axes]:
        """Lines that have a label make up the legend."""
        with matplotlib.rc_context(_STYLE):
            figure = Figure((_WIDTH, height))
            yield (axes := figure.add_subplot())
            TightLayoutEngine(pad=0.6).execute(figure)  # given to the figure, it would have it drawn twice
            buffer = io.StringIO()
            no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(buffer, format="svg", metadata=no_metadata, transparent=True)
        legend = []
        for line in (line for line in axes.lines if not str(line.get_label()).startswith("_child")):
            sign = _SIGNS.get(str(line.get_linestyle())) or _SIGNS[str(line.get_marker())]
            legend.append((str(line.get_label()), sign, _themed(to_hex(line.get_color()))))
        svg = re.sub(r"<[^>]*>", lambda tag: _themed(tag[0]), buffer.getvalue())
        self.append(Chart(title, svg[svg.index("<svg") :], legend))


def _themed(style: str) -> str:
    return re.sub(r"#[0-9a-f]{6}\b", lambda colour: _THEMED.get(colour[0], colour[0]), style)


def draw_charts(result: Result) -> list[Chart]:
    charts = Charts()
    assessment = assess(result)
    shown = [ruling for ruling in assessment.shown if ruling.worst.leakage]
    if not shown:
        return charts
    with charts.drawing("Leakage and its 95% interval", 0.7 + 0.42 * len(shown)) as axes:
        _leakages(axes, shown, result)
    if result.repair and result.repair.setting:
        with charts.drawing("Settings tried: the lower right is best", 3.2) as axes:
            _trade_off(axes, result.repair, result.gate.max_leakage)
    if own := audit_kind(result.kind).outline.charts:
        resolve_name(own)(charts, result, assessment)
    return charts


def short_label(text: str, most: int = 32) -> str:
    line = one_line(text)
    return line if len(line) <= most else f"{line[: most // 2]}…{line[1 - most // 2 :]}"


def _leakages(axes: Axes, rulings: list[Ruling], result: Result) -> None:
    label = "the limit"
    for row, ruling in enumerate(rulings):
        name = with_view(
            short_label(subject_name(result, ruling.subject), 30), view_name(result, ruling.view)
        )
        axes.text(0, row - 0.25, name, transform=axes.get_yaxis_transform())
        if worst := worst_case(ruling.findings):
            colour = COLOURS[status_of(ruling, bool(result.exposures)).tone]
            axes.plot([worst.low, worst.high], [row, row], color=colour, linewidth=3)
            axes.plot(worst.value, row, "o", color=colour, markersize=7)
        if (limit := ruling.limit or result.gate.limit_for(ruling.subject, ruling.view)) is not None:
            axes.plot([limit] * 2, [row - 0.2, row + 0.3], "k--", linewidth=1, label=label)
            label = ""
    axes.set(yticks=[], ylim=(len(rulings) - 0.6, -0.6), xlim=(min(-0.02, axes.get_xlim()[0]), 1.03))
    axes.set_xlabel("0 is guessing, 1 is full disclosure")
    axes.spines.left.set_visible(False)
    axes.grid(axis="x", alpha=0.25)


def _trade_off(axes: Axes, repair: RepairSummary, limit: float | None) -> None:
    named = [one.rank1 for one in repair.tried]
    leakages = [one.leakage for one in repair.tried]
    lowest = [one.lowest_limit or 0 for one in repair.tried]
    axes.plot(named, lowest, "_", color="grey", label="lowest limit that it should pass")
    axes.vlines(named, leakages, lowest, color="grey", linewidth=0.5)
    chosen = repair.tried[(repair.setting or 1) - 1]
    axes.plot(named, leakages, "o", color=COLOURS[None], markersize=4, label="the settings")
    axes.plot(chosen.rank1, chosen.leakage, "*", color=COLOURS[None], markersize=14)
    if limit is not None:
        axes.axhline(limit, color="black", linestyle="--", linewidth=1, label="limit on leakage")
    least = repair.recognition_before[0].rank1 - repair.max_loss
    axes.axvline(least, color="black", linestyle=":", linewidth=1, label="limit on recognition lost")
    axes.set(xlabel="Named first; the star was chosen", ylabel="Leakage", ylim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(axis="x", nbins=4)
    axes.grid(alpha=0.25)


def plot_curves(axes: Axes, curves: dict[str, list[Point]], across: str, up: str) -> None:
    alike: dict[tuple[Point, ...], list[str]] = {}  # one curve would hide its twin
    for name, points in curves.items():
        alike.setdefault(tuple(points), []).append(name)
    for line, names in alike.items():
        axes.plot([p.x for p in line], [p.accuracy for p in line], marker=".", label=" = ".join(names))
    axes.set(xscale="log", xlabel=across, ylabel=up, ylim=(0, 1.02))
    across_all = sorted({point.x for line in alike for point in line}, reverse=True)
    ticks = across_all[:1]
    for x in across_all:  # those that are far enough apart to be read
        if ticks[-1] / x > (across_all[0] / across_all[-1]) ** 0.15:
            ticks.append(x)
    axes.set_xticks(ticks, [f"{x:,}" for x in ticks])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
