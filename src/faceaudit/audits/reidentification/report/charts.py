"""The charts of an audit of redacted pictures."""

from collections.abc import Callable

from faceaudit.audits.reidentification.detail import Identification
from faceaudit.reports.charts import COLOURS, Charts, plot_curves, short_label
from faceaudit.results.findings import Point
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment


def draw(charts: Charts, result: Result, assessment: Assessment) -> None:
    rulings = [ruling for ruling in assessment.shown if ruling.worst.leakage]
    ordered = sorted((ruling.own[0] for ruling in rulings), key=lambda finding: finding.accuracy or 0)
    worst = {finding.subject: finding for finding in ordered}
    drawn = ordered if len(ordered) <= 4 else list(worst.values())[:: len(worst) // 10 + 1]

    def curves(title: str, across: str, of: Callable[..., list[Point]]) -> None:
        found = {
            f"{f.subject}, {f.view}": of(own) for f in drawn if (own := Identification.of(f)) and of(own)
        }
        if found:
            with charts.drawing(title) as axes:
                plot_curves(axes, found, across, "Pictures")

    curves("Named within so many guesses", "Guesses allowed", lambda found: found.by_rank)
    curves("Named among so many candidates", "Candidates", lambda found: found.by_candidates)
    if result.utility:
        title = "Privacy against utility: the lower right is best"
        with charts.drawing(title, 3.2) as axes:
            for use in result.utility:
                if use.subject in worst and (leakage := worst[use.subject].leakage):
                    point = use.ssim, leakage.value
                    axes.plot(*point, "o", color=COLOURS[None])
                    label = short_label(use.subject)
                    axes.annotate(label, point, (5, 4), textcoords="offset points", fontsize=8)
            if result.gate.max_leakage is not None:
                axes.axhline(result.gate.max_leakage, color="black", linestyle="--", linewidth=1)
            axes.set(xlabel="Likeness to the original (SSIM)", ylabel="Leakage in the worse view")
            axes.set_xlim(axes.get_xlim()[0] - 0.05, 1.02)
            axes.set_ylim(min(0, axes.get_ylim()[0]), axes.get_ylim()[1] + 0.08)
            axes.grid(alpha=0.25)
