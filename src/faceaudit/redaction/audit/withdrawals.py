"""The list of pictures to withdraw. It is personal data, so it goes only to a file that was asked for."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from faceaudit.data.output import write_table
from faceaudit.redaction.audit.attack import Attacked, Subject, strongest
from faceaudit.redaction.audit.crops import VIEWS
from faceaudit.redaction.audit.findings import with_surroundings
from faceaudit.redaction.audit.inputs import Prepared

COLUMNS = ("file", "subject", "reason", "person", "view", "attack", "margin")


def write_withdrawals(path: Path, prepared: Prepared, attacked: Mapping[Subject, Attacked]) -> None:
    write_table(path, COLUMNS, _rows(prepared, attacked), private=True)


def _rows(prepared: Prepared, attacked: Mapping[Subject, Attacked]) -> Iterator[Sequence[object]]:
    """Exposed and unexamined files, then whoever each view's strongest attacker names, the surest first."""
    if release := prepared.release:
        unexamined = [
            *(path for path, found in release.examined.items() if found.unexamined),
            *release.others.unread,
        ]
        for path, reason in (*release.faults(), *((path, "unexamined") for path in unexamined)):
            yield str(path), "released", reason, "", "", "", ""
    if (experiment := prepared.experiment) is None:
        return
    faces = [(frame.path, face.person) for frame in experiment.split.probes for face in frame.named]
    for subject in [subject for subject in prepared.subjects if subject.gated] or prepared.subjects:
        named = [
            (str(path), subject.name, "named", person, view, attack, round(float(margin), 4))
            for view in VIEWS
            for attack, ranks in [strongest(with_surroundings(subject, attacked, experiment).outcomes, view)]
            for (path, person), hit, margin in zip(faces, ranks.hits(), ranks.margin, strict=True)
            if hit == 1
        ]
        yield from sorted(named, key=lambda row: -row[-1])
