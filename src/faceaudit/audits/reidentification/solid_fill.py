"""A verdict for too few people to bound a rate: a solid fill is proved by inspection, and needs no attack."""

from copy import replace

from faceaudit.audits.reidentification.detail import BODY, RELEASED, Identification
from faceaudit.audits.reidentification.report.scope import PROOF
from faceaudit.inspection.release import Release
from faceaudit.results.findings import Control, Finding
from faceaudit.results.result import Result
from faceaudit.results.verdict import worst_case

_FEW = 20  # people; with so many, a limit of 0.25 can be passed by the attacks themselves


def with_proof(result: Result, release: Release) -> Result:
    """In place of the attacks on faces, if they had too few people, named none clearly, and every face is filled."""
    by_face = [one for one in result.findings if Identification.of(one) and one.view != BODY]
    if not _too_few(by_face) or (filled := release.filled_faces) is None:
        return result
    faces = "The one face" if filled == 1 else f"Each of the {filled} faces"
    summary = f"{faces} to be hidden lies under a solid fill, so nothing of it reaches the release."
    if not filled:
        summary = "Neither the release nor its originals show a face that was to be hidden."
    proof = Control(name=PROOF, status="held", summary=summary, figures={"faces": filled})
    bodies = [one for one in result.findings if one.view == BODY]
    # Too few bodies bound no rate either. Their figure is shown, and the verdict says that they were not tested.
    unbounded = bodies if _too_few(bodies) else []
    findings = [replace(one, gated=one not in unbounded) for one in result.findings if one not in by_face]
    counted = {(one.subject, one.view) for one in findings if one.gated}

    def stands(control: Control) -> bool:
        """With many faces, the attackers must have worked, or "few people" may be their own failure."""
        if control.view == BODY or control.subject not in (None, RELEASED):
            return control.view != BODY or (RELEASED, BODY) in counted
        if control.name in ("unredacted", "grouping"):
            return filled >= _FEW and (control.name == "grouping" or control.status == "failed")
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
        findings=findings,
        controls=[*own, *(one for one in result.controls if one not in own and stands(one)), proof],
        notes=notes,
        release=result.release and replace(result.release, linking=None),
    )


def _too_few(findings: list[Finding]) -> bool:
    worst = worst_case(findings)
    return all(one.people < _FEW for one in findings) and not (worst and worst.low > 0)
