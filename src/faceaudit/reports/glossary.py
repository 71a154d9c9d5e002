"""The words that a report cannot do without, and how to choose a limit."""

from faceaudit.reports.document import Bullets, Outline, Table
from faceaudit.results.result import Result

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
    rows = [["control", "A check that the audit could have found a leak."], *map(list, outline.terms.items())]
    for word, text in outline.views.items():
        if any(view.startswith(word) for view in views):
            rows.append([word.rstrip("-:"), text])
    rows += [[f"{word} (attack)", text] for word, text in outline.attacks.items() if word in attacks]
    return Table("Words used here", ["Word", "Meaning"], rows)
