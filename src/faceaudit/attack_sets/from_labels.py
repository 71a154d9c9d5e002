"""`craft --from-labels`: tuples of real photos, with no diffusion model."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faceaudit.attack_sets import pairing
from faceaudit.attack_sets.definitions import Attribute
from faceaudit.attack_sets.filter_models import Filter, load_filters, passes
from faceaudit.attack_sets.job import Job
from faceaudit.attack_sets.labelled_photos import other_labels, read_labelled
from faceaudit.attack_sets.manifest import Cell, Entry, SetSummary
from faceaudit.attack_sets.source_photos import tuple_name
from faceaudit.attack_sets.store import opened
from faceaudit.data.files import fingerprint, name_within
from faceaudit.data.photo_labels import PhotoLabels
from faceaudit.data.pictures import Picture, read_fitted
from faceaudit.errors import InputError
from faceaudit.execution.progress import note, tracked

_THUMBNAIL, _CROP = 16, 256


def match_photos(job: Job, table: Path) -> list[SetSummary]:
    labelled, attributes, values = read_labelled(job.photos, table, job.attributes)
    filters: Sequence[Filter | None] = [None] * len(attributes)
    if job.filtering.names_a_filter:
        filters = load_filters(job.filtering, attributes, job.runtime)
    matcher = _Matcher(job, labelled)
    return [matcher.write(*parts) for parts in zip(attributes, values, filters, job.folders, strict=True)]


class _Opened(NamedTuple):
    source: str
    sha256: str
    thumbnail: np.ndarray
    picture: Picture  # what is written


class _Matcher:
    """Opens each photo once for all attributes."""

    def __init__(self, job: Job, labelled: PhotoLabels) -> None:
        self.job, self.labelled, self.photos = job, labelled, labelled.photos
        self.sources = [name_within(job.photos, photo) for photo in labelled.photos]
        self.names = [tuple_name(source, job.runtime.seed) for source in self.sources]
        # By name, so that the order of the table's rows and columns changes nothing.
        self.order = np.argsort(self.names)
        self.opened: dict[int, _Opened | None] = {}

    def write(
        self, attribute: Attribute, value: np.ndarray, judge: Filter | None, folder: Path
    ) -> SetSummary:
        others, labels = other_labels(self.labelled, attribute)
        everyone = [self.order[value[self.order] == z] for z in range(len(attribute.values))]
        pools = self._pools(labels, everyone, attribute, judge)
        listed = np.concatenate(pools)
        looks = pairing.look_features(np.stack([self._get(i).thumbnail for i in listed]), value[listed])
        places = np.split(np.arange(len(listed)), np.cumsum([len(pool) for pool in pools])[:-1])
        tuples = listed[pairing.match(np.hstack([labels[listed], looks]), places, self.job.count)]
        tuples = sorted(tuples.tolist(), key=lambda row: self.names[row[0]])

        chosen = hashlib.sha256("".join(self._get(i).sha256 for row in tuples for i in row).encode())
        settings = {"method": "from-labels", "count": len(tuples), "photos": chosen.hexdigest()}
        with opened(folder, attribute, settings | self.job.settings(judge)) as store:
            for row in tuples:
                if (name := self.names[row[0]]) not in store.entries:
                    photos = dict(zip(attribute.values, map(self._get, row), strict=True))
                    cells = {z: Cell(source=photo.source, sha256=photo.sha256) for z, photo in photos.items()}
                    store.add(Entry(name=name, cells=cells), {z: one.picture for z, one in photos.items()})
            store.draw()
        balance = {
            name: (pairing.imbalance(levels, everyone), pairing.imbalance(levels, list(np.transpose(tuples))))
            for name, levels in others.items()
            if levels.size
        }
        return replace(store.summary(self.job.count), matched=True, imbalance=balance)

    def _pools(
        self, labels: np.ndarray, everyone: list[np.ndarray], attribute: Attribute, judge: Filter | None
    ) -> list[np.ndarray]:
        """Each value's usable photos, from a shortlist that grows until there are enough or no more."""
        reach = self.job.count
        while True:
            listed = pairing.shortlist(labels, everyone, reach)
            pools = self._usable(listed, judge)
            if not 0 < min(map(len, pools)) < self.job.count or 2 * reach >= min(map(len, everyone)):
                break
            reach *= 2
        faults = "unreadable, repeated"
        if self.job.crop.detector:
            faults += ", without a face"
        if judge:
            faults += ", rejected by the filter"
        for value, before, kept in zip(attribute.values, listed, pools, strict=True):
            lost = f"{len(before) - len(kept)} of {len(before)} photos for {attribute.name} `{value}`"
            if not len(kept):
                raise InputError(f"{lost} cannot be used ({faults}). Check them and their labels.")
            if len(kept) < len(before):
                note(f"Leaving out {lost} ({faults}).")
        return pools

    def _usable(self, pools: Sequence[np.ndarray], judge: Filter | None) -> list[np.ndarray]:
        """The pools without photos that are unreadable, faceless, repeated or rejected by the filter."""
        fresh = [i for i in np.concatenate(pools).tolist() if i not in self.opened]
        self.opened.update(zip(fresh, tracked("Reading photos", self._open, fresh), strict=True))
        usable, seen = [], dict[str, int]()
        for z, pool in enumerate(pools):
            readable = (i for i in pool if self.opened[i])
            kept = np.array([i for i in readable if seen.setdefault(self._get(i).sha256, i) == i], int)
            if judge and len(kept):
                probabilities = judge.probabilities([self._get(i).picture for i in kept], "Filtering")
                kept = kept[passes(probabilities, np.full(len(kept), z), self.job.filtering.threshold)]
            usable.append(kept)
        return usable

    def _open(self, index: int) -> _Opened | None:
        photo = self.photos[index]
        try:
            picture = self.job.crop.read(photo, _CROP) if self.job.crop.detector else photo
            thumbnail = read_fitted(picture, (_THUMBNAIL, _THUMBNAIL))
            return _Opened(self.sources[index], fingerprint([photo]), thumbnail, picture)
        except InputError, OSError:
            return None

    def _get(self, index: int) -> _Opened:
        product = self.opened[index]
        assert product is not None
        return product
