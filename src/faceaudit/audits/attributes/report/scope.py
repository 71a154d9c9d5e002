"""What an audit of attributes assumed and left out, and its words."""

from faceaudit.errors import some
from faceaudit.reports.document import Block, scope_blocks
from faceaudit.reports.wording import what_is_seen
from faceaudit.results.result import Result

TERMS = {"tuple": "Pictures of strangers that differ in the attribute, one for each value."}
VIEWS = {
    "weights": "The model's file itself.",
    "embedding": "The numbers that stand for a face. A template is an enrolled person's.",
    "logits": "The model's score for every person.",
    "probabilities": "Those scores, turned into shares that add up to 1.",
    "top-": "Only the few likeliest people, with their shares.",
    "label": "Only the likeliest person.",
    "match:": "The likeliest person, and only if the score reaches this threshold.",
}
ATTACKS = {
    "advantage": "Asks which value's pictures score higher for a person. It is the published attack.",
    "majority": "The same, with one vote for each tuple.",
    "posterior": "Listens most to the strangers who resemble the person.",
    "kernel": "Learns from the strangers how the attribute shapes the embeddings.",
    "self-trained": "Guesses for everyone, and then corrects each guess by the people who look alike.",
    "count": "Counts which value's pictures are answered with the person.",
    "joint": "Also uses the pictures for other attributes.",
    "inversion": "Rebuilds each person's face with the weights, and reads the value from the pictures.",
    "prior": "Knows how common each value is.",
    "negated": "Answers with the least likely value, since being reliably wrong tells as much.",
    "outside-fit": "Attacks a repair that was fitted without these people.",
}


def untested(result: Result) -> list[str]:
    gated = [finding for finding in result.findings if finding.gated]
    subjects = some(dict.fromkeys(finding.subject for finding in gated))
    access = "the original model" if result.repair else "the weights"
    left = [f"attributes other than {subjects}"]
    return left if any(one.view == "weights" for one in gated) else [*left, f"an attacker who has {access}"]


def scope(result: Result) -> list[Block]:
    view = next((finding.view for finding in result.findings if finding.gated), "logits")
    attacker = [
        f"They can send pictures to the model and read its {what_is_seen(result, view)}."
        if view != "weights"
        else "They have the model's file.",
        "For each person, they have the labelled photos of the other people, and none of that person."
        if result.audited.protocol.get("own_photos")
        else "They have no photo of the people in it and no training data: only pictures of strangers.",
        "They use the attack of Struppek et al. (arXiv 2303.09289) and stronger ones; the strongest is reported.",
    ]
    untested = [
        "Attributes other than those listed. All of them are labels of appearance, not facts about a person.",
        "Membership: whether a given person or photo was in the training data.",
        "Reconstruction of faces from the outputs, the templates or the weights.",
        "What text, gait, body or video reveal.",
    ]
    law = [
        "These findings measure inference, one of the three risks in the Article 29 Working Party's opinion WP216. "
        "Each class also singles out one person, and the model can link new photos to that class.",
        "GDPR Recital 26 asks what can be learnt by all the means reasonably likely to be used. This attack needs "
        "only query access and an ordinary computer.",
        "The training photos that you keep stay personal data, whatever the verdict.",
    ]
    return scope_blocks(attacker, untested, law)
