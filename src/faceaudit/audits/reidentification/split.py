"""Who is matched against whom: the attacker's gallery, and the probes that stand for the release."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from faceaudit.audits.reidentification.crops import VIEWS
from faceaudit.data.files import name_key
from faceaudit.errors import InputError, some
from faceaudit.execution.threads import prefetch
from faceaudit.recognition.matching import standardised
from faceaudit.recognition.ranks import Ranks
from faceaudit.regions.frames import Frame, thumbnail_of

_HELD_OUT = 5  # one photo in five
_ENOUGH_PEOPLE = 20
_SAME_PICTURE = 0.998  # correlation of thumbnails; saving or resizing again stays above it


@dataclass(frozen=True)
class GalleryProbeSplit:
    gallery: list[Frame]
    probes: list[Frame]
    holds_original: int = 0  # probes whose own original is in the gallery
    copies: int = 0  # gallery photos left out for being a probe
    seen_once: frozenset[str] = frozenset()  # people whose only gallery photo is their probe's original

    @cached_property
    def probe_frames(self) -> list[Frame]:
        """Each probe, followed by its track's other frames."""
        return [frame for probe in self.probes for frame in (probe, *probe.others)]

    @property
    def views(self) -> tuple[str, ...]:
        return VIEWS if len(self.index) - len(self.seen_once) > 1 else VIEWS[:1]

    def counted(self, view: str) -> np.ndarray:
        """Which probes count in a view. A scene gives its own original away, whatever the redaction."""
        return ~self._once[self.probe_person] | (view == "face")

    def ranks(self, scores: np.ndarray, view: str) -> dict[tuple[str, ...], Ranks]:
        """From the scores of `probe_frames`. Tracks are also attacked as a whole, under a variant for each way."""
        ways: dict[tuple[str, ...], np.ndarray] = {(): scores}
        sizes = np.array([1 + len(p.others) for p in self.probes for _ in p.named])
        if sizes.max() > 1:
            first = np.cumsum(sizes) - sizes
            last = np.cumsum(sizes) - 1
            singles = np.maximum(sizes - 1, 1)
            pooled = (np.add.reduceat(scores, first) - scores[last] * (sizes > 1)[:, None]) / singles[:, None]
            ways = {
                (): scores[first],
                ("pooled",): pooled,
                ("merged",): scores[last],
                ("track",): (pooled + scores[last]) / 2,
            }
        if view == "face" or not self.seen_once:
            return {way: Ranks.of(own, self.probe_person) for way, own in ways.items()}
        rows = self.counted(view)
        person = (np.cumsum(~self._once) - 1)[self.probe_person[rows]]  # renumbered
        return {way: Ranks.of(own[rows][:, ~self._once], person) for way, own in ways.items()}

    @cached_property
    def _once(self) -> np.ndarray:
        return np.isin(list(self.index), list(map(_key, self.seen_once)))

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(sorted(_people(self.gallery)))}

    @cached_property
    def gallery_person(self) -> np.ndarray:
        return self.persons(self.gallery)

    @cached_property
    def probe_person(self) -> np.ndarray:
        return self.persons(self.probes)

    def persons(self, photos: Sequence[Frame]) -> np.ndarray:
        return np.array([self.index[_key(face.person)] for photo in photos for face in photo.named])


def held_out(photos: list[Frame], folder: Path, seed: int) -> GalleryProbeSplit:
    """Whole pictures are held out, so that no attacker learns a probe's scene from someone else in it."""
    _check_gallery(photos, folder)
    left = _people(photos)
    several = sum(count > 1 for count in left.values())
    if several < max(2, min(_ENOUGH_PEOPLE, len(left) / 2)):
        return GalleryProbeSplit(photos, photos, holds_original=len(photos))
    wanted = {name: max(1, count // _HELD_OUT) for name, count in left.items()}
    chosen = set()
    for index in np.random.default_rng(seed).permutation(len(photos)):
        shown = _people([photos[index]])
        spare = all(left[name] > count for name, count in shown.items())
        if spare and any(wanted[name] > 0 for name in shown):
            chosen.add(photos[index])
            left.subtract(shown)
            wanted.update({name: wanted[name] - 1 for name in shown})
    probes = [photo for photo in photos if photo in chosen]
    if len(_people(probes)) < 2:
        return GalleryProbeSplit(photos, photos, holds_original=len(photos))
    return given([photo for photo in photos if photo not in chosen], probes, folder, folder)


def given(
    gallery: list[Frame],
    probes: list[Frame],
    gallery_folder: Path,
    probe_folder: Path,
    clear: Sequence[Frame] | None = None,
) -> GalleryProbeSplit:
    """`clear` holds the probes as they were before redaction, if they are not clear themselves."""
    _check_gallery(gallery, gallery_folder)
    left = _people(gallery)
    if not probes:
        raise InputError(f"No face in {probe_folder} was found and named. Check the folder and --faces.")
    unknown = {face.person for photo in probes for face in photo.named if _key(face.person) not in left}
    if unknown:
        raise InputError(
            f"{probe_folder} shows {len(unknown)} people with no usable photo in {gallery_folder}: "
            f"{some(sorted(map(str, unknown)), 3)}. Name them as the gallery does, add them to it, or leave "
            "strangers' `person` blank in a --faces table."
        )
    copies = _copies(clear or probes, gallery)
    # With so many, the gallery is the probes, not a set with slips.
    if len({copy for _, copy in copies}) > len(gallery) / 2:
        return GalleryProbeSplit(gallery, probes, len({probe for probe, _ in copies}))
    dropped, held = set(), set()
    for probe, copy in copies:
        shown = _people([copy])
        if copy not in dropped and all(left[name] > count for name, count in shown.items()):
            dropped.add(copy)
            left.subtract(shown)
        elif copy not in dropped:
            held.add(probe)
    kept = [photo for photo in gallery if photo not in dropped]
    return GalleryProbeSplit(kept, probes, len(held), len(dropped))


def _key(person: str | None) -> str:
    return name_key(str(person))


def _people(photos: Sequence[Frame]) -> Counter[str]:
    return Counter(_key(face.person) for photo in photos for face in photo.named)


def _check_gallery(photos: Sequence[Frame], folder: Path) -> None:
    if (people := len(_people(photos))) < 2:
        raise InputError(
            f"{folder} shows {'one person' if people else 'no face that could be found'}, and naming needs a choice "
            "between at least two people. Give a folder with one subfolder of photos per person, and check --faces."
        )


def _copies(probes: Sequence[Frame], gallery: Sequence[Frame]) -> list[tuple[Frame, Frame]]:
    """Each probe with every gallery photo of the same person that is the same picture."""

    def thumbnail(photo: Frame) -> np.ndarray:
        small = thumbnail_of(photo.pixels()) if photo.thumbnail is None else photo.thumbnail
        return standardised(small[None])[0]

    photos_of = defaultdict(list)
    for photo, look in zip(gallery, map(thumbnail, gallery), strict=True):
        for name in _people([photo]):
            photos_of[name].append((photo, look))
    return [
        (probe, photo)
        for probe, own in zip(probes, prefetch(thumbnail, probes), strict=True)
        for name in _people([probe])
        for photo, look in photos_of[name]
        if own @ look > _SAME_PICTURE
    ]
