"""Redacting videos in two passes, one to search and one to encode. Each finished chunk is kept for a rerun."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.output import atomic, write_text
from faceaudit.data.video import Chunk, Video, read_video
from faceaudit.data.video_output import Coding, Planes, join_segments, write_segment
from faceaudit.errors import InputError
from faceaudit.execution.distributed import gather, is_main, processes, rank
from faceaudit.execution.progress import progress
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.regions_to_cover import RegionFinder
from faceaudit.redaction.resume import Journal, RedactedPicture, file_states
from faceaudit.redaction.seals import Sealer
from faceaudit.redaction.video.consent import with_consent
from faceaudit.redaction.video.patches import covered_patches
from faceaudit.redaction.video.track_redactor import TrackRedactor
from faceaudit.regions.box_rows import CHANGED
from faceaudit.regions.track import TOLERANCE, Track
from faceaudit.regions.tracker import find_tracks
from faceaudit.regions.video_search import Sightings, search_video


@dataclass(frozen=True)
class VideoRedactor:
    destination: Destination
    journal: Journal
    finder: RegionFinder
    method: Method
    redactor: Redactor
    keep_audio: bool
    sealer: Sealer | None

    def run(self, outputs: Mapping[Path, Path]) -> list[RedactedPicture]:
        """This process's share. All share the chunks of a long video, and a short one goes whole to one of them."""
        done = []
        for number, (path, output) in enumerate(outputs.items()):
            mine = number % processes() == rank()
            try:
                video = read_video(path)
                together = len(video.chunks) > 1 and processes() > 1
                picture = self._redact(video, output, together) if mine or together else None
            except InputError as error:
                picture = RedactedPicture(path, None, problem=str(error))
                together = False
            done += [picture] if picture and (is_main() if together else mine) else []
        return done

    def _redact(self, video: Video, output: Path, together: bool) -> RedactedPicture:
        tracks, problem = self._tracks(video, together)
        leads = is_main() or not together
        keys = [key for track in tracks for key in track.keys]
        if problem:
            return RedactedPicture(video.path, None, keys, problem)
        finished = self._work_file(video, "finished")

        def stamp() -> str:
            return ascii((self.keep_audio, file_states([output])))

        if not (finished.exists() and finished.read_text() == stamp()):
            segments = self._each_chunk(
                video, together, "nut", "Redacting", partial(self._encode, video, tracks)
            )
            if leads:
                with self.destination.writing(output) as draft:
                    join_segments(draft, segments, video, self.keep_audio)
                if self.sealer:
                    self.sealer.seal(
                        output, covered_patches(video, tracks, self.finder.mask), len(video.times)
                    )
                write_text(finished, stamp())
                for segment in segments:
                    segment.unlink()
        return RedactedPicture(video.path, output, keys)

    def _tracks(self, video: Video, together: bool) -> tuple[list[Track], str]:
        """And why the video is held back, if it is."""
        finder = self.finder
        end = float(video.times[-1])

        def search() -> list[Track]:
            parts = self._each_chunk(video, together, "seen", "Searching", partial(self._search, video))
            return find_tracks(Sightings.joined(list(map(Sightings.load, parts))), end, finder.threshold)

        tracks, problem = finder.tracks(video, search)
        if finder.consent and problem != CHANGED:
            tracks = with_consent(video, tracks, finder.consent)
        return tracks, problem

    def _each_chunk(
        self,
        video: Video,
        together: bool,
        suffix: str,
        label: str,
        work: Callable[[Chunk, Path, Callable[[], None]], None],
    ) -> list[Path]:
        """The file that `work` writes for each chunk. What fails in any process fails in all."""
        files = [self._work_file(video, f"{number}.{suffix}") for number in range(len(video.chunks))]
        mine = list(zip(video.chunks, files, strict=True))[
            rank() * together :: processes() if together else 1
        ]
        due = [(chunk, file) for chunk, file in mine if not file.exists()]
        problems = []
        bounds = np.searchsorted(video.times, [list(map(video.seconds, chunk)) for chunk, _ in due])
        with progress(f"{label} a video", int(np.diff(bounds).sum())) as advance:
            try:
                for chunk, file in due:
                    with atomic(file, private=True) as draft:
                        work(chunk, draft, advance)
            except InputError as error:
                problems.append(str(error))
        if problems := gather(problems) if together else problems:
            raise InputError(problems[0])
        return files

    def _search(self, video: Video, chunk: Chunk, file: Path, advance: Callable[[], None]) -> None:
        search_video(video, chunk, self.finder.detectors_for(video.path), advance).save(file)

    def _encode(
        self,
        video: Video,
        tracks: list[Track],
        chunk: Chunk,
        file: Path,
        advance: Callable[[], None],
    ) -> None:
        first, last = (video.seconds(bound) - TOLERANCE for bound in chunk)
        near = [
            track for track in tracks if track.times[0] <= last + 2 * TOLERANCE and track.times[-1] >= first
        ]
        redactor = TrackRedactor(video, near, self.method, self.redactor, (first, last))
        count = 0

        def change(seconds: float, frame: Any, planes: Planes, coding: Coding) -> None:
            nonlocal count
            redactor.redact(seconds, frame, planes, coding)
            count += 1
            advance()

        write_segment(file, video, video.frames(chunk), change)
        if count < 0.98 * np.sum((video.times >= first) & (video.times < last)) - 2:
            raise InputError(f"Some frames of {video.path} could not be decoded. Replace or remove it.")

    def _work_file(self, video: Video, name: str) -> Path:
        identity = ascii((self.journal.settings, str(video.path.resolve()), file_states([video.path])))
        return self.journal.folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}-{name}"
