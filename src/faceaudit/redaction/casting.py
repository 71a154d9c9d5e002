"""From the folders and options of a test to its subjects, ready to be attacked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.errors import InputError, some
from faceaudit.redaction import controls, lineup
from faceaudit.redaction.framings import Pictures, framings_for
from faceaudit.redaction.locator import Locator
from faceaudit.redaction.methods.k_same import checked_k
from faceaudit.redaction.methods.painting import Studio
from faceaudit.redaction.methods.table import COMPARED, Method
from faceaudit.redaction.photos import Photo
from faceaudit.redaction.released.inspection import Release, inspect
from faceaudit.redaction.released.parrots import stand_ins, through_command
from faceaudit.redaction.released.strays import other_files
from faceaudit.redaction.subjects import Subject, redacted
from faceaudit.redaction.trials import Trials
from faceaudit.results.findings import Control
from faceaudit.results.result import Input

if TYPE_CHECKING:
    from faceaudit.engine.inference import Engine


@dataclass
class Cast:
    """Gathers the subjects of a test, and what is learned about its inputs on the way."""

    locator: Locator
    studio: Studio
    recognizers: Mapping[str, "Engine"]
    seed: int
    subjects: list[Subject] = field(default_factory=list)
    trials: Trials | None = None
    release: Release | None = None
    inputs: list[Input] = field(default_factory=list)
    controls: list[Control] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def gated(self) -> list[Subject]:
        return [subject for subject in self.subjects if subject.gated]

    def add_methods(self, named: Sequence[Method], sweep: bool, gallery: Path, probes: Path | None) -> None:
        if any(method.name == "generative" for method in named):
            model = self.studio.inpainter.source  # with no model, this stops the test before any reading
            digest = None if model.revision else model.identity()
            self.inputs.append(Input(role="diffusion-model", name=Path(model.name).name, sha256=digest))
        known = self._read("gallery", gallery)
        shown = self._read("probes", probes) if probes else known
        self._check_coverage(shown)
        if probes:
            people = lineup.given(_named(known), _named(shown), gallery, probes)
        else:
            people = lineup.held_out(_named(known), gallery, self.seed)
        trials = self._prepare(people, Pictures(people.probes))
        count = len(set(people.probe_person.tolist()))
        methods = list(named) or [
            Method.parse(name) for name in COMPARED if count > 1 or "k-same" not in name
        ]
        for method in methods:
            if method.kind.size == "K":
                checked_k(method.size, count)
        if sweep:
            boxes = [
                (self.studio.cover.box(s.box), photo.scale) for photo in people.probes for s in photo.named
            ]
            width = float(np.median([(box[2] - box[0]) / scale for box, scale in boxes]))
            methods += [step for method in methods for step in method.sweep(width, count)]

        def subject(method: Method) -> Subject:
            # The attacker cannot know the release's seed, so the gallery's is another.
            sides = enumerate((people.probes, people.gallery))
            seen, parrot = (redacted(photos, method, self.studio, 2 * self.seed + i) for i, photos in sides)
            return Subject(method.text, method in named, trials, seen, [parrot])

        made = {method.text: subject(method) for method in dict.fromkeys(methods)}
        blanked = made.get("black-box") or subject(Method.parse("black-box"))
        for method in methods:
            made[method.text].blanked = blanked if method.kind.replaces else None
        self.subjects = list(made.values())

    def add_release(
        self, folder: Path, gallery: Path | None, originals: Path | None, command: list[str] | None
    ) -> None:
        known = _named(self._read("gallery", gallery)) if gallery else []
        names = {str(spot.person) for photo in known for spot in photo.named}
        self.release = release = inspect(folder, originals, self.locator, names)
        photos = list(release.items)
        self.inputs.append(Input.of("released", folder, [photo.path for photo in photos]))
        if originals:
            self.inputs.append(
                Input.of("originals", originals, [i.original for i in release.items.values() if i.original])
            )
        self.controls += [*release.controls(), other_files(folder, [photo.path for photo in photos])]
        if not gallery:
            summary = "With no gallery, nobody tried to name the people."
            self.controls.append(
                Control(name="gallery", status="not-run", summary=summary, remedy="Give --gallery DIR.")
            )
            self.notes.append(summary)
            return
        self._check_coverage(photos)
        probes = _named(photos)
        before = [
            replace(photo, path=release.items[photo].original or photo.path, kept=None, thumbnail=None)
            for photo in probes
        ]
        people = lineup.given(known, probes, gallery, folder, before if originals else None)
        trials = self._prepare(people, release.clear(probes))
        # The stand-ins stay beside the tool, so that the wrong command cannot make the attack weaker.
        parrots = stand_ins(people.gallery, self.studio.cover)
        if command:
            parrot, control = through_command(people.gallery, command)
            parrots.insert(0, parrot)
            self.controls.append(control)
        else:
            self.notes.append(
                "Our own methods stood in for the release's tool. --command runs the tool itself."
            )
        self.subjects = [Subject("released", True, trials, Pictures(probes), parrots)]

    def _read(self, role: str, folder: Path) -> list[Photo]:
        photos = self.locator.read(folder, f"Reading the {role}")
        self.inputs.append(Input.of(role, folder, [photo.path for photo in photos]))
        if (used := self.locator.within(folder).mode) != self.locator.mode:
            self.notes.append(f"The table has no boxes for the {role}, so --faces {used} was used there.")
        return photos

    def _check_coverage(self, photos: Sequence[Photo]) -> None:
        table = self.locator.table
        if table and len(table.unmatched) > len(table.spots):
            raise InputError(
                f"Most files in {table.path} were not found, such as {some(table.unmatched, 2)}. Check the paths."
            )
        if self.locator.mode in ("detect", "table") or not all(photo.named for photo in photos):
            self.controls.append(controls.coverage(photos, bool(table and table.names_people)))

    def _prepare(self, people: lineup.Lineup, clear: Pictures | None) -> Trials:
        mode, cover = self.locator.mode, self.studio.cover
        framings = framings_for(cover, mode in ("detect", "table"), self.locator.detector)
        self.trials = Trials(
            people, clear, framings, self.recognizers, mode == "whole" and cover.shape == "rectangle"
        )
        return self.trials


def _named(photos: Sequence[Photo]) -> list[Photo]:
    return [photo for photo in photos if photo.named]
