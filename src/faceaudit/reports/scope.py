"""What an audit assumed and left out, and how that relates to the law."""

from faceaudit.reports.document import Block, Bullets
from faceaudit.reports.wording import what_is_seen
from faceaudit.results.result import Result

ADVERSARIES = {
    "naive": "matching with clear photos",
    "parrot": "redacting their own photos alike",
    "restoring": "restoring the picture first",
}


def of_model_audit(result: Result) -> list[Block]:
    view = next((finding.view for finding in result.findings if finding.gated), "logits")
    attacker = [
        f"They can send pictures to the model and read its {what_is_seen(view)}.",
        "They have no photo of the people in it, no training data and no weights: only pictures of strangers.",
        "They use the attack of Struppek et al. (arXiv 2303.09289) and stronger ones; the strongest is reported.",
    ]
    untested = [
        "Attributes other than those listed. All of them are labels of appearance, not facts about a person.",
        "Membership: whether a given person or photo was in the training data.",
        "Reconstruction of faces from the outputs or the templates, and an attacker who has the weights.",
        "What text, gait, body or video reveal.",
    ]
    law = [
        "These findings measure inference, one of the three risks in the Article 29 Working Party's opinion WP216. "
        "Each class also singles out one person, and the model can link new photos to that class.",
        "GDPR Recital 26 asks what can be learnt by all the means reasonably likely to be used. This attack needs "
        "only query access and an ordinary computer.",
        "The training photos that you keep stay personal data, whatever the verdict.",
    ]
    return _sections(attacker, untested, law)


def of_picture_audit(result: Result) -> list[Block]:
    levels = {finding.identification.adversary for finding in result.findings if finding.identification}
    candidates = max((round(1 / finding.chance) for finding in result.findings), default=0)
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
    if all(finding.view == "face" for finding in result.findings):
        attacker[-1] = (
            "They look at the redacted face alone. With nobody seen twice, hair and clothes went untested."
        )
    untested = [
        "Gait, voices, and a body seen across several pictures.",
        "Membership: whether someone can tell that a person is in the release at all. Reconstruction of a "
        "face to look at.",
        "Text in the pictures, such as badges, plates and screens.",
        "A person who knows the subject, or who knows when and where a picture was taken.",
    ]
    law = [
        "Naming a redacted face is singling out and linkability, two of the three risks in the Article 29 Working "
        "Party's opinion WP216. The third, inference, follows for whatever else the picture shows.",
        "Under GDPR Recital 26, pictures are anonymous only if nobody can be identified by the means reasonably "
        "likely to be used. These attacks need a list of candidates and an ordinary computer.",
        "The originals that you keep stay personal data, whatever the verdict.",
    ]
    return _sections(attacker if levels else ["Someone who inspects the files themselves."], untested, law)


def _sections(attacker: list[str], untested: list[str], law: list[str]) -> list[Block]:
    return [
        Bullets("Which attacker was assumed", attacker),
        Bullets("What was not tested", untested),
        Bullets("How this relates to data protection law", law),
    ]
