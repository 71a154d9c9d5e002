"""`membership` and `reconstruct`, before a repair and after it. It aims at neither, so neither is gated."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.pictures import list_pictures
from faceaudit.engine.runtime import Runtime
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.models.transport import Transport
from faceaudit.options import PathLike
from faceaudit.results.findings import OtherLeak
from faceaudit.results.result import Result
from faceaudit.targets.prepare import Deployment
from faceaudit.workflows.repair.conclusion import gated_leaks
from faceaudit.workflows.repair.embedded import EmbeddedPeople


@dataclass(frozen=True)
class OtherAudits:
    given: Deployment
    strangers: Path
    members: PathLike | None  # with these, `membership` runs
    trained_on: PathLike | None
    recognizer: ModelSource | None  # with this, `reconstruct` runs
    access: str
    scratch: Path
    runtime: Runtime

    def of_model(self, model: Any, enrolled: Path | None, options: ModelOptions) -> list[Result]:
        return list(self._run(model=model, enrolled=enrolled, **asdict(options)))

    def of_map(self, embedded: EmbeddedPeople, weights: Transport | None) -> list[Result]:
        """From recorded outputs on both sides, since a map by itself cannot be shown a picture."""
        if not (self.members or self.recognizer):
            return []
        target, enrolled = embedded.target(weights), self.given.enrolled
        if enrolled and enrolled.is_file() and target.enrolment:
            names = np.array(target.class_names)[embedded.person]
            enrolled = self.scratch / "templates.npz"
            np.savez(enrolled, names=names, templates=target.enrolment.embeddings)
        folders = (self.strangers, self.given.verify, self.members, self.members and self.trained_on)
        listed = [photo for folder in folders if folder for photo in list_pictures(Path(folder))]
        photos = {str(photo.absolute()): photo for photo in (*listed, *target.enrolled_photos)}
        recorded = self.scratch / "outputs.npz"
        np.savez(recorded, files=list(photos), outputs=target.outputs(list(photos.values())))
        return list(self._run(outputs=recorded, enrolled=enrolled))

    def _run(self, **audited: Any) -> Iterator[Result]:
        shared = {"strangers": self.strangers, "verify": self.given.verify, "access": self.access}
        shared |= audited | asdict(self.runtime)
        if self.members:
            from faceaudit.audits.membership.audit import membership

            yield membership(members=self.members, trained_on=self.trained_on, **shared)
        if self.recognizer:
            from faceaudit.audits.reconstruction.audit import reconstruct

            yield reconstruct(recognizer=self.recognizer, **shared)


def compared(before: list[Result], after: list[Result]) -> list[OtherLeak]:
    leaks = []
    for pair in zip(before, after, strict=True):
        old, new = map(gated_leaks, pair)
        for subject, was in old.items():
            controls = [c for result in pair for c in result.controls if c.subject in (None, subject)]
            failed = sorted({control.name for control in controls if control.status == "failed"})
            if was and (now := new.get(subject)):
                leaks.append(
                    OtherLeak(kind=pair[0].kind, subject=subject, before=was, after=now, failed=failed)
                )
    return leaks
