"""The words that a report cannot do without, and how to choose a limit."""

from faceaudit.reports.document import Bullets, Outline, Table
from faceaudit.reports.wording import view_name
from faceaudit.results.result import Result

# What each control is there to show.
CLAIMS = {
    "agreement": "the labels belong to these people",
    "attack": "the attack had enough to work with",
    "attack-set": "the attacker had good pictures",
    "attribute": "the attribute can be read at all",
    "blind": "both sets of photos are of one kind",
    "bodies": "no body is in view",
    "central-box": "the faces are in the centre",
    "command": "the attacker ran the same tool",
    "faces-found": "the faces were found",
    "gallery": "there are people to choose between",
    "grouping": "the faces were sorted by person",
    "judge": "the judge would name every good likeness",
    "labels": "the people's true values are known",
    "members": "the members are in the model",
    "metadata": "the metadata is harmless",
    "originals": "each file was made from its original",
    "other-files": "the other files are harmless",
    "outputs": "every output of the model was audited",
    "photos": "the attacker had enough photos",
    "queries": "the attacker asked enough",
    "recognition": "the model works as it was fed",
    "recognizer": "the attacker had a working face recogniser",
    "replies": "the model itself answered",
    "row-order": "each recorded row belongs to its picture",
    "separation": "the attack pictures show different values",
    "shuffled": "each rebuilt face is of one person",
    "spread": "the attack pictures are framed like the model's own",
    "strangers": "the attacker had suitable photos of strangers",
    "strongest-attackers": "the strongest attacker would fail too",
    "threshold": "the threshold is the service's",
    "unredacted": "the attackers can name people at all",
    "untouched-faces": "no face was left bare",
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


def explained_words(result: Result, outline: Outline) -> Table:
    views = {finding.view for finding in result.findings}
    attacks = " ".join({" ".join((f.attack.name, *f.attack.variants)) for f in result.findings})
    rows = [
        ["control", "A check that the audit could have found a leak."],
        ["gate", "The limit or the baseline that a release is held to. What is not gated is only measured."],
        *map(list, outline.terms.items()),
    ]
    for word, text in outline.views.items():
        if any(view.startswith(word) for view in views):
            rows.append([view_name(result, word).rstrip("-:"), text])
    rows += [[f"{word} (attack)", text] for word, text in outline.attacks.items() if word in attacks]
    return Table("Words used here", ["Word", "Meaning"], rows)
