"""Tuples of labelled strangers are added until the figure has settled, so that nobody need guess a count."""

from collections.abc import Callable
from dataclasses import replace

from faceaudit.attack_sets.read import AttackSet
from faceaudit.audits.attributes.measure import Measured, input_of
from faceaudit.execution.progress import note
from faceaudit.results.verdict import grouped, worst_case

_FIRST_TUPLES = 100
_SETTLED = 0.02  # of leakage


def settle(
    pools: list[AttackSet], audit: Callable[[list[AttackSet]], Measured]
) -> tuple[list[AttackSet], list[str]]:
    """The first tuples of each pool, with notes. Their number doubles while the leak grows or is projected to."""
    counts = {pool.attribute: min(_FIRST_TUPLES, len(pool.tuples)) for pool in pools}
    before: dict[str, float] = {}
    growing = {pool.attribute: len(pool.tuples) for pool in pools}
    notes: dict[str, str] = {}
    while True:
        sets = [replace(pool, tuples=pool.tuples[: counts[pool.attribute]]) for pool in pools]
        if not growing:
            return sets, list(notes.values())
        result = audit(sets).result
        floors = {one.subject: one.floor for one in result.controls if one.name == "queries"}
        for ruling in (one for one in grouped(result) if one.gated and one.subject in growing):
            name, worst = ruling.subject, worst_case(ruling.findings)
            settled = not worst or (
                worst.value - before.get(name, -2) <= _SETTLED
                and (floors[name] or 0) - worst.high <= _SETTLED
            )
            if settled or counts[name] == growing[name]:
                end = (
                    "the figure had settled"
                    if settled
                    else "the strangers ran out. With more, it may be higher"
                )
                notes[name] = f"{name}: {counts[name]} tuples were drawn, until {end}."
                del growing[name]
            elif worst:
                before[name], counts[name] = worst.value, min(2 * counts[name], growing[name])
                note(f"{name}: leakage is {worst.value:.2f} so far. Going on to {counts[name]} tuples.")


def as_drawn(measured: Measured, pools: list[AttackSet], notes: list[str]) -> Measured:
    """The result names the whole pools, so that two releases compare however many tuples each needed."""
    result = measured.result
    whole = {one.role: one for one in map(input_of, pools)}
    inputs = [whole.get(one.role, one) for one in result.audited.inputs]
    changes = {
        "audited": result.audited.model_copy(update={"inputs": inputs}),
        "notes": [*result.notes, *notes],
    }
    return replace(measured, result=result.model_copy(update=changes))
