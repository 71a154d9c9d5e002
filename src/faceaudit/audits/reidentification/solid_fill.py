"""A verdict for too few people to bound a rate: a solid fill is proved by inspection, and needs no attack."""

from copy import replace

from faceaudit.audits.reidentification.report.scope import PROOF
from faceaudit.inspection.release import Release
from faceaudit.results.findings import Control
from faceaudit.results.result import Result
from faceaudit.results.verdict import worst_case

_FEW = 20  # people; with so many, a limit of 0.25 can be passed by the attacks themselves


def with_proof(result: Result, release: Release) -> Result:
    """In place of the attacks, if they had too few people, named none of them clearly, and every face is filled."""
    people = max((finding.people for finding in result.findings), default=0)
    worst = worst_case(result.findings)
    if people >= _FEW or (worst and worst.low > 0) or (filled := release.filled_faces) is None:
        return result
    summary = f"Each of the {filled} faces to be hidden lies under a solid fill, so nothing of it reaches the release."
    if not filled:
        summary = "Neither the release nor its originals show a face that was to be hidden."
    proof = Control(name=PROOF, status="held", summary=summary, figures={"faces": filled})
    notes = []
    if best := max(result.findings, key=lambda finding: finding.accuracy or 0, default=None):
        notes.append(
            f"The attackers named {best.accuracy:.0%} of {people} people, where guessing gives {best.chance:.0%}. "
            "So few bound no rate."
        )
    summary_of_release = result.release and replace(result.release, linking=None)
    return replace(
        result, findings=[], controls=[*release.controls(), proof], notes=notes, release=summary_of_release
    )
