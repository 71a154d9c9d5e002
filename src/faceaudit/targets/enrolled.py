"""An embedding model with enrolled people: each person's template is a class."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from faceaudit.data.files import fingerprint
from faceaudit.data.people import read_people
from faceaudit.data.pictures import Change
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.results.findings import Control
from faceaudit.results.result import Input
from faceaudit.targets import controls
from faceaudit.targets.local import LocalTarget, assumptions
from faceaudit.targets.race import Run
from faceaudit.targets.search import find_preprocessing
from faceaudit.targets.verify import Verification, choose_photos, class_indices

# Cosines become logits at about the scale that margin-based face losses use.
_COSINE_SCALE = 30.0
_LEAST_RIVALS = 12  # people that a photo is matched against while the preprocessing is sought


@dataclass(frozen=True, eq=False)
class EnrolledTarget(LocalTarget):
    photos: list[Path]
    person: np.ndarray  # of each photo
    held_out: bool  # the verification's photos are among the enrolled ones

    def scores(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        return _COSINE_SCALE * self._gallery.by_template(unit(self.outputs(pictures, label, change)))

    def controls(self, asked: Mapping[str, Sequence[Path]]) -> list[Control]:
        unaligned = self.found.preprocessing.align == "none" and not self.found.tried_aligning
        return [
            controls.recognition(self, self.found.better, unaligned),
            *self._faces_found(asked, {"enrolled photos": self.photos}),
        ]

    @cached_property
    def verified(self) -> np.ndarray:
        """A held-out photo is matched with templates that lack it. The attacks face the whole templates."""
        if not (self.held_out and self.verification):
            return self.scores(self.verification.photos if self.verification else [], "Verifying")
        shown = self.verification.photos
        row = {photo: index for index, photo in enumerate(self.photos)}
        rest = np.isin(np.arange(len(self.photos)), [row[photo] for photo in shown], invert=True)
        gallery = Gallery.enrol(self._embeddings[rest], self.person[rest], centred=True)
        return _COSINE_SCALE * gallery.by_template(self._embeddings[[row[photo] for photo in shown]])

    @cached_property
    def _embeddings(self) -> np.ndarray:
        remembered = set(self.verification.photos) if self.verification else set()
        return unit(self.outputs(self.photos, "Enrolling", remembered=remembered))

    @cached_property
    def _gallery(self) -> Gallery:
        return Gallery.enrol(self._embeddings, self.person, centred=True)


def enrolled_target(engine: Engine, folder: Path, verify: Path | None, runtime: Runtime) -> EnrolledTarget:
    people = {name: photos for name, photos in read_people(folder).items() if photos}
    if len(people) < 2:
        raise InputError(f"{folder} enrols only one person. Give a folder of photos for each of several.")
    photos = [photo for own in people.values() for photo in own]
    digests = dict(zip(photos, prefetch(lambda photo: fingerprint([photo]), photos), strict=True))
    verification = (
        _other_photos(verify, list(people), set(digests.values()), runtime.seed) if verify else None
    )
    held_out = verification is None
    verification = verification or _held_out(folder, people, digests, runtime.seed)
    if verify and not verification:
        raise InputError(
            f"Every photo in {verify} is also enrolled, and nobody has a second one to hold out. "
            "Give --verify other photos."
        )
    shown = set(verification.photos) if verification else set()
    first = [next(photo for photo in own if photo not in shown) for own in people.values()]

    def match(run: Run, probes: list[Path], right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Those whose photos come next are the rivals, since a later round would have to run them anyway.
        rivals = verification.classes[:_LEAST_RIVALS] if verification else right
        known = np.unique([*right, *rivals, *range(2 * (len(set(rivals)) < 2))])
        gallery = Gallery.enrol(unit(run([first[one] for one in known])), np.arange(len(known)), centred=True)
        return gallery.by_template(unit(run(probes))), np.searchsorted(known, right)

    found = find_preprocessing(engine, runtime, verification, match, embeds=True)
    notes = assumptions(engine.model, found)
    if held_out and verification:
        notes.append(
            f"To verify, {len(shown)} enrolled photos were matched with templates made without them."
        )
    person = np.repeat(np.arange(len(people)), list(map(len, people.values())))
    inputs = [engine.model.input, Input.of("enrolled", folder, photos)]
    return EnrolledTarget(
        len(people), list(people), inputs, verification, notes, engine, found, photos, person, held_out
    )


def _other_photos(folder: Path, names: list[str], enrolled: set[str], seed: int) -> Verification | None:
    """An enrolled photo would match itself."""
    people = {
        name: [p for p in own if fingerprint([p]) not in enrolled]
        for name, own in read_people(folder).items()
    }
    indices = class_indices(folder, list(people), len(names), names)
    return choose_photos(folder, people, indices, seed) if any(people.values()) else None


def _held_out(
    folder: Path, people: Mapping[str, list[Path]], digests: Mapping[Path, str], seed: int
) -> Verification | None:
    """One photo of everyone who has several. A photo with a copy would match that."""
    rng, copies = np.random.default_rng(seed), Counter(digests.values())
    single = {
        name: [p for p in own if copies[digests[p]] == 1 and len(own) > 1] for name, own in people.items()
    }
    chosen = {name: [own[rng.integers(len(own))]] if own else [] for name, own in single.items()}
    return choose_photos(folder, chosen, list(range(len(people))), seed) if any(chosen.values()) else None
