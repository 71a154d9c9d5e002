"""What an audit found. Both audits yield the same `Finding`, so the gate is written once."""

from typing import Literal

from faceaudit.results.record import Record

# `failed` shows a broken audit, so it counts even with no limit. `weak` and `not-run` only bar a pass.
type ControlStatus = Literal["held", "weak", "failed", "not-run"]
NEGATED = "-negated"  # ends the name of an attack that answers with its least likely value
OUTSIDE = "-outside-fit"  # ends the name of an attack on a repair that was fitted without the people attacked
FALSE_MATCH_RATES = (1e-3, 1e-4)


class Interval(Record):
    """A leakage with its 95% interval: 0 is guessing, 1 is full disclosure."""

    value: float
    low: float
    high: float


class Point(Record):
    """The accuracy at `x`: tuples queried, a rank, or candidates to choose between."""

    x: int
    accuracy: float


class ValueScore(Record):
    value: str
    people: int
    precision: float
    recall: float
    f1: float


class Inference(Record):
    """How an attack on an attribute did. Without labels, only the first three fields are known."""

    queries: int
    inferred: dict[str, int]  # classes per inferred value, and last those left undecided by a tie, if any
    stability: float | None  # share of classes on which two halves of the attack set agree
    scores: list[ValueScore] = []
    confusion: list[list[int]] = []  # rows are true values and columns inferred ones, as in `inferred`
    by_tuples: list[Point] = []


class Identification(Record):
    """How an attack on redacted pictures did."""

    adversary: Literal["naive", "parrot", "restoring"]
    probes: int
    rank5: float
    margin: float  # mean lead of the true person's score over the best other one
    unredacted: float | None  # rank-1 of the same attacker on the clear probes
    by_rank: list[Point] = []
    by_candidates: list[Point] = []


class Finding(Record):
    """One attack on one subject in one view. Those three are a unique key."""

    subject: str
    attack: str
    view: str
    gated: bool
    people: int
    accuracy: float | None
    chance: float
    leakage: Interval | None
    inference: Inference | None = None
    identification: Identification | None = None


class Control(Record):
    """Evidence that the audit could have found a leak. No `subject` or `view` means all of them."""

    name: str
    subject: str | None = None
    view: str | None = None
    status: ControlStatus
    summary: str  # what was measured, as a sentence
    remedy: str = ""  # what would settle it, shown when it stands in the way of a pass
    figures: dict[str, float] = {}
    floor: float | None = None  # it vouches only for limits at or over this leakage
    ceiling: float | None = None  # it vouches only for limits under this leakage


class Exposure(Record):
    """A fault with no rate, such as an embedded thumbnail. Any exposure fails the gate."""

    kind: str
    pictures: int
    summary: str
    remedy: str


class Utility(Record):
    """What a redaction leaves of the pictures' use."""

    subject: str
    ssim: float
    still_detected: float | None = None
    landmark_shift: float | None = None  # as a share of the face's width


class Restriction(Record):
    """What a level of access leaves of the model's use."""

    view: str
    recognised: float  # share of the --verify photos whose answer names the right person
    strangers_named: float  # share of the attack pictures whose answer names anyone


class Recognition(Record):
    """How well one group of people is recognised. The lists follow `FALSE_MATCH_RATES`; null is too few pairs."""

    group: str
    photos: int
    rank1: float
    accepts: list[float | None]
    false_matches: list[float | None]  # at the thresholds that all groups share
    thresholds: list[float | None]


class Setting(Record):
    """One that a repair tried, on the split that is kept for choosing."""

    dimensions: int
    leakage: float
    rank1: float


class RepairSummary(Record):
    """The findings of a result that has one are the repaired model's."""

    written: str | None
    dimensions: int
    strangers: int  # in the fit
    tried: list[Setting]
    before: list[Finding]  # the worst attack at each level of access
    recognition_before: list[Recognition]
    recognition_after: list[Recognition]
    # By attribute: a fit to half of the strangers, attacked with photos from the rest.
    growth: dict[str, list[Point]]


class Linking(Record):
    """How often a redacted picture is put with the other redacted pictures of its person."""

    view: str
    accuracy: float
    leakage: Interval


class ReleaseSummary(Record):
    """What was found in a release. In a video, a face is a track."""

    pictures: int
    videos: int
    faces: int
    kept: int  # declared to stay visible
    uncovered: int
    still_detectable: int  # of those that are covered
    checked: int  # files that somebody marked as checked by eye
    sample: int  # of those, the ones that were drawn at random
    sample_missed: int  # of those, the ones in which a box had to be drawn by hand
    same_detector: bool | None  # redacted and audited; null if that is not known
    # Attacked faces whose own original was the gallery; null with a gallery of names.
    seen_once: int | None = None
    seen_again: int | None = None
    linking: Linking | None = None


class AttackSetSummary(Record):
    subject: str
    values: list[str]
    tuples: int
    paired: bool
    left_out: int  # incomplete tuples, or pictures beyond the smallest pool
    best_tuples: list[Point] = []  # `x` is the tuple's position, as `--tuples` counts
    worst_tuples: list[Point] = []
