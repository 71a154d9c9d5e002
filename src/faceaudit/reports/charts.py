"""The HTML report's charts, as inline SVG."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from faceaudit.reports.text import one_line
from faceaudit.results.findings import Point, RepairSummary
from faceaudit.results.gate import Gate
from faceaudit.results.kinds import audit_kind
from faceaudit.results.result import Result
from faceaudit.results.verdict import Ruling, assess, worst_case

COLOURS = {"pass": "#1a7f37", "fail": "#c62828", "inconclusive": "#9a6700", None: "#35608f"}
_STYLE: dict[Any, object] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a name with dollar signs stays text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str
    wide: bool


class Charts(list[Chart]):
    @contextmanager
    def drawing(self, title: str, height: float = 2.8, wide: bool = False) -> Iterator[Axes]:
        with matplotlib.rc_context(_STYLE):
            figure = Figure((8.4 if wide else 4.1, height))
            yield figure.add_subplot()
            TightLayoutEngine(pad=0.3).execute(figure)  # given to the figure, it would have it drawn twice
            buffer = io.StringIO()
            no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(buffer, format="svg", metadata=no_metadata)
        svg = buffer.getvalue()
        self.append(Chart(title, svg[svg.index("<svg") :], wide))


def draw_charts(result: Result) -> list[Chart]:
    charts = Charts()
    assessment = assess(result)
    shown = [ruling for ruling in assessment.shown if ruling.worst.leakage]
    if not shown:
        return charts
    title = "Leakage and its 95% interval, against the limit"
    with charts.drawing(title, 0.8 + 0.3 * len(shown), wide=True) as axes:
        _leakages(axes, shown, result.gate)
    if result.repair and result.repair.setting:
        with charts.drawing("Settings tried: the lower right is best", 3.2, wide=True) as axes:
            _trade_off(axes, result.repair, result.gate.max_leakage)
    if own := audit_kind(result.kind).outline.charts:
        resolve_name(own)(charts, result, assessment)
    return charts


def short_label(text: str) -> str:
    line = one_line(text).lstrip("_")  # matplotlib leaves a label that starts with _ out of the legend
    return line if len(line) <= 32 else f"{line[:31]}…"


def _leakages(axes: Axes, rulings: list[Ruling], gate: Gate) -> None:
    limits = [gate.limit_for(ruling.subject, ruling.view) for ruling in rulings]
    for row, (ruling, limit) in enumerate(zip(rulings, limits, strict=True)):
        if worst := worst_case(ruling.findings):
            axes.plot([worst.low, worst.high], [row, row], color=COLOURS[ruling.verdict], linewidth=3)
            axes.plot(worst.value, row, "o", color=COLOURS[ruling.verdict], markersize=7)
        if limit is not None:
            axes.plot([limit] * 2, [row - 0.5, row + 0.5], color="black", linestyle="--", linewidth=1)
    axes.set_yticks(range(len(rulings)), [short_label(f"{r.subject}, {r.view}") for r in rulings])
    axes.set(ylim=(len(rulings) - 0.5, -0.5), xlim=(min(-0.02, axes.get_xlim()[0]), 1.02))
    dashes = "; the dashed line is the limit" if any(limit is not None for limit in limits) else ""
    axes.set_xlabel(f"0 is guessing, 1 is full disclosure{dashes}")
    axes.grid(axis="x", alpha=0.25)


def _trade_off(axes: Axes, repair: RepairSummary, limit: float | None) -> None:
    named = [one.rank1 for one in repair.tried]
    lowest = [one.lowest_limit or 0 for one in repair.tried]
    axes.plot(named, lowest, "_", color="grey", label="lowest limit that it should pass")
    axes.vlines(named, [one.leakage for one in repair.tried], lowest, color="grey", linewidth=0.5)
    labels: dict[tuple[float, float], list[str]] = {}
    for number, one in enumerate(repair.tried, 1):
        chosen = number == repair.setting
        axes.plot(
            one.rank1,
            one.leakage,
            "*" if chosen else "o",
            color=COLOURS[None],
            markersize=13 if chosen else 5,
        )
        labels.setdefault((one.rank1, round(one.leakage, 2)), []).append(str(number))
    for point, numbers in labels.items():
        axes.annotate(", ".join(numbers), point, (-6, -10), textcoords="offset points", ha="right")
    if limit is not None:
        axes.axhline(limit, color="black", linestyle="--", linewidth=1, label="limit on leakage")
    least = repair.recognition_before[0].rank1 - repair.max_loss
    axes.axvline(least, color="black", linestyle=":", linewidth=1, label="limit on recognition lost")
    axes.set(xlabel="Named first; the star was chosen", ylabel="Leakage", ylim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(fontsize=8)
    axes.grid(alpha=0.25)


def plot_curves(axes: Axes, curves: dict[str, list[Point]], across: str, up: str) -> None:
    alike: dict[tuple[Point, ...], list[str]] = {}  # one curve would hide its twin
    for name, points in curves.items():
        alike.setdefault(tuple(points), []).append(name)
    for line, names in alike.items():
        label = short_label(" = ".join(names))
        axes.plot([p.x for p in line], [p.accuracy for p in line], marker=".", label=label)
    axes.set(xscale="log", xlabel=across, ylabel=up, ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
