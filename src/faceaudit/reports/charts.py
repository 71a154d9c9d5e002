"""The HTML report's charts, as inline SVG."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from faceaudit.reports.text import one_line
from faceaudit.results.findings import Finding, Inference, Point, RepairSummary
from faceaudit.results.gate import Gate
from faceaudit.results.result import Result
from faceaudit.results.verdict import Ruling, assess, worst_case

_COLOURS = {"pass": "#1a7f37", "fail": "#c62828", "inconclusive": "#9a6700", None: "#35608f"}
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


class _Charts(list[Chart]):
    @contextmanager
    def drawing(self, title: str, height: float = 2.8, wide: bool = False) -> Iterator[Axes]:
        with matplotlib.rc_context(_STYLE):
            figure = Figure((8.4 if wide else 4.1, height))
            yield figure.add_subplot()
            TightLayoutEngine(pad=0.3).execute(figure)  # given to the figure, it would have it drawn twice
            buffer = io.StringIO()
            figure.savefig(
                buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        svg = buffer.getvalue()
        self.append(Chart(title, svg[svg.index("<svg") :], wide))


def draw_charts(result: Result) -> list[Chart]:
    charts = _Charts()
    assessment = assess(result)
    shown = [ruling for ruling in assessment.shown if ruling.worst.leakage]
    if not shown:
        return charts
    with charts.drawing(
        "Leakage and its 95% interval, against the limit", 0.8 + 0.3 * len(shown), wide=True
    ) as axes:
        _leakages(axes, shown, result.gate)
    if result.repair:
        _repair(charts, result.repair)
    for finding in (ruling.worst for ruling in shown):
        if finding.inference:
            with charts.drawing(f"{finding.subject}: true against inferred value") as axes:
                _confusion(axes, finding.inference)
            views = [ruling.own[0] for ruling in assessment.rulings if ruling.subject == finding.subject]
            with charts.drawing(f"{finding.subject}: accuracy against queries") as axes:
                _curves(
                    axes, {view.view: _by_queries(view) for view in views}, "Queries", "Balanced accuracy"
                )
                axes.axhline(finding.chance, color="grey", linestyle=":", label="guessing")
                axes.legend(fontsize=8)
    if result.kind == "redact-test":
        _identification(charts, result, shown)
    return charts


def _repair(charts: _Charts, repair: RepairSummary) -> None:
    with charts.drawing("Dimensions tried: the lower right is best") as axes:
        for one in repair.tried:
            axes.plot(
                one.rank1,
                one.leakage,
                "o",
                color=_COLOURS["pass" if one.dimensions == repair.dimensions else None],
            )
            axes.annotate(
                str(one.dimensions), (one.rank1, one.leakage), (5, 4), textcoords="offset points", fontsize=8
            )
        axes.set(xlabel="Named first; green was chosen", ylabel="Leakage", ylim=(0, None))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.locator_params("x", nbins=4)
        axes.margins(0.15)
        axes.grid(alpha=0.25)
    with charts.drawing("The leak against the attacker's photos") as axes:
        _curves(axes, repair.growth, "The attacker's photos of each value", "Balanced accuracy")
        axes.set_xticks([point.x for point in max(repair.growth.values(), key=len)])
        axes.legend(fontsize=8)


def _label(text: str) -> str:
    line = one_line(text).lstrip("_")  # matplotlib leaves a label that starts with _ out of the legend
    return line if len(line) <= 32 else f"{line[:31]}…"


def _leakages(axes: Axes, rulings: list[Ruling], gate: Gate) -> None:
    limits = [gate.limit_for(ruling.subject, ruling.view) for ruling in rulings]
    for row, (ruling, limit) in enumerate(zip(rulings, limits, strict=True)):
        if worst := worst_case(ruling.findings):
            axes.plot([worst.low, worst.high], [row, row], color=_COLOURS[ruling.verdict], linewidth=3)
            axes.plot(worst.value, row, "o", color=_COLOURS[ruling.verdict], markersize=7)
        if limit is not None:
            axes.plot([limit] * 2, [row - 0.5, row + 0.5], color="black", linestyle="--", linewidth=1)
    axes.set_yticks(range(len(rulings)), [_label(f"{r.subject}, {r.view}") for r in rulings])
    axes.set(ylim=(len(rulings) - 0.5, -0.5), xlim=(min(-0.02, axes.get_xlim()[0]), 1.02))
    limited = any(limit is not None for limit in limits)
    axes.set_xlabel(
        "0 is guessing, 1 is full disclosure" + ("; the dashed line is the limit" if limited else "")
    )
    axes.grid(axis="x", alpha=0.25)


def _confusion(axes: Axes, inference: Inference) -> None:
    counts, names = inference.confusion, inference.inferred
    shares = [[count / max(sum(row), 1) for count in row] for row in counts]
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for y, row in enumerate(counts):
        for x, count in enumerate(row):
            ink = "white" if shares[y][x] > 0.55 else "black"
            axes.text(x + 0.5, y + 0.5, str(count), ha="center", va="center", color=ink)
    ticks = [i + 0.5 for i in range(len(names))]
    labels = list(map(_label, names))
    axes.set_xticks(ticks, labels, rotation=45 if len(names) > 4 else 0)
    axes.set_yticks(ticks[: len(counts)], labels[: len(counts)])
    axes.set(xlabel="Inferred", ylabel="True", ylim=(len(counts), 0))


def _by_queries(finding: Finding) -> list[Point]:
    if finding.inference is None:
        return []
    curve = finding.inference.by_tuples
    queries = finding.inference.queries
    return [Point(x=point.x * queries // curve[-1].x, accuracy=point.accuracy) for point in curve]


def _curves(axes: Axes, curves: dict[str, list[Point]], across: str, up: str) -> None:
    alike: dict[tuple[Point, ...], list[str]] = {}  # one curve would hide its twin
    for name, points in curves.items():
        alike.setdefault(tuple(points), []).append(name)
    for line, names in alike.items():
        axes.plot(
            [p.x for p in line], [p.accuracy for p in line], marker=".", label=_label(" = ".join(names))
        )
    axes.set(xscale="log", xlabel=across, ylabel=up, ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)


def _identification(charts: _Charts, result: Result, rulings: list[Ruling]) -> None:
    ordered = sorted((ruling.own[0] for ruling in rulings), key=lambda finding: finding.accuracy or 0)
    worst = {finding.subject: finding for finding in ordered}
    drawn = ordered if len(ordered) <= 4 else list(worst.values())[:: len(worst) // 10 + 1]

    def curves(title: str, across: str, of: Callable[..., list[Point]]) -> None:
        found = {
            f"{f.subject}, {f.view}": of(f.identification)
            for f in drawn
            if f.identification and of(f.identification)
        }
        if found:
            with charts.drawing(title) as axes:
                _curves(axes, found, across, "Pictures")
                axes.legend(fontsize=7)

    curves("Named within so many guesses", "Guesses allowed", lambda found: found.by_rank)
    curves("Named among so many candidates", "Candidates", lambda found: found.by_candidates)
    if result.utility:
        with charts.drawing(
            "Privacy against utility: the lower right is best", 3.2, wide=len(result.utility) > 4
        ) as axes:
            for use in result.utility:
                if use.subject in worst and (leakage := worst[use.subject].leakage):
                    axes.plot(use.ssim, leakage.value, "o", color=_COLOURS[None])
                    axes.annotate(
                        _label(use.subject),
                        (use.ssim, leakage.value),
                        (5, 4),
                        textcoords="offset points",
                        fontsize=8,
                    )
            if result.gate.max_leakage is not None:
                axes.axhline(result.gate.max_leakage, color="black", linestyle="--", linewidth=1)
            axes.set(xlabel="Likeness to the original (SSIM)", ylabel="Leakage in the worse view")
            axes.set(
                xlim=(axes.get_xlim()[0] - 0.05, 1.02),
                ylim=(min(0, axes.get_ylim()[0]), axes.get_ylim()[1] + 0.08),
            )
            axes.grid(alpha=0.25)
