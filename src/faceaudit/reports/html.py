"""The report for a reviewer: one file that needs no network, and prints well."""

import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from faceaudit.reports.charts import draw_charts
from faceaudit.reports.outline import outline
from faceaudit.reports.text import one_line
from faceaudit.results.result import Result


def _with_options(text: str) -> Markup:
    """A browser would break an option at any of its hyphens."""
    return Markup(re.sub(r"(?<!\S)--[a-z-]+", r"<code>\g<0></code>", escape(one_line(text))))


def render(results: Sequence[Result]) -> str:
    environment = Environment(
        loader=PackageLoader("faceaudit.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda shown: shown if isinstance(shown, Markup) else one_line(shown),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["with_options"] = _with_options
    sections = outline(results)
    charts = [draw_charts(result) for result in results]
    if len(sections) > len(results):
        charts.insert(0, [])  # the overview has none
    return environment.get_template("report.html").render(parts=list(zip(sections, charts, strict=True)))
