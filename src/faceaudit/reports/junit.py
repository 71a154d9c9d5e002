"""The report for a CI system's test tab: a suite per result, and a case per gated finding."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree as xml

from faceaudit.reports import terminal
from faceaudit.reports.outline import outline
from faceaudit.reports.text import one_line, printable
from faceaudit.reports.wording import audited_name, view_name
from faceaudit.results.result import Result, Verdict
from faceaudit.results.verdict import assess

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(results: Sequence[Result]) -> str:
    root = xml.Element("testsuites", name="faceaudit")
    for result, section in zip(results, outline(results)[-len(results) :], strict=True):
        name = one_line(f"{result.kind}: {audited_name(result)}")
        time = f"{result.audited.time:%Y-%m-%dT%H:%M:%S}"
        suite = xml.SubElement(root, "testsuite", name=name, timestamp=time)
        for title, verdict, message in (*_cases(result), ("not tested", None, section.not_tested)):
            case = xml.SubElement(suite, "testcase", classname=name, name=one_line(title))
            if verdict is None:
                xml.SubElement(case, "skipped", message=one_line(message))
            elif verdict != "pass":
                xml.SubElement(case, "failure", type=verdict, message=one_line(f"{verdict}: {message}"))
        xml.SubElement(suite, "system-out").text = printable(terminal.render([result]))
    for element in (root, *root):
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    xml.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml.tostring(root, "unicode")}\n'


def _cases(result: Result) -> Iterator[tuple[str, Verdict | None, str]]:
    """No verdict shows as skipped: what was not gated, or was waived, has not passed."""
    assessment = assess(result)
    for exposure in result.exposures:
        yield f"exposure: {exposure.kind}", "fail", f"{exposure.summary} {exposure.remedy}"
    for ruling in assessment.gated or assessment.rulings:
        if result.exposures and ruling.counted != "fail":
            continue  # the exposure decided, and the attacks may have stopped early
        title = f"{ruling.subject}, {view_name(result, ruling.view)}"
        message = " ".join([f"{ruling.reason}.", *(f"{c.summary} {c.remedy}" for c in ruling.blockers)])
        if ruling.waiver and ruling.counted == "pass":
            yield title, None, f"Waived until {ruling.waiver.until}: {ruling.waiver.reason} ({message})"
        else:
            yield title, ruling.counted, message
    if not result.exposures and not assessment.gated:
        message = "Nothing was gated. That takes --gallery, and --method or --released."
        yield "gate", assessment.verdict, message
