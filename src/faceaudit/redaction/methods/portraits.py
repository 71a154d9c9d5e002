"""Putting a portrait in a face's place: turned to that face's pose, and blended with what lies around its mask."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from faceaudit.regions.crops import padded, resized, spread
from faceaudit.regions.faces.pose import Pose
from faceaudit.regions.geometry import Window

_GRID = 48  # cells across, on which smooth fields are worked out
_RIM = 0.0625  # of a mask's size: what is looked at outside it, and what is blended inside
_HEAD = (0.44, 0.7, -0.09)  # the half-width, half-height and middle of the part that is taken, hair and all
_WELL_LIT, _COLOURFUL = (
    130,
    12,
)  # levels in the whole picture, under which a portrait is dimmed and greyed to match


def framing(side: int) -> Pose:
    """Where the face lies in a portrait."""
    return Pose(side * (0.5 + 0.585j), side * 0.63, 0j)


@dataclass(frozen=True, eq=False)
class Portrait:
    pixels: np.ndarray  # RGB, square
    pose: Pose


@dataclass(frozen=True, eq=False)
class Place:
    """All that a replacement knows of the face that it replaces, in pixels of that face's window."""

    pose: Pose
    size: tuple[int, int]
    around: np.ndarray  # the surroundings' colours carried inwards, RGB of shape (_GRID, _GRID, 3)
    inwards: np.ndarray  # 0 at the mask's edge, and 1 from a rim's width inside it
    light: float
    colour: float

    @classmethod
    def of(cls, pixels: np.ndarray, holes: np.ndarray, window: Window, pose: Pose) -> Self:
        """No pixel under the `holes`, which mark every mask, is read."""
        rows, columns = window
        width, height = columns.stop - columns.start, rows.stop - rows.start
        reach = round(_RIM * _GRID)
        steps = (np.arange(-reach, _GRID + reach) + 0.5) / _GRID
        ys, xs = (np.floor(own.start + steps * (own.stop - own.start)).astype(int) for own in window)
        inside = np.outer((ys >= 0) & (ys < len(holes)), (xs >= 0) & (xs < holes.shape[1]))
        at = np.ix_(ys.clip(0, len(holes) - 1), xs.clip(0, holes.shape[1] - 1))
        known = inside & ~holes[at]
        seen = np.where(known[..., None], pixels[at], 0).astype(np.float32)
        mean = seen[known].mean(axis=0) if known.any() else np.float32(128)
        sparse = (slice(None, None, max(holes.shape) // 100 + 1),) * 2
        scene = np.array([[200, 150, 150]]) if holes[sparse].all() else pixels[sparse][~holes[sparse]]
        around = np.where(known[..., None], seen, mean + spread(seen - mean, known, 1))
        inwards = cv2.distanceTransform(np.uint8(~known), cv2.DIST_L2, 3) / (_RIM * _GRID)
        own = (slice(reach, -reach),) * 2
        return cls(
            pose.moved(1, -columns.start, -rows.start),
            (width, height),
            around[own].round().clip(0, 255).astype(np.uint8),
            inwards[own].clip(0, 1),
            float(np.clip(np.quantile(scene.max(axis=1), 0.99) / _WELL_LIT, 0.4, 1)),
            min(1.0, float(np.quantile(np.ptp(scene, axis=1), 0.98)) / _COLOURFUL),
        )

    def filled(self, portrait: Portrait) -> np.ndarray:
        """The window's new pixels."""
        steps = (np.arange(_GRID) + 0.5) / _GRID
        head = self.pose.surface(steps * self.size[0] + 1j * steps[:, None] * self.size[1])
        # Shrunken first, so that a small face does not alias.
        scale = min(1.0, abs(self.pose.axis / portrait.pose.axis))
        side = max(2, round(len(portrait.pixels) * scale))
        places = portrait.pose.moved(side / len(portrait.pixels), -0.5, -0.5).project(head)
        across, down, middle = _HEAD
        radius = np.hypot(head.real / across, (head.imag - middle) / down)
        shares = ((1.1 - radius) / 0.3).clip(0, 1) * self.inwards
        fields = np.dstack([places.real, places.imag, shares * shares * (3 - 2 * shares)]).astype(np.float32)
        x, y, weight = cv2.split(cv2.resize(fields, self.size))
        source = self._lit(resized(portrait.pixels, (side, side)))
        face = cv2.remap(source, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return cv2.blendLinear(face, resized(self.around, self.size), weight, 1 - weight)

    def _lit(self, pixels: np.ndarray) -> np.ndarray:
        mix = self.colour * np.eye(3) + (1 - self.colour) * np.array([0.3, 0.59, 0.11])
        return cv2.transform(pixels, self.light * mix)


def upright(pixels: np.ndarray, pose: Pose, side: int) -> np.ndarray:
    """The face with this pose, framed as a portrait and turned to the camera."""
    x1, y1, x2, y2 = (
        round(at + way * abs(pose.axis) * 1.3)
        for way in (-1, 1)
        for at in (pose.centre.real, pose.centre.imag)
    )
    close = resized(padded(pixels, (x1, y1, x2, y2)), (2 * side, 2 * side))
    pose = pose.moved(1, -x1, -y1).moved(2 * side / max(x2 - x1, 1), -0.5, -0.5)
    steps = np.arange(side) + 0.5
    places = pose.project(framing(side).surface(steps + 1j * steps[:, None])).astype(np.complex64)
    return cv2.remap(
        close, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def sketch(side: int, rng: np.random.Generator) -> np.ndarray:
    """Hair, skin, eyes and a mouth in random shades. From it, any model draws a face in the same framing."""
    steps = np.arange(side) + 0.5
    head = framing(side).surface(steps + 1j * steps[:, None])
    skin = np.array([235, 190, 165]) * rng.uniform(0.55, 1) ** np.array([1, 1.2, 1.4])
    pixels = np.full((side, side, 3), rng.uniform(50, 130))
    ovals = [
        (-0.2j, 0.5, 0.6, np.array([150, 115, 80]) * rng.uniform(0.15, 1)),
        (0.5j, 0.25, 0.4, 0.8 * skin),
        (-0.06j, 0.35, 0.5, skin),
        *((way * 0.16 - 0.14j, 0.07, 0.03, 0.3 * skin) for way in (-1, 1)),
        (0.05j, 0.06, 0.025, 0.75 * skin),
        (0.225j, 0.12, 0.035, skin * (0.8, 0.55, 0.6)),
    ]
    for middle, across, down, colour in ovals:
        pixels[np.hypot((head - middle).real / across, (head - middle).imag / down) < 1] = colour
    return cv2.GaussianBlur(pixels.astype(np.uint8), (0, 0), side / 80)
