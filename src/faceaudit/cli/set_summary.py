"""How `craft` and `filter` tell of an attack set."""

from typing import TYPE_CHECKING

from faceaudit.cli.console import say

if TYPE_CHECKING:
    from faceaudit.attack_sets.manifest import SetSummary


def tell_of_set(summary: SetSummary) -> None:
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
