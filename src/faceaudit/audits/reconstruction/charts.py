"""The chart of a reconstruction audit."""

from faceaudit.audits.reconstruction.detail import NAMED, Reconstruction
from faceaudit.reports.charts import Charts, plot_curves
from faceaudit.reports.wording import view_name
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment


def draw(charts: Charts, result: Result, assessment: Assessment) -> None:
    details = {
        f"{one.attack} ({view_name(result, one.view)})": Reconstruction.of(one)
        for one in result.findings
        if one.subject == NAMED
    }
    with charts.drawing("How often the right person is among the judge's first choices") as axes:
        curves = {name: detail.by_rank for name, detail in details.items() if detail}
        plot_curves(axes, curves, "Choices", "People named")
