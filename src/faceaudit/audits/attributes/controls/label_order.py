"""Would the labels fit better in another order: shifted, wholly or for a stretch, reversed, or sorted as text?"""

from collections.abc import Iterator

import numpy as np

_SHIFTS = (1, -1, 2, -2, 3, -3)
_CUTS = 24  # places where a stretch may start or end
_SIGNIFICANT = 4.2  # standard errors, which allows for all the orders and stretches that are tried


def better_order(readings: np.ndarray, people: np.ndarray, labels: np.ndarray) -> str | None:
    """The order in words, if there is one. `readings` (people, values) are of the classes `people`, in order."""
    leans = readings - readings.mean(axis=1, keepdims=True)
    leans = leans - np.median(leans, axis=0)
    # Bounded, so that a few extreme people do not decide.
    leans = np.tanh(2 * leans / np.maximum(leans.std(axis=0), 1e-12))
    everyone, own = np.arange(len(people)), labels[people]
    cuts = np.unique(np.linspace(0, len(people), _CUTS + 1).astype(int))
    found = []
    for words, order in _orders(len(labels)):
        other = labels[order][people]
        gains = np.where((own >= 0) & (other >= 0), leans[everyone, other] - leans[everyone, own], 0)
        sums, squares = (np.concatenate([[0], np.cumsum(part)])[cuts] for part in (gains, gains**2))
        # Of every stretch. By its own squares, a sum of gains that fall either way is at most about normal.
        errors = np.triu(sums - sums[:, None]) / np.sqrt(np.abs(squares - squares[:, None]) + 1e-9)
        start = people[cuts[np.unravel_index(errors.argmax(), errors.shape)[0]]] / len(labels)
        found.append(
            (errors.max(), words + (f", from about {start:.0%} of the way down" if start > 0.1 else ""))
        )
    best, words = max(found)
    return words if best > _SIGNIFICANT else None


def _orders(classes: int) -> Iterator[tuple[str, np.ndarray]]:
    listed = np.arange(classes)
    for shift in _SHIFTS:
        rows = "a row" if abs(shift) == 1 else f"{abs(shift)} rows"
        yield f"if moved {rows} {'down' if shift > 0 else 'up'}", np.roll(listed, shift)
    yield "in reverse", listed[::-1]
    for first in (0, 1):
        order = np.argsort((listed + first).astype(str))
        yield "if their numbers are sorted as text", order
        yield "if they are taken to be sorted as text", np.argsort(order)
