"""Decoded frames as a player shows them: field by field, and fitted into one window."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, groupby
from typing import Any, Self

import av
from av.filter import Graph

FULL_RANGE, LIMITED_RANGE = 2, 1
_UNSPECIFIED, _BT_601 = 2, 6

# A timestamp, the frame, and how much wider than tall its pixels are shown.
type Stamped = tuple[int, av.VideoFrame, Fraction]


@dataclass(frozen=True)
class Canvas:
    """A frame's shape and colours, as stored. A video has one, whatever its frames do."""

    size: tuple[int, int]
    aspect: Fraction
    bits: int
    full_range: bool
    matrix: int
    primaries: int
    transfer: int

    @classmethod
    def of(cls, frame: av.VideoFrame, aspect: Fraction = Fraction(1)) -> Self:
        pixels = frame.format
        rgb = pixels.is_rgb or pixels.has_palette
        return cls(
            (frame.width, frame.height),
            aspect,
            10 if pixels.components[0].bits > 8 else 8,
            frame.color_range == FULL_RANGE and not rgb,
            _BT_601 if rgb else frame.colorspace or _UNSPECIFIED,
            frame.color_primaries,
            frame.color_trc,
        )

    def fitted(self, frames: Iterable[Stamped]) -> Iterator[Stamped]:
        """A frame of another shape is scaled to fit, and centred between black bars."""
        for own, run in groupby(frames, lambda one: self.of(one[1], one[2])):
            if replace(own, primaries=self.primaries, transfer=self.transfer) == self:
                yield from run
                continue
            graph = None
            for stamp, frame, _ in run:
                graph = graph or _graph(frame, *self._filters(own))
                graph.vpush(frame)
                yield stamp, graph.vpull(), self.aspect

    def _filters(self, own: Canvas) -> list[str]:
        width, height = self.size
        across = own.size[0] * own.aspect / self.aspect
        zoom = min(width / across, Fraction(height, own.size[1]))
        colours = f"out_range={'pc' if self.full_range else 'tv'}"
        if _UNSPECIFIED not in (own.matrix, self.matrix):
            colours += f":out_color_matrix={self.matrix}"
        return [
            f"scale={max(1, round(across * zoom))}:{max(1, round(own.size[1] * zoom))}:{colours}",
            f"format={'yuv444p' if self.bits == 8 else 'yuv444p10le'}",  # whose bars may be of any width
            f"pad={width}:{height}:-1:-1",
        ]


def field_pairs(frames: Iterable[Stamped], parity: str) -> Iterator[tuple[Stamped, Stamped]]:
    """A whole picture from each of a frame's fields. With `auto` parity, a progressive frame is both of its own.

    yadif, not bwdif, which would print the fine detail of a face onto the frame after a cut.
    """
    for _, run in groupby(frames, lambda one: (one[1].width, one[1].height, one[1].format.name)):
        waiting: deque[Stamped] = deque()
        graph = None
        for number, one in enumerate(chain(run, [None])):
            if one:
                graph = graph or _graph(one[1], f"yadif=mode=send_field:parity={parity}")
                one[1].pts = number
                waiting.append(one)
            assert graph
            graph.vpush(one[1] if one else None)
            while len(waiting) > bool(one):  # it looks one frame ahead
                stamp, frame, aspect = waiting.popleft()
                first, second = graph.vpull(), graph.vpull()
                if parity == "auto" and not frame.interlaced_frame:
                    first = second = frame
                yield (stamp, first, aspect), (stamp, second, aspect)


def _graph(frame: av.VideoFrame, *filters: str) -> Any:
    graph = Graph()
    source = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/25"
        f":colorspace={frame.colorspace}:range={frame.color_range}",
    )
    nodes = (graph.add(*text.split("=", 1)) for text in (*filters, "buffersink"))
    graph.link_nodes(source, *nodes).configure()
    return graph
