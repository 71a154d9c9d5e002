"""The control on a repair's cost. A model that names nobody leaks nothing, so a pass must not be bought that way."""

from collections.abc import Iterator

from faceaudit.results.findings import FALSE_MATCH_RATES, Control, Recognition, RepairSummary
from faceaudit.results.rate_difference import rate_difference

_ACCEPTS_TIMES = 2  # what rank-1 may lose
_BY_CHANCE = 2  # photos


def repair_cost(repair: RepairSummary) -> Control:
    """From the summary alone, so that a stored result is held to it too."""
    before, after = repair.recognition_before[0], repair.recognition_after[0]
    lost = "; ".join(losses(repair.recognition_before, repair.recognition_after, repair.max_loss))
    return Control(
        name="repair-cost",
        status="failed" if lost else "held",
        summary=f"The repair costs too much recognition: {lost}."
        if lost
        else f"After the repair, {after.rank1:.1%} are named first; before it, {before.rank1:.1%}.",
        remedy="Repair again with fewer attributes, a lower --setting, or more strangers of the rarest value. If you "
        "accept the loss, raise --max-recognition-loss.",
        figures={"before": before.rank1, "after": after.rank1},
    )


def losses(before: list[Recognition], after: list[Recognition], most: float) -> Iterator[str]:
    """For everyone and for each group, what is lost beyond the `most` that rank-1 may."""
    for index, (old, new) in enumerate(zip(before, after, strict=True)):
        rates = [("the share named first falls", old.rank1, new.rank1, most)]
        # At stricter rates, a few pairs of photos set the threshold.
        if old.accepts[0] is not None and new.accepts[0] is not None:
            name = f"the share accepted at 1 false match in {round(1 / FALSE_MATCH_RATES[0]):,} falls"
            rates.append((name, old.accepts[0], new.accepts[0], _ACCEPTS_TIMES * most))
        for name, was, now, allowed in rates:
            had, has = round(was * old.photos), round(now * new.photos)
            # Everyone comes first. A group has fewer photos, so its loss must be beyond noise.
            lost = rate_difference((had, old.photos), (has, new.photos), 1).low if index else was - now
            if lost > allowed + 1e-9 and had - has > _BY_CHANCE:
                yield f"{name} from {was:.0%} to {now:.0%}" + (f" for `{old.group}`" if index else "")
                break
