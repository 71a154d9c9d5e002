"""The controls of a membership audit, beside those on the target."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from faceaudit.audits.membership.detail import PERSON, membership_of
from faceaudit.audits.membership.features import Answers, tightness
from faceaudit.audits.membership.scoring import Trials, cross_fitted
from faceaudit.audits.membership.target import LEAST_NAMED
from faceaudit.engine.repeats import alike, coarse
from faceaudit.errors import some
from faceaudit.recognition.matching import ridge
from faceaudit.recognition.pixel_classifier import THUMBNAIL
from faceaudit.results.access import read_access
from faceaudit.results.findings import Control, Finding
from faceaudit.results.intervals import rate_bounds
from faceaudit.results.verdict import worst_case
from faceaudit.targets.controls import unverified
from faceaudit.targets.other_outputs import OtherOutputs
from faceaudit.targets.outputs import as_logits
from faceaudit.targets.sure_matches import LEAST_CLASSES, sure_matches
from faceaudit.targets.target import Target

_MOST_BLIND = 0.1  # as leakage
_MOST_REPEATED = 0.05
_ENOUGH_PHOTOS = 3


def blind(subject: str, pixels: np.ndarray, trials: Sequence[Trials], seed: int) -> Control:
    """A classifier that never sees the model cannot tell the two sides apart (Das et al. 2024).

    It reads each photo's `pixels` and, where photos are pooled, how alike a person's are.
    """
    single, *pooled = trials
    cells = THUMBNAIL[0] // 4  # larger cells, for speed
    pixels = pixels.reshape(len(pixels), cells, 2, cells, 2, -1).mean(axis=(2, 4)).reshape(len(pixels), -1)

    def fit(features: np.ndarray, member: np.ndarray, weight: np.ndarray) -> np.ndarray:
        root = np.sqrt(weight, dtype=np.float32)
        return ridge(features * root[:, None], (2 * member - 1) * root, features.shape[1])

    calls = [cross_fitted(pixels[single.photos[:, 0]], single, seed, fit)]
    calls += [cross_fitted(tightness(Answers.of([pixels]), several), several, seed) for several in pooled]
    leakage = max((one.leakage() for one in calls), key=lambda leakage: leakage.low)
    sides = "members from strangers" if subject == PERSON else "training photos from fresh ones"
    failed = leakage.low > _MOST_BLIND
    return Control(
        name="blind",
        subject=subject,
        status="failed" if failed else "held",
        summary=f"A classifier that never sees the model {'tells' if failed else 'tries to tell'} {sides}, with a "
        f"leakage of {leakage.value:.2f}.",
        remedy="Take both sets of photos from one source, with the same cameras, framing and mix of people. Best is "
        "a random part that was set aside before training.",
        figures=dict(leakage),
    )


def members(named: float | None) -> Control:
    """The members are the model's people. `named` is the share of their photos that it gives their own class."""
    summary = "The --members do not match the model's classes, so nothing shows that they are in it."
    return Control(
        name="members",
        status="weak" if named is None or named < LEAST_NAMED else "held",
        summary=summary if named is None else f"The model names {named:.1%} of the --members photos.",
        remedy="Give --members a folder for each person in the model, named after their class. To ask whom an "
        "embedding model was trained on, give --access embedding.",
    )


def strangers(target: Target, outputs: np.ndarray) -> Control:
    """Members among the strangers would hide the leak. `outputs` are those of the strangers' photos."""
    if target.verification is None:
        return unverified("strangers")
    by_cosine = target.enrolment and target.enrolment.bias is None
    cosines = (target.matches_of(outputs).scores, target.verified_cosines) if by_cosine else None
    scores, verified = (as_logits(rows.copy()) for rows in (target.scores_of(outputs), target.verified))
    matched, usual = sure_matches(scores, verified, target.verification.classes, cosines)
    many = target.classes >= LEAST_CLASSES and rate_bounds(matched.sum(), np.array(len(matched)))[0] > usual
    return Control(
        name="strangers",
        subject=PERSON,
        status="failed" if many else "held",
        summary=f"{matched.mean():.1%} of the strangers' photos match someone as surely as a member's usually does.",
        remedy="Take everyone who is in the model out of --strangers.",
        figures={"matched": matched.mean(), "allowed": usual},
    )


def replies(outputs: np.ndarray, person: np.ndarray) -> Control:
    """A service's fallback is the same for members and strangers, and so dilutes the leak."""
    pairs = alike(outputs)
    same = np.isin(np.arange(len(outputs)), pairs[np.ptp(person[pairs], axis=1) > 0]) & ~coarse(outputs)
    return Control(
        name="replies",
        status="held" if same.mean() <= _MOST_REPEATED else "weak",
        summary=f"{same.sum()} of the {len(same)} photos got the same reply as someone else's.",
        remedy="Make sure that the model itself answers every photo, with no fallback or cache in the way.",
    )


def other_outputs(others: OtherOutputs) -> Control:
    audited, left = (
        some(f"`{name}`" for name in names) for names in ([others.main, *others.rows], others.unknown)
    )
    return Control(
        name="outputs",
        status="weak" if left else "held",
        summary=f"Of the model's outputs, {audited} were audited{f', but not {left}' if left else ''}.",
        remedy=f"Export, wrap or serve the model without {left}, and audit that." if left else "",
    )


def photos(gated: str, findings: list[Finding], embeds_only: bool) -> Control:
    """The limit covers an attacker with a few photos of a person."""
    used = max(membership_of(finding).photos for finding in findings)
    breadth = read_access(gated).breadth
    leakage = max(f.leakage.value for f in findings if f.leakage and read_access(f.view).breadth <= breadth)
    # As if each photo added independent, normal evidence.
    apart = NormalDist().inv_cdf((1 + min(max(leakage, 0), 0.999)) / 2) * math.sqrt(_ENOUGH_PHOTOS / used)
    floor = None if used >= _ENOUGH_PHOTOS else 2 * NormalDist().cdf(apart) - 1
    return Control(
        name="photos",
        subject=PERSON,
        status="weak" if embeds_only and used == 1 else "held",
        summary=f"The attacker had {'one photo' if used == 1 else f'{used} photos'} of each person.",
        remedy=f"Give --members and --strangers a folder of {_ENOUGH_PHOTOS} photos for each person.",
        floor=floor,
    )


def queries(subject: str, gated: str, findings: list[Finding]) -> Control:
    """Whoever asks about enough variations of a photo gets the scores back from labels (Choquette-Choo et al. 2021)."""
    asked = max(membership_of(finding).queries for finding in findings)
    scored = worst_case([f for f in findings if read_access(f.view).classes != 1 and f.view != "embedding"])
    hidden = read_access(gated).classes == 1
    return Control(
        name="queries",
        subject=subject,
        status="weak" if hidden and scored is None else "held",
        summary=f"Each photo was asked about {'once' if asked == 1 else f'{asked} times'}."
        + " With many more queries, labels reveal as much as scores." * hidden,
        remedy="Names alone cannot pass a limit that the scores behind them do not. Make the model leak less, or "
        "raise the limit."
        if scored
        else "Give the model, or record every class's score, so that the scores behind the names are audited too.",
        floor=scored.high if hidden and scored else None,
    )
