"""What an audit found. Every audit yields the same `Finding`, so the gate is written once."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self

from pydantic import (
    GetJsonSchemaHandler,
    SerializeAsAny,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    model_serializer,
    model_validator,
)

from faceaudit.results.attack_id import AttackId
from faceaudit.results.kinds import AUDIT_KINDS, audit_kind
from faceaudit.results.record import Record

# `failed` shows a broken audit, so it counts even with no limit. `weak` and `not-run` only bar a pass.
type ControlStatus = Literal["held", "weak", "failed", "not-run"]
FALSE_MATCH_RATES = (1e-3, 1e-4)
_LOST_LANDMARK = 0.2  # of a face's width
MAX_RECOGNITION_LOSS = 0.05  # of rank-1, by a repair


class Interval(Record):
    """A leakage with its 95% interval: 0 is guessing, 1 is full disclosure."""

    value: float
    low: float
    high: float


class Point(Record):
    """The accuracy at `x`: tuples queried, a rank, or candidates to choose between."""

    x: int
    accuracy: float


class Detail(Record):
    """What one kind of audit says of an attack, beside its leakage."""

    KEY: ClassVar[str]  # under which a stored finding holds it

    @classmethod
    def of(cls, finding: Finding) -> Self | None:
        return finding.detail if isinstance(finding.detail, cls) else None

    def groups(self) -> Iterator[tuple[str, Interval]]:
        """The leakage of each group of people that the attack sets apart, which an average can hide."""
        return iter(())


class Finding(Record):
    """One attack on one subject in one view. Those three are a unique key."""

    subject: str
    attack: AttackId
    view: str
    gated: bool
    people: int
    accuracy: float | None
    chance: float
    leakage: Interval | None
    detail: SerializeAsAny[Detail] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_stored(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "detail" in given:
            return given
        types = _detail_types()
        details = [types[key].model_validate(given[key]) for key in types if given.get(key) is not None]
        if len(details) > 1:
            raise ValueError("a finding holds the details of several audits")
        return {key: given[key] for key in given if key not in types} | {"detail": next(iter(details), None)}

    @model_serializer(mode="wrap")
    def _to_stored(self, plain: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        stored = plain(self)
        detail = stored.pop("detail", None)
        return stored | {key: detail if kind.of(self) else None for key, kind in _detail_types().items()}

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core)
        fields = handler.resolve_ref_schema(schema)["properties"]
        del fields["detail"]
        for key, kind in _detail_types().items():
            # Always inlined. Whether it comes as a reference depends on what this process has built so far.
            stored = handler.resolve_ref_schema(handler(TypeAdapter(kind).core_schema))
            fields[key] = {"anyOf": [stored, {"type": "null"}], "default": None}
        return schema


def _detail_types() -> dict[str, type[Detail]]:
    return {kind.detail.KEY: kind.detail for kind in map(audit_kind, AUDIT_KINDS)}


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
    # Between the backbone's features of the clear pictures and of the redacted ones, as rows of length 1.
    frechet: float | None = None
    kernel: float | None = None

    @property
    def usefulness(self) -> float:
        """The mean of the measures that were taken, each on a scale from 0 to the unchanged picture's 1."""
        shares = [self.ssim if self.frechet is None else max(0.0, 1 - self.frechet)]
        if self.still_detected is not None:
            placed = max(0.0, 1 - (self.landmark_shift or 0) / _LOST_LANDMARK)
            shares += [self.still_detected, self.still_detected * placed]
        return sum(shares) / len(shares)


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
    """One that a repair tried, on photos that were held out of its fit. 0.2.0 did not hold all out."""

    dimensions: int
    contrast: float = 0.0  # how far a classifier's head is turned from the strangers who resemble each class
    leakage: float
    lowest_limit: float | None = None  # that an audit is expected to pass
    rank1: float
    affordable: bool | None = None  # it keeps within the limit on recognition lost

    def passes(self, limit: float) -> bool:
        return self.lowest_limit is not None and self.lowest_limit <= limit


class OtherLeak(Record):
    """What another audit's worst attack found, before a repair and after it."""

    kind: str
    subject: str
    before: Interval
    after: Interval
    failed: list[str]  # the controls that void either figure


class RepairSummary(Record):
    """The findings of a result that has one are the repaired model's."""

    written: str | None
    map_only: bool = False  # what is written takes the model's outputs, and not pictures
    dimensions: int
    setting: int | None = None  # which of those tried, counted from 1
    strangers: int  # in the fit
    tried: list[Setting]
    before: list[Finding]  # the worst attack at each level of access
    recognition_before: list[Recognition]
    recognition_after: list[Recognition]
    max_loss: float = MAX_RECOGNITION_LOSS
    # By attribute: a fit to half of the strangers, attacked with photos from the rest.
    growth: dict[str, list[Point]]
    strangers_needed: int | None = None  # photos of each value with which the setting should pass the limit
    linked: float | None = None  # share of people whose old and repaired templates were matched
    other_leaks: list[OtherLeak] = []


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
