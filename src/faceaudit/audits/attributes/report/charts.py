"""The charts of an audit of attributes, and of a repair."""

from matplotlib.axes import Axes

from faceaudit.reports.charts import Charts, plot_curves, short_label
from faceaudit.reports.wording import view_name
from faceaudit.results.findings import Point, RepairSummary
from faceaudit.results.inference import Inference, inference_of
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment


def draw(charts: Charts, result: Result, assessment: Assessment) -> None:
    if result.repair and result.repair.growth:
        _repair(charts, result.repair)
    for finding in (ruling.worst for ruling in assessment.shown if ruling.worst.leakage):
        with charts.drawing(f"{finding.subject}: true against inferred value", 3.0) as axes:
            _confusion(axes, inference_of(finding))
        views = [ruling.own[0] for ruling in assessment.rulings if ruling.subject == finding.subject]
        with charts.drawing(f"{finding.subject}: accuracy against queries") as axes:
            plot_curves(
                axes,
                {view_name(result, view.view): _by_queries(inference_of(view)) for view in views},
                "Queries",
                "Balanced accuracy",
            )
            axes.axhline(finding.chance, color="grey", linestyle=":", label="guessing")


def _repair(charts: Charts, repair: RepairSummary) -> None:
    with charts.drawing("The leak against the attacker's photos") as axes:
        plot_curves(axes, repair.growth, "The attacker's photos of each value", "Balanced accuracy")


def _confusion(axes: Axes, inference: Inference) -> None:
    counts, names = inference.confusion, inference.inferred
    shares = [[count / max(sum(row), 1) for count in row] for row in counts]
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for y, row in enumerate(counts if len(names) <= 6 else ()):  # more would collide, and a table has them
        for x, count in enumerate(row):
            ink = "white" if shares[y][x] > 0.55 else "#111111"  # the cells keep their colours in dark mode
            axes.text(x + 0.5, y + 0.5, str(count), ha="center", va="center", color=ink)
    ticks = [i + 0.5 for i in range(len(names))]
    labels = [short_label(name, 14) for name in names]
    axes.set_xticks(ticks, labels, rotation=90 if len(names) * max(map(len, labels)) > 28 else 0)
    axes.set_yticks(ticks[: len(counts)], labels[: len(counts)])
    axes.set(xlabel="Inferred", ylabel="True", ylim=(len(counts), 0))


def _by_queries(inference: Inference) -> list[Point]:
    curve = inference.by_tuples
    return [Point(x=point.x * inference.queries // curve[-1].x, accuracy=point.accuracy) for point in curve]
