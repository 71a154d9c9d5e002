"""The charts of an audit of redacted pictures."""

from collections.abc import Callable
from itertools import cycle

from faceaudit.audits.reidentification.detail import Identification, parts_of
from faceaudit.reports.charts import Charts, plot_curves
from faceaudit.results.findings import Point
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment


def draw(charts: Charts, result: Result, assessment: Assessment) -> None:
    rulings = [ruling for ruling in assessment.shown if ruling.worst.leakage]
    ordered = sorted(
        filter(Identification.of, (ruling.own[0] for ruling in rulings)),
        key=lambda finding: finding.accuracy or 0,
    )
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
    risks: dict[str, float] = {}
    for ruling in rulings:
        method, leakage = parts_of(ruling.subject)[1], ruling.worst.leakage
        risks[method] = max(risks.get(method, -1), leakage.value if leakage else 0)
    if uses := sorted(
        (use for use in result.utility if use.subject in risks), key=lambda use: use.usefulness
    ):
        with charts.drawing("Risk against usefulness: the lower right is best", 3.2) as axes:
            for use, marker in zip(uses, cycle("osD^vP"), strict=False):
                axes.plot(use.usefulness, risks[use.subject], marker, label=use.subject, clip_on=False)
            if result.gate.max_leakage is not None:
                axes.axhline(
                    result.gate.max_leakage, color="grey", linestyle="--", linewidth=1, label="limit"
                )
            axes.set(xlabel="Usefulness", ylabel="Worst leakage", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
            axes.grid(alpha=0.25)
