"""Drawn people, so that the demo and the tests need no real face."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

SIDE = 64
HAIR = {"black": (30, 26, 28), "blond": (226, 196, 112), "brown": (122, 72, 38), "gray": (178, 180, 186)}
VALUES = {"eyeglasses": ["eyeglasses", "no_eyeglasses"], "hair_color": list(HAIR)}
_CANVAS = 2 * SIDE  # drawn large and scaled down, for soft edges


class Person(NamedTuple):
    hair_color: str
    eyeglasses: str
    traits: tuple[float, ...]  # from 0 to 1: the shapes and colours that make up the identity

    def having(self, attribute: str, value: str) -> Person:
        return (
            self._replace(hair_color=value) if attribute == "hair_color" else self._replace(eyeglasses=value)
        )


def invent_people(count: int, rng: np.random.Generator) -> list[Person]:
    """As many of each value as the count allows, in random order."""
    columns = {name: rng.permutation(np.resize(values, count)).tolist() for name, values in VALUES.items()}
    return [
        Person(columns["hair_color"][i], columns["eyeglasses"][i], tuple(rng.random(14)))
        for i in range(count)
    ]


def draw(person: Person, occasion: int) -> np.ndarray:
    """An RGB picture. The occasion seeds the pose, light, clothes and background."""
    rng = np.random.default_rng(occasion)
    tone, flush, wide, tall, apart, eye, brow, nose, lips, fringe, length, *iris = person.traits
    canvas = Image.new("RGB", (_CANVAS, _CANVAS), tuple(rng.integers(110, 220, 3).tolist()))
    pen = ImageDraw.Draw(canvas)
    scale = rng.uniform(0.96, 1.04)
    across, down = _CANVAS / 2 + rng.uniform(-2.5, 2.5, 2)

    def box(x: float, y: float, half_width: float, half_height: float) -> tuple[float, ...]:
        x, y = across + scale * x, down + scale * y
        dx = scale * half_width
        dy = scale * half_height
        return x - dx, y - dy, x + dx, y + dy

    def colour(*channels: float) -> tuple[int, ...]:
        return tuple(int(np.clip(channel, 0, 255)) for channel in channels)

    skin = np.array([125 + 120 * tone, 80 + 125 * tone - 25 * flush, 55 + 130 * tone - 15 * flush])
    hair = colour(*np.add(HAIR[person.hair_color], rng.normal(0, 5, 3)))
    width, height = 27 + 10 * wide, 36 + 9 * tall
    pen.ellipse(box(0, 76, 56, 28), colour(*rng.integers(30, 220, 3)))
    pen.rounded_rectangle(box(0, -22 + 19 * length, width + 10, 30 + 19 * length), 28, hair)
    pen.ellipse(box(0, 7, width, height), colour(*skin))
    pen.chord(box(0, -17 - 7 * fringe, width + 2, 24), 180, 360, hair)
    for side in (-1, 1):
        x = side * (11 + 7 * apart)
        pen.ellipse(box(x, 0, 5 + 3 * eye, 3 + 3 * eye), "white")
        pen.ellipse(box(x, 0, 3 + 1.5 * eye, 3 + 1.5 * eye), colour(*(170 * np.array(iris))))
        pen.rectangle(box(x, -10 - 3 * brow, 7, 0.7 + 1.5 * brow), colour(*0.4 * skin))
        if person.eyeglasses == "eyeglasses":
            pen.rounded_rectangle(box(x, 0, 11, 9), 5, outline=(20, 20, 30), width=3)
    pen.ellipse(box(0, 12 + 4 * nose, 3 + 4 * nose, 5 + 2 * nose), colour(*0.8 * skin))
    mouth = box(0, 27 + 4 * tall, 7 + 10 * lips, rng.uniform(4, 7))
    pen.chord(mouth, 0, 180, colour(110 + 90 * flush, 40, 55))
    lit = np.asarray(canvas.reduce(2)) * rng.uniform(0.92, 1.08) + rng.normal(0, 3, (SIDE, SIDE, 1))
    return lit.clip(0, 255).astype(np.uint8)
