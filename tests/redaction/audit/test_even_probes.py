from pathlib import Path

from faceaudit.faces.frames import Face, Frame
from faceaudit.redaction.audit.grouping import _evened


def test_the_most_photographed_person_gets_no_more_probes_than_the_others():
    groups = {f"face {number}": "host" if number < 30 else f"guest {number // 2}" for number in range(40)}
    frames = [Frame(Path(name), [Face((0, 0, 9, 9), person=name)], (9, 9)) for name in [*groups, "seen once"]]
    kept = list(_evened(frames, groups).values())
    assert (kept.count("host"), len(kept)) == (2, 12)
