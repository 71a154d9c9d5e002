"""The third step: what is under test, each with the gallery as its attacker would redact it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from faceaudit.audits.reidentification.attack import Subject
from faceaudit.audits.reidentification.crops import as_redacted
from faceaudit.audits.reidentification.detail import RELEASED
from faceaudit.audits.reidentification.external_tool import stand_ins, through_command
from faceaudit.audits.reidentification.selection import Selection
from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.k_same import checked_k
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import COMPARED, Method
from faceaudit.regions.frames import Frame
from faceaudit.regions.people.detect import PersonDetector
from faceaudit.regions.pictures import Pictures
from faceaudit.results.findings import Control


@dataclass(frozen=True)
class Subjects:
    tested: list[Subject] = field(default_factory=list)
    controls: list[Control] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def method_subjects(
    people: GalleryProbeSplit, named: Sequence[Method], sweep: bool, redactor: Redactor, covers_people: bool
) -> Subjects:
    detector = PersonDetector() if covers_people else None
    bodies = cache(lambda frame: detector.find(frame.pixels())) if detector else None

    @cache
    def subject(method: Method) -> Subject:
        # The attacker cannot know the release's seed, so the gallery's is another.
        sides = enumerate((people.probes, people.gallery), start=2 * redactor.runtime.seed)
        shown, known = (as_redacted(frames, method, redactor, seed, bodies) for seed, frames in sides)
        blanked = subject(Method.parse("black-box")) if method.kind.replaces else None
        return Subject(method.text, method in named, shown, [known], method, blanked)

    return Subjects(list(map(subject, _methods(named, sweep, people, redactor.mask))))


def release_subject(people: GalleryProbeSplit, selection: Selection, command: list[str] | None) -> Subjects:
    method, mask = selection.made_by, selection.mask
    imitated = len(selection.released) < len(people.gallery)
    notes, found = [], []
    if method:  # the test is then the one that --method would make
        galleries = [as_redacted(people.gallery, method, Redactor(mask), 0)]
        notes.append(
            f"The release is what --method {method.text} --region {mask.region} --shape {mask.shape} --margin "
            f"{mask.margin:g} makes of the originals, so the attacker redacts the gallery in that way."
        )
    else:
        imitations = stand_ins(people.gallery, mask)[: None if imitated else 1]
        galleries = [_as_released(one, selection.released) for one in imitations]
    if command:  # the others stay beside the tool, so that the wrong command cannot make the attack weaker
        by_tool, control = through_command(people.gallery, command)
        galleries, found = [by_tool, *galleries], [control]
    elif imitated and not method:
        notes.append("Our own methods stood in for the release's tool. --command runs the tool itself.")
    released = Subject(RELEASED, True, Pictures(people.probe_frames), galleries, method)
    return Subjects([released], found, notes)


def _methods(named: Sequence[Method], sweep: bool, people: GalleryProbeSplit, mask: Mask) -> list[Method]:
    count = len(set(people.probe_person.tolist()))
    methods = list(named) or [m for m in map(Method.parse, COMPARED) if count > 1 or not m.kind.averages]
    for method in methods:
        if method.kind.averages:
            checked_k(method.size, count)
    if sweep:
        boxes = [(mask.box(face.box), frame.scale) for frame in people.probes for face in frame.named]
        width = float(np.median([(box[2] - box[0]) / scale for box, scale in boxes]))
        methods += [step for method in methods for step in method.sweep(width, count)]
    return list(dict.fromkeys(methods))


def _as_released(imitated: Pictures, released: Mapping[Frame, Frame]) -> Pictures:
    if not released:
        return imitated
    return Pictures(
        imitated.frames,
        lambda frame: released[frame].pixels() if frame in released else imitated.shown(frame),
    )
