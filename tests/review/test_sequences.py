"""Whatever is done, in whatever order: what was drawn is covered, and a face shows only by a decision on it."""

import random
from collections import defaultdict
from contextlib import suppress
from itertools import count

import pytest

from faceaudit.redaction.destination import Destination
from faceaudit.regions.box_entries import version_of
from tests.people import write
from tests.review.reviewing import scene

pytestmark = pytest.mark.slow

SEED = 0
FACE = (36, 36)
PLACES = [(x, y) for x in range(70, 180, 30) for y in (10, 50, 90)]


class Killed(BaseException):
    pass


class Sequence:
    """Every photo has its face in the same place, so that a decision which reached another photo would show."""

    def __init__(self, review, seed, monkeypatch):
        self.review, self.chance, self.monkeypatch = review, random.Random(seed), monkeypatch
        self.photos, self.away, self.numbers = {}, [], count()  # photos by their files' names
        self.drawn, self.uncovered = defaultdict(set), set()
        for path in (review.folder / "in").iterdir():
            path.unlink()
        for name in "abc":
            self.put(f"{name}.png", next(self.numbers))
        review.open()
        self.listed = dict(self.photos)

    def put(self, name, photo):
        write(self.review.folder / "in" / name, scene(photo, FACE))
        self.away += [self.photos[name]] if name in self.photos else []
        self.photos[name] = photo

    def take(self, name):
        (self.review.folder / "in" / name).unlink()
        return self.photos.pop(name)

    def any_name(self):
        return f"{self.chance.choice('abcde')}.png"

    def edit(self):
        if not (names := [name for name, photo in self.photos.items() if self.listed.get(name) == photo]):
            return
        review, name = self.review, self.chance.choice(names)
        review.find(name)
        photo, undone = self.photos[name], self.chance.random() < 0.25
        before = review.rows(name)
        if self.chance.random() < 0.5:
            x, y = self.chance.choice(PLACES)
            review.drag((x, y), (x + 20, y + 20))
            self.drawn[photo] |= set() if undone else {(x + 10, y + 10)}
        else:
            review.drag(FACE)
            review.press(key := self.chance.choice(["k", "x", "Delete", "a"]))
            if not undone and review.rows(name) != before:
                (self.uncovered.discard if key == "a" else self.uncovered.add)(photo)
        if undone and review.rows(name) != before:
            review.press("z")

    def rename(self):
        """Onto a name that is taken, the two swap."""
        old, new = self.chance.choice(sorted(self.photos)), self.any_name()
        photo = self.take(old)
        if new in self.photos:
            self.put(old, self.take(new))
        self.put(new, photo)

    def remove(self):
        if len(self.photos) > 2:
            self.away.append(self.take(self.chance.choice(sorted(self.photos))))

    def add(self):
        """A new photo or one that comes back, perhaps in place of another."""
        returns = self.away and self.chance.random() < 0.6
        self.put(self.any_name(), self.away.pop(0) if returns else next(self.numbers))

    def kill(self):
        """Perhaps in the middle of an update, just before any of its files is put in place."""
        make_way, left = Destination._make_way, count(self.chance.randrange(6), -1)

        def dying(*given):
            if next(left) <= 0:
                raise Killed
            make_way(*given)

        with self.monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Destination, "_make_way", dying)
            self.review.session.update()
        self.review.open()
        self.listed = {
            file.entry.name: self.photos[file.entry.name]
            for file in self.review.session.files.values()
            if file.entry.picture and file.version == version_of(file.entry.picture)
        }
        if "up to date" in self.review.text("status"):
            self.check()

    def rerun(self):
        if self.chance.random() < 0.5:
            self.review.redact()
        self.review.update()
        self.listed = dict(self.photos)
        self.check()

    def check(self):
        for path in (self.review.folder / "out").iterdir():
            photo = self.photos[path.name]
            assert all(self.review.black(path.name, *self.drawn[photo]))
            assert self.review.black(path.name, FACE) == [photo not in self.uncovered]
        assert all(
            (self.review.folder / "out" / name).exists()
            for name, photo in self.photos.items()
            if self.drawn[photo]
        )


def test_no_sequence_loses_a_box_or_uncovers_a_face(review, monkeypatch):
    one = Sequence(review, SEED, monkeypatch)
    steps = [one.edit] * 10 + [one.rename, one.add, one.kill, one.rerun] * 3 + [one.remove]
    one.chance.shuffle(steps)
    for step in (one.edit, *steps, one.rerun):
        step()
    assert any(one.drawn.values())
