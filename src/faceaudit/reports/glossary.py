"""The words that a report cannot do without, and how to choose a limit."""

from faceaudit.reports.document import Bullets, Table
from faceaudit.results.result import Result

_WORDS = {
    "embedding": "The numbers that stand for a face. A template is an enrolled person's.",
    "logits": "The model's raw score for every person.",
    "probabilities": "Those scores, turned into shares that add up to 1.",
    "top-": "Only the few likeliest people, with their probabilities.",
    "label": "Only the likeliest person.",
    "match:": "The likeliest person, and only if the score reaches this threshold.",
    "face": "The attacker sees only what is inside the redacted region.",
    "scene": "The attacker sees the whole picture, with hair, clothes and background.",
}
_ATTACKS = {
    "advantage": "Asks which value's pictures score higher for a person. It is the published attack.",
    "majority": "The same, with one vote for each tuple.",
    "posterior": "Listens most to the strangers who resemble the person.",
    "kernel": "Learns from the strangers how the attribute shapes the embeddings.",
    "self-trained": "Guesses for everyone, and then corrects each guess by the people who look alike.",
    "count": "Counts which value's pictures are answered with the person.",
    "joint": "Also uses the pictures for other attributes.",
    "prior": "Knows how common each value is.",
    "negated": "Answers with the least likely value, since being reliably wrong tells as much.",
    "outside-fit": "Attacks a repair that was fitted without these people.",
    "naive": "Compares the redacted picture with clear photos.",
    "parrot": "Redacts the attacker's own photos in the same way first.",
    "restoring": "Tries to undo the redaction first.",
    "recognizer": "Uses a face recogniser as it comes.",
    "adapted": "Uses one that was trained to see through this redaction.",
    "backbone": "Goes by hair, clothes and surroundings.",
    "fused": "Adds up the other attacks.",
    "pooled": "Averages its scores over a video's frames.",
    "merged": "Builds one sharper picture from a video's frames.",
}
CHOOSING_A_LIMIT = Bullets(
    "Choosing a limit",
    [
        "Leakage is about the share of people for whom the attack knows the answer and need not guess. At 0.25, it is "
        "as if 1 in 4 were exposed. Ask what share you would accept, given the harm to each of them.",
        "Choose it before you measure. No law names a figure, and few people can support only a loose limit.",
        "Where no limit is within reach yet, hold each release to the lowest result so far.",
    ],
)


def explained_words(result: Result) -> Table:
    views = {f.view for f in result.findings}
    attacks = " ".join({f.attack for f in result.findings})
    rows = [["control", "A check that the audit could have found a leak."]]
    if result.kind == "infer":
        rows.append(["tuple", "Pictures of strangers that differ in the attribute, one for each value."])
    rows += [
        [word.rstrip("-:"), text]
        for word, text in _WORDS.items()
        if any(view.startswith(word) for view in views)
    ]
    rows += [[f"{word} (attack)", text] for word, text in _ATTACKS.items() if word in attacks]
    return Table("Words used here", ["Word", "Meaning"], rows)
