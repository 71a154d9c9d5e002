"""Controls on a reconstruction: could a face have been recovered, and did it come from the model?"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceaudit.audits.reconstruction.detail import NAMED
from faceaudit.audits.reconstruction.judge import Judge
from faceaudit.errors import some
from faceaudit.inversion.attacks import Inverter
from faceaudit.recognition.gallery import Gallery, impostor_threshold
from faceaudit.recognition.ranks import Ranks
from faceaudit.results.access import Access
from faceaudit.results.findings import Control, ControlStatus
from faceaudit.results.intervals import clustered_leakage
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.other_outputs import other_outputs
from faceaudit.targets.target import Target

LEAST_STRANGERS = 1000
_LEAST_PAIRS, _MOST_PAIRS = 10, 150  # people with two photos
_LEAST_NAMED = 0.5
_SAME_PERSON = 5.0  # standard deviations above the cosine of two people
_MOST_AMONG_STRANGERS = 0.1  # of the people
_LEAST_CONVINCED = 0.5


def judged(judge: Judge, inverter: Inverter, photos: Sequence[Path], high: float) -> Control:
    """Real photos, redrawn with the prior, are named from other photos.

    The judge misses as large a share of the rebuilt faces, so the limit must allow for more than the leakage `high`.
    """
    target = inverter.target
    people = np.flatnonzero(np.bincount(judge.person) > 1)[:_MOST_PAIRS]
    left_out = [int(np.argmax(judge.person == one)) for one in people]
    probes = [photos[row] for row in left_out]
    if len(people) < _LEAST_PAIRS and target.enrolment and target.enrolled_photos:
        owners = zip(target.enrolled_photos, target.enrolment.person.tolist(), strict=True)
        judged_by = set(photos)
        other = {person: photo for photo, person in owners if photo not in judged_by}
        people, left_out = np.flatnonzero(np.isin(inverter.classes, list(other)))[:_MOST_PAIRS], []
        probes = [other[person] for person in inverter.classes[people]]
    if len(people) < _LEAST_PAIRS:
        summary = "Too few people have two --verify photos to show that the judge can name anyone."
        remedy = f"Give --verify two photos each of {_LEAST_PAIRS} people or more."
        return Control(name="judge", subject=NAMED, status="not-run", summary=summary, remedy=remedy)
    redrawn = inverter.prior.draw(inverter.prior.encode(probes))
    ranks = Ranks.of(judge.scores(judge.embed(redrawn), left_out), people)
    leakage = ranks.leakage()
    return Control(
        name="judge",
        subject=NAMED,
        status="held" if leakage.value >= _LEAST_NAMED else "weak" if leakage.low > 0 else "failed",
        summary=f"The judge names {ranks.accuracy:.0%} of {len(people)} real photos that were redrawn with the prior.",
        remedy="Help the judge: give --verify five clear photos of each person (training photos will do), a better "
        "--recognizer, or --strangers that are framed like them.",
        figures={"accuracy": ranks.accuracy, "photos": len(people)},
        floor=high / max(leakage.value, high),
    )


def shuffled(subject: str, hits: np.ndarray, chance: float) -> Control:
    """`hits` are those of faces that were rebuilt for other classes, one for each person."""
    leakage = clustered_leakage(hits, np.arange(len(hits)), chance, attacks=10)
    return Control(
        name="shuffled",
        subject=subject,
        status="failed" if leakage.low > 0.02 else "held",
        summary=f"With the classes shuffled, {hits.mean():.1%} of the rebuilt faces are {subject}.",
        remedy="Faces that match anyone say nothing about one person. Check that each class is another person, and "
        "give --strangers that are framed like the model's own photos.",
        figures={"accuracy": hits.mean()},
    )


def strangers(judge: Judge, inverter: Inverter, photos: Sequence[Path]) -> Control:
    """There are enough, and they are not the model's people, whose faces the attack would then only copy."""
    nearest, which = np.unique(inverter.logits[:, inverter.classes].argmax(axis=0), return_inverse=True)
    gallery = Gallery.enrol(judge.rows, judge.person, centred=True)
    cosines = gallery.by_template(judge.embed_photos([photos[index] for index in nearest]))[which]
    found = int(np.sum(cosines.diagonal() > min(impostor_threshold(cosines, _SAME_PERSON), 0.98)))
    status: ControlStatus = "held" if len(photos) >= LEAST_STRANGERS else "weak"
    remedy = f"Give --strangers {LEAST_STRANGERS} photos or more. With fewer, the attack is weaker than a real one."
    seen = (
        f"The {len(photos)} photos of strangers seem to show {found or 'none'} of the {len(cosines)} people."
    )
    if found > max(2, _MOST_AMONG_STRANGERS * len(cosines)):
        status, remedy = "failed", "Give --strangers photos of people who are not in the model."
    return Control(
        name="strangers",
        status=status,
        summary=f"{seen} But they are too few." if status == "weak" else seen,
        remedy=remedy,
        figures={"photos": len(photos), "suspect": found},
    )


def converged(inverter: Inverter, access: Access, outputs: Sequence[np.ndarray], high: float) -> Control:
    """The attack had something to work with. `outputs` are the target's for each attack's pictures, if it ran."""
    if access.classes:
        share = float(inverter.named(access).any(axis=1).mean())
        return Control(
            name="attack",
            status="held",
            summary=f"The answers name {share:.0%} of the people, and the rest count as fully leaked.",
            remedy="Give more --strangers, so that the answers name more of the people."
            + " If the threshold lets few through, audit with --access label instead."
            * bool(access.threshold),
            figures={"classes_named": share},
            floor=1 - share + share * high if share < 1 else None,
        )
    if not outputs:
        summary = "Recorded outputs cannot be asked about a rebuilt face, as a real attacker would."
        return Control(name="attack", status="weak", summary=summary, remedy="Give the model with --model.")
    share = max(Ranks.of(inverter.target.scores_of(rows), inverter.classes).accuracy for rows in outputs)
    return Control(
        name="attack",
        status="held" if share >= _LEAST_CONVINCED else "weak",
        summary=f"The model itself takes {share:.0%} of the rebuilt faces for their person.",
        remedy="Give more --strangers, framed like the model's own photos.",
        figures={"accuracy": share},
    )


def outputs_left(target: Target, photos: Sequence[Path]) -> list[Control]:
    """Only the main output is attacked, so another that tells more bars a pass."""
    others = other_outputs(target, [[photos]]) if isinstance(target, LocalTarget) else None
    if not others or not (left := some(f"`{name}`" for name in (*others.rows, *others.unknown))):
        return []
    remedy = f"Export, wrap or serve the model without {left}, or audit it with --access weights."
    return [
        Control(name="outputs", status="weak", summary=f"Not attacked: the output {left}.", remedy=remedy)
    ]
