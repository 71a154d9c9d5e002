"""What a board wants to know of a release, on the report's first screen."""

import math

from faceaudit.audits.reidentification.detail import BODY, parts_of
from faceaudit.audits.reidentification.report.scope import proof_in
from faceaudit.reports.document import Table
from faceaudit.reports.wording import one_in, percent
from faceaudit.results.findings import ReleaseSummary
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment


def evidence(result: Result, release: ReleaseSummary, assessment: Assessment) -> Table:
    counts = {"picture": release.pictures, "video": release.videos}
    files = ", ".join(f"{n:,} {kind}{'' if n == 1 else 's'}" for kind, n in counts.items() if n)
    covered = release.faces - release.kept - release.uncovered
    searched = any((c.name, c.status) == ("untouched-faces", "held") for c in result.controls)
    faces = (
        f"{release.faces:,} found: {covered:,} covered, {release.kept:,} kept visible as declared, "
        f"{release.uncovered:,} left bare. A detector still finds {release.still_detectable:,} of the covered."
    )
    metadata = next((c.summary for c in result.controls if c.name == "metadata"), "Not examined.")
    rows = [
        ["Examined", files],
        ["Faces", faces if searched or release.faces else "Not searched for."],
        ["Text", _text(result)],
        ["Metadata", metadata],
        ["Can be named", _named(assessment, bool(proof_in(result)))],
        ["Can be linked", _linked(release)],
        ["Checked by eye", _checked(release)],
    ]
    caption = {
        True: "The same detector redacted and audited, so a face that it cannot see is missed by both.",
        False: "",
        None: "A face that the detector cannot see is not counted. It may be the one that redacted these pictures.",
    }[release.same_detector]
    return Table("Evidence", ["Question", "Finding"], rows, caption)


def _text(result: Result) -> str:
    if not any(control.name == "text" for control in result.controls):
        return "Not searched for."
    legible = sum(exposure.pictures for exposure in result.exposures if exposure.kind == "text")
    return (
        f"Legible in {legible:,} of the files."
        if legible
        else "None is legible, but any that was kept on purpose."
    )


def _named(assessment: Assessment, proved: bool) -> str:
    found = [(ruling.view, ruling.own[0]) for ruling in assessment.rulings if not parts_of(ruling.subject)[0]]
    ways = {"face": "by the face", "scene": "by the whole picture", BODY: "by clothes and build"}
    said = [
        f"{percent(one.accuracy)} {ways[view]}, where guessing gives {one_in(one.chance)}"
        for view, one in found
    ]
    said = ["Not by the face"] * proved + said
    return f"{'; '.join(said)}." if said else "Nobody tried."


def _linked(release: ReleaseSummary) -> str:
    if not (linking := release.linking):
        return "Not measured: too few people are seen twice."
    how = "the face" if linking.view == "face" else "the whole picture"
    noise = "" if linking.leakage.low > 0 else ", which is not clearly more than guessing"
    return f"{percent(linking.accuracy)} are put with the same person's other redacted pictures, by {how}{noise}."


def _checked(release: ReleaseSummary) -> str:
    files = release.pictures + release.videos
    sample = release.sample
    missed = release.sample_missed
    if release.checked == files:
        return f"All {files:,}."
    if not sample:
        return f"{release.checked:,}, with no random sample, so nothing bounds the faces that were missed."
    from scipy.special import betaincinv  # `report` starts faster without it

    rate = float(betaincinv(missed + 1, sample - missed, 0.95)) if missed < sample else 1.0
    most = min(files - release.checked, math.ceil(rate * files) - missed)
    return (
        f"{release.checked:,}, of which {sample:,} were drawn at random; {missed:,} of those had a missed "
        f"face. With 95% confidence, at most {most:,} of the {files - release.checked:,} others have one."
    )
