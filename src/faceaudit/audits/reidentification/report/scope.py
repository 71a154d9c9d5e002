"""What an audit of pictures assumed and left out, and its words."""

from faceaudit.audits.reidentification.detail import BODY, Identification, parts_of
from faceaudit.reports.document import Block, scope_blocks
from faceaudit.reports.wording import counted
from faceaudit.results.findings import Control
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling

PROOF = "solid-fill"
ADVERSARIES = {
    "naive": "matching with clear photos",
    "parrot": "redacting their own photos alike",
    "restoring": "restoring the picture first",
}
VIEWS = {
    "face": "The attacker sees only what is inside the redacted region.",
    "scene": "The attacker sees the whole picture, with hair, clothes and background.",
    BODY: "The attacker sees only the person's clothes and build, with the face removed.",
}
ATTACKS = {
    "naive": "Compares the redacted picture with clear photos.",
    "parrot": "Redacts the attacker's own photos in the same way first.",
    "restoring": "Tries to undo the redaction first.",
    "recognizer": "Uses a face recogniser as it comes.",
    "adapted": "Uses one that was trained to see through this redaction.",
    "backbone": "Goes by hair, clothes and surroundings.",
    "attribute": "Learns from other people's redacted pictures to read an attribute, such as gender.",
    "fused": "Adds up the other attacks.",
    "pooled": "Averages its scores over a video's frames.",
    "merged": "Builds one sharper picture from a video's frames.",
}


def proof_in(result: Result) -> Control | None:
    """That every face is filled, which stands in for the attacks when there are few people."""
    return next((one for one in result.controls if (one.name, one.status) == (PROOF, "held")), None)


def held(result: Result, name: str, subject: str | None = None) -> bool:
    return any(
        (c.name, c.subject, c.view, c.status) == (name, subject, None, "held") for c in result.controls
    )


def by_method(assessment: Assessment) -> dict[str, list[Ruling]]:
    """Each method's rulings, with those on its attributes."""
    grouped: dict[str, list[Ruling]] = {}
    for ruling in assessment.rulings:
        grouped.setdefault(parts_of(ruling.subject)[1], []).append(ruling)
    return grouped


def untested(result: Result) -> list[str]:
    read = next((control for control in result.controls if control.name == "text"), None)
    kept = int(read.figures.get("kept", 0)) if read else 0
    views = {one.view for one in result.findings if one.gated or one.view != BODY or not result.release}
    phrases = {
        "naming the faces": not ("face" in views or proof_in(result)),
        "hair and background" if BODY in views else "hair, clothes and background": "scene" not in views,
        "text in the pictures": not read,
        f"{counted(kept, 'line')} of text kept on purpose": kept,
        "faces that no detector finds": result.release,
        "attributes in the pictures": not any(parts_of(finding.subject)[0] for finding in result.findings),
        "clothes and build": "scene" in views and BODY not in views,
        "gait and voices": True,
    }
    return [phrase for phrase, applies in phrases.items() if applies]


def scope(result: Result) -> list[Block]:
    levels = {found.adversary for found in map(Identification.of, result.findings) if found}
    candidates = max((round(1 / one.chance) for one in result.findings if Identification.of(one)), default=0)
    attacker = [
        f"They have named photos of {candidates} candidates, and know that each person is among them. With a "
        "shorter list they would do better.",
        f"They try {', '.join(way for level, way in ADVERSARIES.items() if level in levels)}.",
        "They look at the redacted face alone (the face view) and at the whole picture (the scene view).",
    ]
    if result.audited.protocol.get("gallery") == "originals":
        attacker[0] = (
            f"They hold the originals, whose faces a recogniser grouped into {candidates} people, and know that each "
            "person is among them. With a shorter list they would do better."
        )
    if all(finding.view != "scene" for finding in result.findings):
        attacker[-1] = (
            "They look at the redacted face alone. With nobody seen twice, hair and clothes went untested."
        )
    if any(finding.view == BODY for finding in result.findings):
        attacker.append("They also look at clothes and build, with the face removed (the body view).")
    untested = [
        "Gait, voices, and the size and shape of a box that covers somebody.",
        "Membership: whether someone can tell that a person is in the release at all. Reconstruction of a "
        "face to look at.",
        "Text that a machine cannot read, logos and tattoos, and what the annotations' shapes tell.",
        "A person who knows the subject, or who knows when and where a picture was taken.",
    ]
    law = [
        "Naming a redacted face is singling out and linkability, two of the three risks in the Article 29 Working "
        "Party's opinion WP216. The third, inference, is measured for the attributes in --labels.",
        "Under GDPR Recital 26, pictures are anonymous only if nobody can be identified by the means reasonably "
        "likely to be used. These attacks need a list of candidates and an ordinary computer.",
        "The originals that you keep stay personal data, whatever the verdict.",
    ]
    return scope_blocks(attacker if levels else ["Someone who inspects the files themselves."], untested, law)
