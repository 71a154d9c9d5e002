"""What a board wants to know of a release, on the report's first screen."""

import math

from faceaudit.audits.reidentification.detail import BODY, parts_of
from faceaudit.audits.reidentification.report.scope import held, proof_in
from faceaudit.reports.document import Table
from faceaudit.reports.wording import counted, one_in, percent
from faceaudit.results.findings import ReleaseSummary
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment

_BARE = "untouched-face"


def evidence(result: Result, release: ReleaseSummary, assessment: Assessment) -> Table:
    counts = {"picture": release.pictures, "video": release.videos}
    named = _named(assessment, bool(proof_in(result)))
    if _exposed(result, _BARE):
        named = "Whoever is left bare." + f" On average, {named}" * bool(assessment.rulings)
    rows = [
        ["Examined", ", ".join(counted(n, kind) for kind, n in counts.items() if n)],
        ["Faces", _faces(result, release)],
        ["Text", _text(result)],
        ["Metadata", _metadata(result)],
        ["Can be named", named],
        ["Can be linked", _linked(release)],
        ["Checked by eye", _checked(release)],
    ]
    caption = {
        True: "The same detector redacted and audited, so a face that it cannot see is missed by both.",
        False: "",
        None: "A face that the detector cannot see is not counted. It may be the one that redacted these pictures.",
    }[release.same_detector]
    return Table("Evidence", ["Question", "Finding"], rows, caption)


def _exposed(result: Result, *kinds: str) -> str:
    return " ".join(exposure.summary for exposure in result.exposures if exposure.kind in kinds)


def _faces(result: Result, release: ReleaseSummary) -> str:
    if not release.uncovered and (bare := _exposed(result, _BARE)):
        return bare
    if not release.faces:
        return "None found." if held(result, "untouched-faces") else "Not searched for."
    covered = release.faces - release.kept - release.uncovered
    counts = {"covered": covered, "kept visible as declared": release.kept, "left bare": release.uncovered}
    parts = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    found = f" A detector still finds {release.still_detectable:,} of the covered." * bool(
        release.still_detectable
    )
    return f"{release.faces:,} found: {parts}.{found}"


def _text(result: Result) -> str:
    if not (read := next((control for control in result.controls if control.name == "text"), None)):
        return "Not searched for."
    but = ", except what was kept on purpose" if read.figures.get("kept") else ""
    return _exposed(result, "text") or f"None can be read{but}."


def _metadata(result: Result) -> str:
    examined = next((c.summary for c in result.controls if c.name == "metadata"), "Not examined.")
    return _exposed(result, "preview", "gps", "names") or examined


def _named(assessment: Assessment, proved: bool) -> str:
    found = [(ruling.view, ruling.own[0]) for ruling in assessment.rulings if not parts_of(ruling.subject)[0]]
    ways = {"face": "by the face", "scene": "by the whole picture", BODY: "by clothes and build"}
    said = [
        f"{percent(one.accuracy)} {ways[view]}, where guessing gives {one_in(one.chance)}"
        for view, one in found
    ]
    said = ["Not by the face"] * proved + said
    return f"{'; '.join(said)}." if said else "No attack was run."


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
        return "Every file."
    if not sample:
        which = f"{release.checked:,}, not drawn at random" if release.checked else "None"
        return f"{which}, so any number of faces may have been missed."
    from scipy.special import betaincinv  # `report` starts faster without it

    rate = float(betaincinv(missed + 1, sample - missed, 0.95)) if missed < sample else 1.0
    most = min(files - release.checked, math.ceil(rate * files) - missed)
    return (
        f"{release.checked:,}, with {sample:,} drawn at random. A missed face was in {missed or 'none'} of those. With "
        f"95% confidence, one is in at most {most:,} of {counted(files - release.checked, 'unchecked file')}."
    )
