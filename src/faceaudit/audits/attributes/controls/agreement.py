"""The control on the labels: do they belong to these classes?

Two witnesses order the people by the attribute without seeing a label: the pixel classifier, and the attack itself.
Wrong labels matter only where the model leaks, and there the attack is the better witness, even to an attribute that
coarse pixels hardly show.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceaudit.audits.attributes.controls.areas import SIGNIFICANT, Area, Pair, areas, held_out_areas, pooled
from faceaudit.audits.attributes.controls.label_order import better_order
from faceaudit.results.findings import Control, ControlStatus

# As the chance that a witness orders two people with different values as their labels do.
_LEAST_AGREEMENT, _LEAST_PAIR_AGREEMENT, _LEAST_BY_ATTACK = 0.65, 0.55, 0.75
_CARRIED_OVER = 0.5  # of the pixel classifier's lead on the attack set, to real people
_PLAIN = 0.8  # on the attack set. Under it, pixels hardly show the difference.
_STRETCHES = 6  # of the labelled classes; each needs a third of its share of the --verify people
_AMONG_THIRDS = 3.0  # standard errors
_MORE_PEOPLE = "Give --labels and --verify photos for more classes of each value."
_MISPLACED = (
    "Check that the label rows are in the model's class order (not shifted, or sorted as text), and that no value "
    "names are swapped in the labels or the attack set."
)
_SLIPPED = "Look for a label row that was dropped or added part of the way down the table."
_FAINT = (
    "The labels may well be right. To confirm them, give more --verify photos of each class and of more classes, and "
    "a larger attack set of real photos like them (`faceaudit craft --from-labels`)."
)


@dataclass(frozen=True, eq=False)
class Witness:
    """Its `readings` (people, values) of the classes `people`, in order. `labels` holds every class's value."""

    readings: np.ndarray
    people: np.ndarray
    labels: np.ndarray

    @cached_property
    def truth(self) -> np.ndarray:
        return self.labels[self.people]

    @cached_property
    def place(self) -> np.ndarray:
        """Where each one stands among the labelled classes, from 0 to 1."""
        return (np.cumsum(self.labels >= 0)[self.people] - 0.5) / max(1, np.sum(self.labels >= 0))

    @cached_property
    def pairs(self) -> dict[Pair, Area]:
        return areas(self.readings, self.truth)

    def slips_part_way(self, least: float = 0.0) -> bool:
        """Whether one third of the classes agrees far less than another, which reaches `least`."""
        parts = (self.place * 3 // 1 == n for n in range(3))
        thirds = [pooled(pairs) for part in parts if (pairs := areas(self.readings[part], self.truth[part]))]
        if len(thirds) < 2:
            return False
        worst, *_, best = sorted(thirds, key=lambda area: area.value)
        # A good witness errs far less than one that guesses.
        errors = SIGNIFICANT if best.value >= _PLAIN else _AMONG_THIRDS
        gap = max(0.15, errors * float(np.hypot(worst.error, best.error)))
        return best.value >= least and best.value - worst.value > gap


def agreement(
    subject: str, values: list[str], pixels: Witness, attack: Witness, held_out: np.ndarray
) -> Control:
    """The pixel classifier's readings of the `--verify` people fit their labels, and no other order fits better.

    `held_out` are its readings of the attack set, of shape (values, tuples, values), which show what it can see.
    """
    if not pixels.pairs:
        summary = "Too few of the --verify people are labelled."
        return Control(
            name="agreement", subject=subject, status="not-run", summary=summary, remedy=_MORE_PEOPLE
        )
    overall = pooled(pixels.pairs).value
    seen = held_out_areas(held_out)
    status, said, remedy = _doubt(values, pixels, attack, {pair: seen[pair] for pair in pixels.pairs})
    summary = (
        f"A simple reading of the --verify photos fits the labels for {overall:.0%} of pairs of people; guessing "
        "gives 50%."
    )
    return Control(
        name="agreement",
        subject=subject,
        status=status,
        summary=f"{summary} {said}".strip(),
        remedy=remedy,
        figures={
            "agreement": overall,
            "least_pair": min(area.value for area in pixels.pairs.values()),
            "people": np.sum(pixels.truth >= 0),
            "on_attack_set": pooled(seen).value,
            "by_attack": pooled(attack.pairs).value,
        },
    )


def _doubt(
    values: list[str], pixels: Witness, attack: Witness, seen: dict[Pair, Area]
) -> tuple[ControlStatus, str, str]:
    """The status, what else there is to say, and the remedy. Only evidence against the labels fails them."""
    for witness in (attack, pixels):
        if order := better_order(witness.readings, witness.people, witness.labels):
            return "failed", f"The labels fit far better {order}.", _MISPLACED
    for (a, b), area in pixels.pairs.items():
        if area.reversed and not attack.pairs[a, b].reaches(_LEAST_BY_ATTACK):
            return "failed", f"For {values[a]} against {values[b]} it is {area.value:.0%}.", _MISPLACED
    overall, by_attack, visible = pooled(pixels.pairs), pooled(attack.pairs), pooled(seen).value
    least = min(_LEAST_AGREEMENT, 0.5 + _CARRIED_OVER * (visible - 0.5))
    said = ""
    if not overall.reaches(least):
        if by_attack.reaches(_LEAST_BY_ATTACK):
            said = f"The attack confirms the labels, in {by_attack.value:.0%}."
        elif visible < _PLAIN:
            return (
                "weak",
                f"Pixels hardly show this attribute: on the attack set itself it is {visible:.0%}.",
                _FAINT,
            )
        elif overall.value >= least or overall.error >= 0.15:
            return "weak", "They are too few to be sure.", _MORE_PEOPLE
        elif overall.reaches(0.5) or by_attack.reaches(0.5):
            return (
                "weak",
                "Some labels are wrong, or real people differ less than the attack set does.",
                f"{_MISPLACED} {_FAINT}",
            )
        else:
            return "failed", f"On the attack set it is {visible:.0%}.", _MISPLACED
    for (a, b), area in pixels.pairs.items():
        # Swapping two values that the pixels do not show hides a leak only if the attack has them the other way round.
        other = attack.pairs[a, b]
        settled = other.reaches(0.5) or (seen[a, b].value < _PLAIN and other.value > 0.5 - other.error)
        if area.value < _LEAST_PAIR_AGREEMENT and not settled:
            return (
                "weak",
                f"For {values[a]} against {values[b]} it is {area.value:.0%}.",
                f"{_MISPLACED} {_FAINT}",
            )
    if pixels.slips_part_way() and (visible >= _PLAIN or by_attack.value < _PLAIN):
        return "failed", "In one third of the classes it is far lower than in another.", _SLIPPED
    if attack.slips_part_way(_PLAIN):
        return (
            "weak",
            "The attack agrees with them far less in one third of the classes than in another.",
            _SLIPPED,
        )
    place = pixels.place[pixels.truth >= 0]
    if np.histogram(place, _STRETCHES, (0, 1))[0].min() < len(place) / _STRETCHES / 3:
        remedy = "Give --verify photos from the first labelled class to the last. A row lost beyond them goes unseen."
        return "weak", "But a stretch of the labelled classes has few --verify photos or none.", remedy
    return "held", said, ""
