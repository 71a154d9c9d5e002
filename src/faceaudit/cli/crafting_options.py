"""The options that `craft`, `filter` and `label` share, and how they tell of an attack set."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from faceaudit.cli.console import say

if TYPE_CHECKING:
    from faceaudit.attack_sets.manifest import SetSummary

FILTER = "The filter"

Attributes = Annotated[
    list[str],
    Option(
        "--attribute",
        metavar="NAME|FILE",
        help="gender, eyeglasses, hair_color, racial_appearance, your own, or a TOML file of them. Repeats.",
    ),
]
Values = Annotated[
    list[str] | None,
    Option("--value", metavar="NAME[=PHRASE]", help="One of the attribute's values, and its words. Repeats."),
]
FilterModel = Annotated[
    list[str] | None,
    Option(
        metavar="MODEL",
        help="A classifier of the attribute; CLIP if not given. Once, or once per attribute.",
        rich_help_panel=FILTER,
    ),
]
FilterValues = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="What the classifier's outputs mean, in its order.", rich_help_panel=FILTER),
]
FilterOutputs = Annotated[
    list[str] | None,
    Option(metavar="A:B", help="Its part of a wider head, as 7:9 or 7,8.", rich_help_panel=FILTER),
]
Threshold = Annotated[
    float, Option(metavar="P", help="The least probability that counts as a value.", rich_help_panel=FILTER)
]


def tell(summary: "SetSummary") -> None:
    unit = "tuples" if summary.paired else "pictures"
    if summary.matched:
        say(f"{summary.attribute}: {summary.kept} tuples of matched photos, in {summary.folder}")
    else:
        share = f"{summary.kept} of {summary.tried} {unit} ({summary.kept_share:.0%})"
        say(f"{summary.attribute}: kept {share}, in {summary.folder}")
    if summary.failures:
        (worst, times), *others = summary.failures.items()
        rest = "".join(f", {value} {count}" for value, count in others)
        say(f"  Fails most: {worst} ({times} of {summary.tried}){rest and '; then' + rest[1:]}.")
    if summary.retried:
        say(f"  {summary.retried} needed a stronger edit.")
    if summary.skipped:
        say(f"  Skipped {summary.skipped} photos; manifest.json says why.")
    if summary.imbalance:
        label, (before, after) = max(summary.imbalance.items(), key=lambda item: item[1][::-1])
        say(
            f"  Of the other labels, {label} differs most between the values: by {after:.0%} (unmatched {before:.0%})."
        )
    if summary.wanted and summary.kept < summary.wanted:
        say(f"  The photos ran out before {summary.wanted} tuples. More photos would give more.")
