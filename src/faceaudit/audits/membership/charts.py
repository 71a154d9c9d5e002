"""The chart of a membership audit."""

from matplotlib.ticker import FuncFormatter, PercentFormatter

from faceaudit.audits.membership.detail import membership_of
from faceaudit.reports.charts import Charts
from faceaudit.reports.wording import subject_name
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment


def draw(charts: Charts, result: Result, assessment: Assessment) -> None:
    for ruling in assessment.gated:
        curves = {finding.attack: membership_of(finding).found for finding in ruling.own}
        if not (rates := sorted({found.rate for curve in curves.values() for found in curve})):
            continue
        with charts.drawing(
            f"{subject_name(result, ruling.subject).capitalize()}: found against false positives"
        ) as axes:
            for attack, curve in curves.items():
                axes.plot([one.rate for one in curve], [one.share.value for one in curve], ".-", label=attack)
            axes.plot(rates, rates, color="grey", linestyle=":", label="guessing")
            axes.set(xscale="log", xticks=rates, xlabel="False positives", ylabel="Found", ylim=(0, 1.02))
            axes.minorticks_off()
            axes.xaxis.set_major_formatter(FuncFormatter(lambda rate, _: f"{100 * rate:g}%"))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.grid(alpha=0.25)
