"""Controls on the target: is it the right one, fed in the right way?"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from faceaudit.models.model import Preprocessing
from faceaudit.recognition.gallery import unit
from faceaudit.recognition.matching import standardised
from faceaudit.reports.wording import counted
from faceaudit.results.findings import Control, ControlStatus
from faceaudit.results.intervals import clustered_leakage
from faceaudit.targets.assignment import Standings, better_assignment, is_graded, unknown_share
from faceaudit.targets.outputs import as_logits
from faceaudit.targets.target import Target

# As leakage. The weakest model in the paper names 41% of its test photos.
_LEAST_RECOGNITION = 0.2
_LEAST_STORED = 0.5  # of templates and margin heads, which only a face recogniser has
_LEAST_UNALIGNED = 0.9  # a face recogniser that is fed well names nearly everyone
_MOST_FACELESS = 0.05
_RELATED = 4.5  # standard errors
REORDER = (
    "Look for a name or a row that was dropped, added or sorted apart from the rest, in the templates, the head or the "
    "model's list of classes. Check that each --verify folder holds the person whom it names."
)


def unverified(name: str) -> Control:
    return Control(
        name=name,
        status="not-run",
        summary="No --verify photos were given.",
        remedy="Give --verify DIR, with a folder of a few photos for each class.",
    )


def recognition(target: Target, better: Preprocessing | None = None, unaligned: bool = False) -> Control:
    """The model names the people in the `--verify` photos, and no other preprocessing or order does clearly better.

    `unaligned` says that this is an embedding model, and that nothing could show whether it needs aligned faces.
    """
    if target.verification is None:
        return unverified("recognition")
    logits, classes = target.verified, target.verification.classes
    best = logits == logits.max(axis=1, keepdims=True)
    hits = best[np.arange(len(logits)), classes] / best.sum(axis=1)
    # With few people shown, always naming one of them would look like recognition.
    chance = 1 / max(2, len(np.unique(classes)))
    leakage = clustered_leakage(hits, classes, chance)
    standings = Standings.of(as_logits(logits.copy()), classes)
    stored = target.enrolment and target.enrolment.bias is None and not target.enrolled_photos
    summary = f"The model names {hits.mean():.1%} of {counted(len(hits), '--verify photo')}"
    status: ControlStatus = "held"
    remedy = ""
    if better:
        status = "failed"
        summary = f"{summary}, but clearly more with {better}"
        remedy = "Correct --size, --mean, --std, --bgr and --align, or leave them out to have them found."
    elif unaligned and hits.mean() < _LEAST_UNALIGNED:
        status = "failed" if hits.mean() < 0.5 else "weak"
        summary = f"{summary}, and they were not aligned"
        remedy = (
            "Most embedding models need aligned faces. Give --detector FILE, a YuNet ONNX file, and leave --align "
            "out, so that aligning is tried."
        )
    elif misfit := misassigned(target, standings):
        status, summary, remedy = "failed", f"{summary}, but {misfit}", REORDER
    elif leakage.value < _LEAST_RECOGNITION:
        status = "failed"
        summary = f"{summary}, too few for a working model"
        remedy = (
            "Check the weights, --arch and the preprocessing, that higher outputs mean more likely, and that the "
            "--verify folders sort in the order of the model's classes. Noise on the scores lowers it too."
        )
    elif (unknown := unknown_share(standings)) and (target.enrolment or is_graded(logits)):
        status = "weak"
        summary = f"{summary}, but knows about {unknown:.0%} of the people no better than chance"
        remedy = f"{REORDER} Enrol again anyone whose template another model made."
    elif stored and leakage.value < _LEAST_STORED:
        status = "weak"
        summary = f"{summary}, too few for a recogniser with its own templates"
        remedy = (
            "Check that this very model made the templates, with the same preprocessing, and give clear --verify "
            "photos. If the model is that weak, give --enrolled a folder of photos."
        )
    elif leakage.low < _LEAST_RECOGNITION / 2:
        status, remedy = "weak", "Give --verify photos of more classes."
        summary = f"{summary}, but they show too few people to be sure"
    figures = {"accuracy": hits.mean(), "chance": chance, "photos": len(hits)}
    return Control(name="recognition", status=status, summary=f"{summary}.", remedy=remedy, figures=figures)


def misassigned(target: Target, standings: Standings) -> str | None:
    return better_assignment(
        standings, target.enrolment.person if target.enrolment else None, target.class_names
    )


def faces_found(subject: str, counts: Mapping[str, tuple[int, int]]) -> Control:
    """A picture that could not be aligned tells the model little, and so hides its share of the leak.

    `counts` holds, for each kind of picture, those with no face and all. The worst kind decides.
    """
    role, (faceless, pictures) = max(counts.items(), key=lambda kind: kind[1][0] / kind[1][1])
    share = faceless / pictures
    return Control(
        name="faces-found",
        subject=subject,
        status="held" if share <= _MOST_FACELESS else "weak" if share < 0.5 else "failed",
        summary=f"No face was found in {faceless} of the {pictures} {role}.",
        remedy="Replace those pictures with ones that show a face clearly, upright.",
        figures={"faceless": faceless, "pictures": pictures},
    )


def row_order(subject: str, target: Target, pictures: Sequence[Path], seed: int) -> Control:
    """Recorded rows belong to their pictures: pictures that look alike have outputs that are alike."""
    rng = np.random.default_rng(seed)
    significance = _relation(target, pictures, rng)
    summary = "Similar pictures have similar recorded outputs."
    remedy = "Check that each row of --outputs is named after the picture that produced it."
    if significance < _RELATED:
        summary = "Similar pictures have unrelated recorded outputs."
        known = target.verification.photos[: len(pictures)] if target.verification else []
        if len(known) > 1 and _relation(target, known, rng) < _RELATED:
            summary = (
                "The outputs are too noisy or too coarse to show whether each row belongs to its picture."
            )
            remedy = "Give the model itself with --model, or record more pictures."
    status: ControlStatus = "held" if significance >= _RELATED else "weak"
    figures = {"standard_errors": significance}
    return Control(
        name="row-order", subject=subject, status=status, summary=summary, remedy=remedy, figures=figures
    )


def _relation(target: Target, pictures: Sequence[Path], rng: np.random.Generator) -> float:
    """Mantel's test, in standard errors: on all outputs, and on the top classes alone, which noise spares longest."""
    kept = [pictures[index] for index in rng.permutation(len(pictures))[:400].tolist()]
    outputs = standardised(as_logits(target.scores(kept)))
    features = target.pixel_features(kept)
    features -= features.mean(axis=0)
    # Whitened, so that lighting does not outweigh all else.
    components = unit(np.linalg.eigh(features @ features.T)[1][:, -min(40, max(1, len(kept) // 4)) :])
    by_pixels = components @ components.T - np.eye(len(kept))
    fifth = np.sort(outputs, axis=1)[:, -min(5, target.classes), None]
    top = (outputs >= fifth) & (outputs > outputs.min(axis=1, keepdims=True))
    found = []
    for rows in (unit(part - part.mean(axis=0)) for part in (outputs, top.astype(np.float32))):
        alike = rows @ rows.T
        orders = (rng.permutation(len(kept)) for _ in range(100))
        shuffled = [np.sum(alike[np.ix_(order, order)] * by_pixels) for order in orders]
        found.append(float((np.sum(alike * by_pixels) - np.mean(shuffled)) / (np.std(shuffled) + 1e-6)))
    return max(found)
