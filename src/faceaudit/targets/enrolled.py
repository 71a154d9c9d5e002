"""People who are enrolled from a folder of their photos."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceaudit.data.files import fingerprint
from faceaudit.data.people import read_people
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.recognition.halving import Run
from faceaudit.results.result import Input
from faceaudit.targets.enrolment import Enrolment
from faceaudit.targets.target import Target
from faceaudit.targets.verify import Verification, choose_photos, class_indices

_LEAST_RIVALS = 12  # people that a photo is matched against while the preprocessing is sought


@dataclass(frozen=True, eq=False)
class EnrolledPhotos:
    people: dict[str, list[Path]]
    input: Input
    verification: Verification | None
    notes: list[str]
    width = None

    @property
    def names(self) -> list[str]:
        return list(self.people)

    @property
    def classes(self) -> int:
        return len(self.people)

    @property
    def photos(self) -> list[Path]:
        return [photo for own in self.people.values() for photo in own]

    def match(self, run: Run, probes: list[Path], right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A `Matcher` that enrols only a few rivals, from one photo each."""
        assert self.verification
        shown = set(self.verification.photos)
        everyone = list(self.people.values())
        # Those whose photos come next are the rivals, since a later round would have to run them anyway.
        rivals = self.verification.classes[:_LEAST_RIVALS]
        known = np.unique([*right, *rivals, *range(2 * (len(set(rivals)) < 2))])
        first = [next(photo for photo in everyone[one] if photo not in shown) for one in known]
        gallery = Gallery.enrol(unit(run(first)), np.arange(len(known)), centred=True)
        return gallery.by_template(unit(run(probes))), np.searchsorted(known, right)

    def enrolled_in(self, target: Target) -> Target:
        target = replace(target, enrolled_photos=self.photos)
        person = np.repeat(np.arange(len(self.people)), list(map(len, self.people.values())))
        return replace(target, enrolment=Enrolment(target.outputs(self.photos, "Enrolling"), person))


def read_enrolled(folder: Path, verify: Path | None, seed: int) -> EnrolledPhotos:
    people = {name: photos for name, photos in read_people(folder).items() if photos}
    if len(people) < 2:
        raise InputError(f"{folder} enrols only one person. Give a folder of photos for each of several.")
    photos = [photo for own in people.values() for photo in own]
    digests = dict(zip(photos, prefetch(lambda photo: fingerprint([photo]), photos), strict=True))
    verification = _other_photos(verify, list(people), set(digests.values()), seed) if verify else None
    notes = []
    if not verification and (verification := _held_out(folder, people, digests, seed)):
        notes = [
            f"To verify, {len(verification.photos)} enrolled photos were matched with templates made without them."
        ]
    if verify and not verification:
        raise InputError(
            f"Every photo in {verify} is also enrolled, and nobody has a second one to hold out. "
            "Give --verify other photos."
        )
    return EnrolledPhotos(people, Input.of("enrolled", folder, photos), verification, notes)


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
    rng = np.random.default_rng(seed)
    copies = Counter(digests.values())
    single = {
        name: [p for p in own if copies[digests[p]] == 1 and len(own) > 1] for name, own in people.items()
    }
    chosen = {name: [own[rng.integers(len(own))]] if own else [] for name, own in single.items()}
    return choose_photos(folder, chosen, list(range(len(people))), seed) if any(chosen.values()) else None
