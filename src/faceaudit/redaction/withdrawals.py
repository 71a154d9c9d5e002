"""The list of pictures to withdraw. It is personal data, so it goes only to a file that was asked for."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from faceaudit.data.output import write_table
from faceaudit.redaction.framings import VIEWS
from faceaudit.redaction.released.inspection import Release
from faceaudit.redaction.subjects import Subject
from faceaudit.redaction.trials import strongest

COLUMNS = ("file", "subject", "reason", "person", "view", "attack", "margin")


def write_withdrawals(path: Path, subjects: Sequence[Subject], release: Release | None) -> None:
    write_table(path, COLUMNS, _rows(subjects, release), private=True)


def _rows(subjects: Sequence[Subject], release: Release | None) -> Iterator[Sequence[object]]:
    """Every exposure, then whoever each view's strongest attacker names outright, the surest first."""
    for photo, item in release.items.items() if release else ():
        yield from ((str(photo.path), "released", fault, "", "", "", "") for fault in item.faults)
    for subject in subjects:
        faces = [(photo.path, spot.person) for photo in subject.trials.lineup.probes for spot in photo.named]
        named = [
            (str(path), subject.name, "named", person, view, attack, round(float(margin), 4))
            for view in VIEWS
            for attack, ranks in [strongest(subject.outcomes, view)]
            for (path, person), hit, margin in zip(faces, ranks.hits(), ranks.margin, strict=True)
            if hit == 1
        ]
        yield from sorted(named, key=lambda row: -row[-1])
