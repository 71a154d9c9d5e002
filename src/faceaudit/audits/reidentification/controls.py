"""Evidence that a test of redaction could have found a leak."""

from collections.abc import Sequence

import numpy as np

from faceaudit.audits.reidentification.attack import Outcomes, strongest
from faceaudit.audits.reidentification.crops import VIEWS
from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.redaction.masks import Mask
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import grown
from faceaudit.regions.region import Face
from faceaudit.reports.wording import counted
from faceaudit.results.findings import Control, ControlStatus, Interval

_FIND_FACES = "Use --faces detect, --faces FILE for a table of boxes, or --faces whole for tight crops."
_FEW_PEOPLE = (
    "So few people prove nothing. Audit more of them together, or redact with --method black-box and audit that "
    "release with its --originals."
)
MOST_MISSED, _MOST_LEFT_OUT = 0.05, 0.1
_LEAST_RECOGNISED, _LEAST_UNALIGNED = 0.6, 0.9  # as leakage


def unredacted(outcomes: Outcomes, views: Sequence[str], central: bool) -> list[Control]:
    """A limit means something only if the attackers exceed it when nothing is hidden."""
    if not outcomes:
        summary = (
            "The attackers were not tried on these pictures unredacted, so low leakage may be their failure."
        )
        return [Control(name="unredacted", status="not-run", summary=summary, remedy="Give --originals DIR.")]
    remedy = (
        "Check that every picture is under the right name, and add photos of each person or a --recognizer."
    )
    if central:
        remedy += f" The central box may miss the faces. {_FIND_FACES}"
    controls = []
    for view in views:
        accuracy, leakage = _best(outcomes, view)
        too_few = leakage.low <= 0 and leakage.value >= _LEAST_RECOGNISED
        may_be_few = leakage.low <= 0 and leakage.high >= _LEAST_RECOGNISED
        controls.append(
            Control(
                name="unredacted",
                view=view,
                status="held" if leakage.low > 0 else "weak" if too_few else "failed",
                summary=f"With nothing redacted, the attackers name {accuracy:.0%} in the {view} view, a leakage of "
                f"at least {max(leakage.low, 0):.2f}.",
                remedy=_FEW_PEOPLE if too_few else f"{_FEW_PEOPLE} {remedy}" if may_be_few else remedy,
                figures={"accuracy": accuracy, "leakage": leakage.value, "low": leakage.low},
                ceiling=max(leakage.low, 0),
            )
        )
    return controls


def box_fits(outcomes: Outcomes, split: GalleryProbeSplit, mask: Mask) -> Control:
    """Judged by the detector if there is one, and else by how little the box says beside the whole picture."""
    faces = [face for probe in split.probes for face in probe.named]
    if any(face.detected for face in faces):
        missed = missed_share(faces, mask)
        misses, figures = missed > MOST_MISSED, {"missed": missed}
        summary = f"The central box misses {missed:.0%} of the faces that the detector finds."
    else:
        (inside, face), (whole, scene) = (_best(outcomes, view) for view in VIEWS)
        misses = face.value < scene.value / 2 and face.high < scene.low
        figures = {"face": inside, "scene": whole}
        summary = f"Unredacted, the central box names {inside:.0%} and the whole picture {whole:.0%}"
        summary += ", so the box misses the faces." if misses else "."
    status: ControlStatus = "failed" if misses else "held"
    return Control(name="central-box", status=status, summary=summary, remedy=_FIND_FACES, figures=figures)


def coverage(frames: Sequence[Frame], strangers: bool) -> Control:
    """Pictures with no named face are left out, and what is left must still stand for the release.

    With `strangers`, a table may say that a picture shows nobody from the gallery.
    """
    left_out = sum(not frame.named for frame in frames)
    unexplained = sum(not frame.faces for frame in frames) if strangers else left_out
    return Control(
        name="faces-found",
        status="failed" if unexplained > _MOST_LEFT_OUT * len(frames) else "held",
        summary=f"The matching left out {left_out} of {counted(len(frames), 'picture')}, for want of a named face.",
        remedy="Give their boxes and people in a table, with --faces FILE.",
        figures={"left_out": left_out, "pictures": len(frames)},
    )


def missed_share(faces: Sequence[Face], mask: Mask) -> float:
    """Of the detected faces, those that their box does not hold from the eyes to the mouth."""
    seen = [
        (grown(face.detected, -0.3, -0.4, -0.3, -0.25), mask.box(face.box)) for face in faces if face.detected
    ]
    cores, boxes = np.reshape(seen, (-1, 2, 4)).swapaxes(0, 1)
    missed = ((cores[:, :2] < boxes[:, :2]) | (cores[:, 2:] > boxes[:, 2:])).any(axis=1)
    return float(missed.sum() / max(len(seen), 1))


def recognizers(outcomes: Outcomes, names: Sequence[str], obstacle: str, aligned: bool) -> list[Control]:
    """The attacker must be as good as a stranger with a free face recogniser, so each has to work on clear faces."""
    if not names or not outcomes:
        summary = (
            "No recogniser was tried on the clear faces." if names else "The attacker had no face recogniser."
        )
        remedy = obstacle or "Give --originals DIR."
        return [Control(name="recognizer", status="not-run", summary=summary, remedy=remedy)]
    found = []
    for name in names:
        own = (ranks for attempt, ranks in outcomes.items() if attempt.attacker.recognizer == name)
        best = max(own, key=lambda ranks: ranks.accuracy)
        leakage = (best.accuracy - 1 / best.people) / (1 - 1 / best.people)
        found.append(
            Control(
                name="recognizer",
                status="held" if leakage >= (_LEAST_RECOGNISED if aligned else _LEAST_UNALIGNED) else "weak",
                summary=f"With nothing redacted, {name} names {best.accuracy:.0%}{'' if aligned else ', unaligned'}.",
                remedy="Give --detector FILE, so that the faces can be aligned. " * (not aligned)
                + "Check that it is a face recogniser, and leave out --size, --mean and --std to have them found.",
                figures={"accuracy": best.accuracy},
            )
        )
    return found


def strongest_attackers(subject: str, obstacle: str) -> Control:
    """With no obstacle, the subject has faced them all."""
    status: ControlStatus = "not-run" if obstacle else "held"
    all_ran = "Every attacker has run, the adapted recogniser too."
    said = "Not every attacker has run." if obstacle else all_ran
    return Control(name="strongest-attackers", subject=subject, status=status, summary=said, remedy=obstacle)


def _best(outcomes: Outcomes, view: str) -> tuple[float, Interval]:
    ranks = strongest(outcomes, view)[1]
    attacks = sum(attempt.view == view for attempt in outcomes)
    return ranks.accuracy, ranks.leakage(attacks)
