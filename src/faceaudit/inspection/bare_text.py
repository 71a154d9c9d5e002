"""Text that a release leaves legible. Only its place is ever reported."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.regions.geometry import Box, area, shared_area
from faceaudit.regions.region import TEXT, Region
from faceaudit.regions.text.detect import LEGIBLE, core_of
from faceaudit.regions.track import Track

if TYPE_CHECKING:
    from faceaudit.data.video import Video

_KEPT_SHARE = 0.8  # of a line, which a decision to keep it must take in


def legible_text(pixels: np.ndarray, kept: Sequence[Box]) -> list[Region]:
    return [line for line in LEGIBLE.find(pixels) if not _is_kept(line, kept)]


def legible_text_in_video(video: Video, kept: Sequence[Track]) -> list[Region]:
    from faceaudit.regions.video_search import Sightings, search_video

    seen = Sightings.joined([search_video(video, chunk, {TEXT: LEGIBLE}) for chunk in video.chunks])
    rows = sorted([*seen.rows[TEXT].tolist(), *seen.glimpses[TEXT].tolist()])
    lines = (Region(tuple(box), kind=TEXT, score=score, seconds=seconds) for seconds, *box, score in rows)
    return [
        line
        for line in lines
        if not _is_kept(line, [one.box(line.seconds or 0) for one in kept if one.shows(line.seconds or 0)])
    ]


def _is_kept(line: Region, kept: Sequence[Box]) -> bool:
    """A line that one search finds whole, another may find as several words."""
    core = core_of(line.box)
    return sum(shared_area(core, box) for box in kept) >= _KEPT_SHARE * area(core)
