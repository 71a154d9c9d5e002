"""Laying a video's original over its release, in space and in time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np
from av import VideoFrame

from faceaudit.data.video import Timed, Video
from faceaudit.inspection import originals as pairing
from faceaudit.regions.crops import resized
from faceaudit.regions.region import Region
from faceaudit.regions.sampling import Sample
from faceaudit.regions.square_pixels import shown, shown_size
from faceaudit.regions.track import Track

_COMPARED, _PLACED = 150, 3  # frames
_SIDE, _THUMBNAIL = 384, (32, 32)
_SAME, _OTHER = 3, 10  # grey levels up to which two thumbnails agree, and from which they differ
_SLIP = 0.1  # seconds by which another tool's frames may be early or late


@dataclass(frozen=True, eq=False)
class Original:
    video: Video
    release: Video
    placement: np.ndarray | None = (
        None  # from shares of it to shares of a cropped, turned or mirrored release
    )

    def pixels(self, frame: VideoFrame) -> np.ndarray:
        """In the release's frame, as that is shown."""
        return pairing.placed(shown(self.video, frame), self.placement, shown_size(self.release))

    def placed(self, tracks: list[Track]) -> list[Track]:
        """In the release's stored pixels, without those that were cropped away."""
        warp = np.eye(2, 3) if self.placement is None else self.placement
        size = np.array(self.release.size)

        def moved(key: Region) -> Region:
            corners = np.reshape(key.box, (2, 2)) / self.video.size
            points = np.array([(x, y, 1) for x in corners[:, 0] for y in corners[:, 1]]) @ warp.T * size
            return replace(key, box=(*points.min(axis=0).tolist(), *points.max(axis=0).tolist()))

        def inside(key: Region) -> bool:
            return bool(np.greater(key.box[2:], 0).all() and np.less(key.box[:2], size).all())

        every = (Track(list(map(moved, track.keys))) for track in tracks)
        return [track for track in every if any(map(inside, track.keys))]

    def paired[One: (Timed, Sample)](self, frames: Iterable[One]) -> Iterator[tuple[One, VideoFrame]]:
        """Each of the release's frames, with the one that showed then.

        Tools that keep every frame do not always keep its time.
        """
        originals = self.video.frames()
        by_order = len(self.video.times) == len(self.release.times)
        slack = min(float(one.step * one.time_base) for one in (self.video, self.release)) / 2
        held, following = next(originals), next(originals, None)
        for number, timed in enumerate(frames):
            while following and (number if by_order else following[0] <= timed[0] + slack):
                held, following = following, next(originals, None)
                if by_order:
                    break
            yield timed, held[1]


def lined_up(release: Video, video: Video) -> Original | None:
    """None if it shows something else, or the same at other times. It would then misplace every face."""
    end = float(release.times[-1])
    if abs(video.times[-1] - end) > max(0.5, 0.02 * end):
        return None
    original = Original(video, release)
    pairs = islice(original.paired(release.frames()), 0, None, len(release.times) // _COMPARED + 1)
    times, after, before = zip(
        *((seconds, _small(release, frame), _small(video, earlier)) for (seconds, frame), earlier in pairs),
        strict=True,
    )
    released = np.stack([_thumbnail(pixels) for pixels in after])
    probes = {len(times) * (2 * part + 1) // (2 * _PLACED) for part in range(_PLACED)}
    found = [one for probe in probes if (one := pairing.placement(before[probe], after[probe])) is not None]
    candidates = [
        (
            placement,
            np.stack([_thumbnail(pairing.placed(one, placement, after[0].shape[1::-1])) for one in before]),
        )
        for placement in (None, *found)
    ]
    placement, originals = min(candidates, key=lambda one: np.sqrt(np.abs(one[1] - released)).mean())
    if _unlike(released, originals) or _out_of_step(np.array(times), released, originals):
        return None
    return replace(original, placement=placement)


def _small(video: Video, frame: VideoFrame) -> np.ndarray:
    size = np.array(shown_size(video))
    width, height = np.maximum(size * min(1, _SIDE / size.max()), 1).round().astype(int).tolist()
    return resized(video.rgb(frame, _SIDE), (width, height))


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(resized(pixels, _THUMBNAIL), cv2.COLOR_RGB2GRAY).ravel().astype(np.int16)


def _unlike(released: np.ndarray, originals: np.ndarray) -> bool:
    """Whether most frames share neither a part nor their light and shade with the original's, outside any fill."""
    unlike = 0
    for after, before in zip(released, originals, strict=True):
        telling = np.abs(after - np.bincount(after).argmax()) > _SAME
        if telling.mean() > 0.3 and min(after[telling].std(), before[telling].std()) > 0:
            shared = (np.abs(after - before)[telling] <= _SAME).mean()
            unlike += shared < 0.2 and abs(np.corrcoef(after[telling], before[telling])[0, 1]) < 0.4
    return bool(unlike > len(released) / 2)


def _out_of_step(times: np.ndarray, released: np.ndarray, originals: np.ndarray) -> bool:
    """Whether many frames are plainly the original's of another time. A mask differs from all, and counts for none."""
    astray = 0
    for own, after in enumerate(released):
        differences = np.abs(originals - after)
        same, other = differences <= _SAME, differences > _OTHER
        gained, lost = (same & other[own]).mean(axis=1), (other & same[own]).mean(axis=1)
        astray += ((gained > 0.02) & (gained > 10 * lost) & (np.abs(times - times[own]) > _SLIP)).any()
    return bool(astray > len(released) / 4)
