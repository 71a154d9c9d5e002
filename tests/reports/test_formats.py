import re
import shutil
from datetime import date

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from faceaudit import Gate, Waiver, report
from faceaudit.reports.formats import FORMATS
from faceaudit.reports.wording import in_ten
from faceaudit.results.findings import Utility
from tests.samples import control, finding, named, result

ODD = "<i>[red]a[/b] *b* | $x^$ `c` &amp; [l](http://x.example) _d_"


@pytest.fixture(scope="module")
def odd():
    gate = Gate(
        max_leakage=0.3, waivers=[Waiver(subject=ODD, reason=f"{ODD}\n# x\x1b[2J", until=date(2999, 1, 1))]
    )
    model = result(finding(0.8, 0.9, ODD, values=(ODD, "b\x00")), gate=gate, name=ODD)
    return report([model, result(named(0.5, 0.6, ODD), gate=0.3, utility=[Utility(subject=ODD, ssim=0.5)])])


def test_names_stay_text_in_the_terminal(odd):
    shown = odd.render("terminal")
    assert ODD in " ".join(shown.split())
    assert not re.search("[\x00\x1b]", shown)
    assert max(map(len, shown.splitlines())) <= 80


def test_names_stay_text_in_markdown(odd):
    tokens = MarkdownIt("commonmark").enable("table").parse(odd.render("markdown"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    assert sum(child.content == ODD for child in inline) >= 4


@pytest.fixture(scope="module")
def html(odd):
    return odd.render("html")


def test_names_stay_text_in_html_and_it_needs_nothing_else(html):
    assert "&lt;i&gt;[red]a[/b]" in html
    assert not re.search(r"<i>|<script|<link|<img|\x1b|(src|href)=\"(?!#)|url\((?!#)", html)
    assert html.count("<svg") == 6
    for words in (
        "Recital 26",
        "WP216",
        "stay personal data",
        "gait",
        "Which attacker was assumed",
        "0" * 64,
    ):
        assert words in html


CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(".scroll")]
    .filter(one => one.scrollWidth > one.clientWidth).map(one => one.innerText.slice(0, 80))"""
SMALLEST_IN_CHARTS = """() => Math.min(...[...document.querySelectorAll("svg text")].map(
    one => parseFloat(getComputedStyle(one).fontSize) * Math.hypot(one.getScreenCTM().a, one.getScreenCTM().b)))"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_html_can_be_read_on_a_phone_in_the_dark_and_on_paper(html):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, errors = chromium.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark"), []
        page.on("console", errors.append)  # its content security policy makes one of any request
        page.set_content(html)

        def lightness(selector, style):
            colour = page.locator(selector).first.evaluate(f"one => getComputedStyle(one).{style}")
            return int(re.search(r"\d+", colour)[0])

        assert page.evaluate(CUT_OFF) == [] and page.evaluate(SMALLEST_IN_CHARTS) >= 11
        assert lightness("svg text", "fill") > 200 > 50 > lightness("body", "backgroundColor")
        folded = page.locator("details table").first
        assert not folded.evaluate("one => one.checkVisibility()")
        page.emulate_media(media="print")
        assert folded.evaluate("one => one.checkVisibility()") and page.evaluate(CUT_OFF) == []
        assert lightness("svg text", "fill") < 50 and not errors


def test_junit_shows_only_a_pass_as_passed(odd, tmp_path):
    results = [result(finding(*ends), gate=0.3) for ends in ((0.1, 0.2), (0.2, 0.4), (0.5, 0.6))]
    results += [result(finding(0.1, 0.2), gate=0.3, controls=[control("not-run")]), result(finding(0.1, 0.2))]
    report([*results, result(gate=0.3), *odd.results]).save(tmp_path / "r.xml")
    cases = [case for suite in JUnitXml.fromfile(str(tmp_path / "r.xml")) for case in suite]
    cases = [case for case in cases if case.name != "not tested"]
    outcomes = [
        "passed" if case.is_passed else "skipped" if case.is_skipped else case.result[0].type
        for case in cases
    ]
    assert outcomes == [
        "passed",
        "inconclusive",
        "fail",
        "inconclusive",
        "skipped",
        "inconclusive",
        "skipped",
        "fail",
    ]
    assert cases[-1].name == f"{ODD}, face"


def test_a_report_opens_with_the_verdict_and_a_plain_sentence():
    shown = " ".join(report(result(finding(0.7, 0.9, "hair_color"), gate=0.3)).render().split())
    assert shown.startswith(
        "FAIL Model audit of target.pt Someone who can query this model learns the hair colour of about 9 in 10 "
        "people it was trained on; guessing gives 1 in 2."
    )


@pytest.mark.parametrize("format", FORMATS)
def test_every_verdict_says_what_was_not_tested(format):
    results = [result(finding(0.1, 0.2, "gender"), gate=0.3), result(named(0.5, 0.6), gate=0.3)]
    lines = re.findall(r"Not tested: ([^.]*)\.", " ".join(report(results).render(format).split()))
    assert len(lines) == (4 if format == "junit" else 3)  # a case and the output, or the overview and each
    assert "attributes other than gender" in lines[0]
    assert "gait" in lines[-1]


def test_the_most_useful_method_within_the_limit_is_recommended():
    findings = [named(0.5, 0.6), named(0, 0.1, "black-box"), named(0.1, 0.2, "k-same")]
    utility = [
        Utility(subject=f.subject, ssim=ssim) for f, ssim in zip(findings, (0.9, 0.4, 0.7), strict=True)
    ]
    assert "Use k-same:" in report(result(*findings, gate=0.3, utility=utility)).render()
    assert (
        "No method tested meets the limit" in report(result(*findings, gate=0.05, utility=utility)).render()
    )


def test_rounding_never_says_all_or_none():
    assert list(map(in_ten, (0.001, 0.04, 0.46, 0.96, 0.999))) == [
        "fewer than 1 in 100", "about 4 in 100", "about 5 in 10", "about 96 in 100", "nearly all",
    ]  # fmt: skip
