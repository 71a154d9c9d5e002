"""The list of pictures to withdraw. It is personal data, so it goes only to a file that was asked for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress
from pathlib import Path

from faceaudit.audits.reidentification.attack import Attacked, Experiment, Subject, strongest
from faceaudit.audits.reidentification.bodies import BodyAttack
from faceaudit.audits.reidentification.detail import BODY
from faceaudit.audits.reidentification.findings import with_surroundings
from faceaudit.data.output import write_table
from faceaudit.inspection.release import Release
from faceaudit.regions.region import Region

COLUMNS = ("file", "subject", "reason", "person", "view", "attack", "margin", "original", "box", "seconds")
START = "file,subject,reason,person,view,attack,margin"  # how such a list begins


type Rows = Iterator[tuple[Path, dict[str, object]]]


def write_withdrawals(path: Path, release: Release | None, named: Rows) -> None:
    items = release.items if release else {}
    rows = (
        {
            "original": str(item.original) if (item := items.get(file)) and item.original else "",
            "file": str(file),
            **row,
        }
        for file, row in chain(_faulty(release) if release else (), named)
    )
    write_table(path, COLUMNS, ([row.get(name, "") for name in COLUMNS] for row in rows), private=True)


def _faulty(release: Release) -> Rows:
    """Exposed and unexamined files, and those without their original."""
    unexamined = [
        *(path for path, found in release.examined.items() if found.unexamined),
        *release.others.unread,
    ]
    doubts = [(path, "unexamined") for path in unexamined] + [(path, "unpaired") for path in release.unpaired]
    for path, reason in (*release.faults(), *doubts):
        item = release.items.get(path)
        bare = {"untouched-face": item.bare, "text": item.text}.get(reason, ()) if item else ()
        for place in [_place(face) for face in bare] or [{}]:
            yield path, {"subject": "released", "reason": reason, **place}


def named_rows(
    experiment: Experiment, subjects: Sequence[Subject], attacked: Mapping[Subject, Attacked]
) -> Rows:
    """Whoever each view's strongest attacker names, the surest first."""
    split = experiment.split
    faces = [(frame, face) for frame in split.probes for face in frame.named]
    for subject in [subject for subject in subjects if subject.gated] or subjects:
        named = [
            (float(margin), frame, {"person": face.person, "view": view, "attack": attack})
            for view in split.views
            for attack, ranks in [strongest(with_surroundings(subject, attacked, experiment).outcomes, view)]
            for (frame, face), hit, margin in zip(
                compress(faces, split.counted(view)), ranks.hits(), ranks.margin, strict=True
            )
            if hit == 1
        ]
        for margin, frame, row in sorted(named, key=lambda found: -found[0]):
            when = "" if frame.seconds is None else f"{frame.seconds:.3f}"
            sureness = {"margin": round(margin, 4), "seconds": when}
            yield frame.path, {"subject": subject.name, "reason": "named", **sureness, **row}


def body_rows(attack: BodyAttack, subjects: Iterable[str]) -> Rows:
    for subject in subjects:
        for body, name, margin in attack.named(subject):
            when = "" if body.seconds is None else f"{body.seconds:.3f}"
            said = {
                "person": body.person,
                "view": BODY,
                "attack": name,
                "margin": round(margin, 4),
                "seconds": when,
            }
            yield body.path, {"subject": subject, "reason": "named", **said}


def _place(face: Region) -> dict[str, object]:
    box = " ".join(str(round(corner)) for corner in face.box)
    return {"box": box, "seconds": "" if face.seconds is None else f"{face.seconds:.3f}"}
