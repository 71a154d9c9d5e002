"""An embedding model with enrolled people: each person's template is a class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceaudit.data.files import fingerprint
from faceaudit.data.people import read_people
from faceaudit.data.pictures import Change
from faceaudit.engine.inference import Engine
from faceaudit.errors import InputError
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.results.result import Input
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.search import Run, find_preprocessing, run_shared
from faceaudit.targets.verify import Verification, choose_photos, class_indices

# Cosines become logits at about the scale that margin-based face losses use.
_COSINE_SCALE = 30.0


@dataclass(frozen=True, eq=False)
class EnrolledTarget(LocalTarget):
    gallery: Gallery

    def scores(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        return _COSINE_SCALE * self.gallery.by_template(unit(self.outputs(pictures, label, change)))


def enrolled_target(engine: Engine, folder: Path, verify: Path | None, seed: int) -> EnrolledTarget:
    people = {name: photos for name, photos in read_people(folder).items() if photos}
    if len(people) < 2:
        raise InputError(f"{folder} enrols only one person. Give a folder of photos for each of several.")
    each, photos = list(people.values()), [photo for own in people.values() for photo in own]
    verification = _verification(verify, people, seed) if verify else None

    def match(run: Run, shown: list[Path], right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known, columns = np.unique(right, return_inverse=True)
        gallery = Gallery.enrol(
            unit(run([each[person][0] for person in known])), np.arange(len(known)), centred=True
        )
        return gallery.by_template(unit(run(shown))), columns

    preprocessing, better, notes = find_preprocessing(engine, verification, match)
    person = np.repeat(np.arange(len(each)), list(map(len, each)))
    gallery = Gallery.enrol(
        unit(run_shared(engine, photos, preprocessing, "Enrolling")), person, centred=True
    )
    inputs = [engine.model.input, Input.of("enrolled", folder, photos)]
    return EnrolledTarget(
        len(people), list(people), inputs, verification, notes, engine, preprocessing, better, gallery
    )


def _verification(folder: Path, enrolled: Mapping[str, list[Path]], seed: int) -> Verification:
    taken = {fingerprint([photo]) for own in enrolled.values() for photo in own}
    people = {
        name: [p for p in own if fingerprint([p]) not in taken] for name, own in read_people(folder).items()
    }
    indices = class_indices(folder, list(people), len(enrolled), list(enrolled))
    if not any(people.values()):
        raise InputError(
            f"Every photo in {folder} is also enrolled, and would match itself. Give --verify other photos."
        )
    return choose_photos(folder, people, indices, seed)
