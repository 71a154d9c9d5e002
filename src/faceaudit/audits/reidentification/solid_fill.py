"""A verdict for too few people to bound a rate: a solid fill is proved by inspection, and needs no attack."""

from copy import replace

from faceaudit.audits.reidentification.detail import BODY, FEW, RELEASED, Identification
from faceaudit.audits.reidentification.report.scope import PROOF
from faceaudit.inspection.release import Release
from faceaudit.results.findings import Control
from faceaudit.results.result import Result
from faceaudit.results.verdict import worst_case


def with_proof(result: Result, release: Release) -> Result:
    """In place of the attacks on faces, if they had too few people, named none clearly, and every face is filled."""
    by_face = [one for one in result.findings if Identification.of(one) and one.view != BODY]
    worst = worst_case(by_face)
    if any(one.people >= FEW for one in by_face) or (worst and worst.low > 0):
        return result
    if (filled := release.filled_faces) is None:
        return result
    faces = "The one face" if filled == 1 else f"Each of the {filled} faces"
    summary = f"{faces} to be hidden lies under a solid fill, so nothing of it reaches the release."
    if not filled:
        summary = "Neither the release nor its originals show a face that was to be hidden."
    proof = Control(name=PROOF, status="held", summary=summary, figures={"faces": filled})

    def stands(control: Control) -> bool:
        """With many faces, the attackers must have worked, or "few people" may be their own failure."""
        if control.view == BODY or control.subject not in (None, RELEASED):
            return True
        if control.name in ("unredacted", "grouping"):
            return filled >= FEW and (control.name == "grouping" or control.status == "failed")
        return control.status == "failed" or control.name == "bodies"

    own = release.controls()
    notes = []
    if best := max(by_face, key=lambda finding: finding.accuracy or 0, default=None):
        notes.append(
            f"The attackers named {best.accuracy:.0%} of {best.people} people, where guessing gives {best.chance:.0%}. "
            "So few bound no rate."
        )
    return replace(
        result,
        findings=[one for one in result.findings if one not in by_face],
        controls=[*own, *(one for one in result.controls if one not in own and stands(one)), proof],
        notes=notes,
        release=result.release and replace(result.release, linking=None),
    )
