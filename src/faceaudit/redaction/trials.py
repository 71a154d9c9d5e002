"""Every attacker against one redaction at a time, and once against the clear probes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.engine.runtime import Runtime
from faceaudit.redaction.attackers import quick
from faceaudit.redaction.attackers.features import SIDE
from faceaudit.redaction.attackers.quick import Crops, Matcher, Scores
from faceaudit.redaction.attackers.recognizer import embeddings, recognised
from faceaudit.redaction.framings import Framing, Pictures
from faceaudit.redaction.lineup import Lineup
from faceaudit.redaction.photos import resized
from faceaudit.redaction.ranking import Ranks

if TYPE_CHECKING:
    from faceaudit.engine.inference import Engine

Outcomes = dict[tuple[str, str], Ranks]  # by view and attack


@dataclass(eq=False)
class Trials:
    """`clear` shows the probes unredacted, where they are known. `one_view` says the face is the whole scene."""

    lineup: Lineup
    clear: Pictures | None
    framings: Sequence[Framing]
    recognizers: Mapping[str, "Engine"]
    one_view: bool = False

    @cached_property
    def unredacted(self) -> Outcomes:
        """The control: the parrot attackers, with nothing redacted on either side."""
        if self.clear is None:
            return {}
        outcomes: Outcomes = {}
        for framing, matcher, probes in zip(self._cuts, self._matchers, self._crops(self.clear), strict=True):
            outcomes |= self._ranked(framing, quick.like_with_like(matcher, probes))
        return outcomes | self._recognised(self.clear, {"parrot": None})

    def attack(self, probes: Pictures, parrots: Sequence[Pictures]) -> list[Outcomes]:
        """The naive attacks, then the parrot and restoring ones with each redacted copy of the gallery."""
        seen = self._crops(probes)
        outcomes: list[Outcomes] = [{} for _ in range(1 + len(parrots))]
        for framing, clear, crops in zip(self._cuts, self._matchers, seen, strict=True):
            outcomes[0] |= self._ranked(framing, quick.naive(clear, crops))
        for found, parrot in zip(outcomes[1:], parrots, strict=True):
            for framing, clear, crops, gallery in zip(
                self._cuts, self._matchers, seen, self._crops(parrot), strict=True
            ):
                found |= self._ranked(framing, quick.like_with_like(Matcher(gallery, clear.person), crops))
                found |= self._ranked(framing, quick.restoring(clear, gallery, crops))
        return outcomes

    def recognise(self, probes: Pictures, parrot: Pictures) -> Outcomes:
        return self._recognised(probes, {"naive": None, "parrot": parrot})

    def fine_tune(
        self, probes: Pictures, parrot: Pictures, view: str, start: str, runtime: Runtime, seed: int
    ) -> tuple[Outcomes, Outcomes]:
        """The network's attacks in one view, and the same network's on the clear pictures."""
        from faceaudit.redaction.attackers import network

        # Around the head there is more to learn than in a whole picture shrunk to the network's size.
        framing = [framing for framing in self._cuts if framing.view == view or self.one_view][:2][-1]
        person, (gallery,) = self.lineup.gallery_person, parrot.cut([framing], network.SIDE)
        blank = bool((gallery == gallery[0]).all())
        engine = (
            None
            if blank
            else network.fine_tuned(start, gallery, person, runtime, seed, f"Training on the {view}")
        )

        def run(known: np.ndarray, shown: Pictures) -> Outcomes:
            (crops,) = shown.cut([framing], network.SIDE)
            small = [
                Crops(np.stack([resized(crop, (SIDE, SIDE)) for crop in side])) for side in (known, crops)
            ]
            learned = Matcher(small[0], person).learned(small[1])[1]
            scores = learned
            if engine:
                mirrored = [
                    engine.run(list(side)) + engine.run(list(side[:, :, ::-1])) for side in (crops, known)
                ]
                scores = recognised(mirrored[0], mirrored[1], person)
            return self._ranked(
                framing, [("parrot-network", scores), ("parrot-combined", (scores + learned) / 2)]
            )

        if not (self.clear and engine):
            return run(gallery, probes), {}
        (unredacted,) = Pictures(self.lineup.gallery).cut([framing], network.SIDE)
        return run(gallery, probes), run(unredacted, self.clear)

    @cached_property
    def _cuts(self) -> list[Framing]:
        return [
            framing
            for framing in self.framings
            if framing.view == "face" or framing.suffix or not self.one_view
        ]

    @cached_property
    def _matchers(self) -> list[Matcher]:
        return [
            Matcher(crops, self.lineup.gallery_person) for crops in self._crops(Pictures(self.lineup.gallery))
        ]

    @cached_property
    def _closest(self) -> list[Framing]:
        """The face, and the scene's tightest framing: recognisers are trained on little but the face."""
        return list(dict.fromkeys([self._cuts[0], self._cuts[-1]]))

    @cached_property
    def _enrolled(self) -> dict[str, list[np.ndarray]]:
        gallery = Pictures(self.lineup.gallery)
        return {name: embeddings(engine, gallery, self._closest) for name, engine in self.recognizers.items()}

    def _recognised(self, probes: Pictures, galleries: Mapping[str, Pictures | None]) -> Outcomes:
        outcomes: Outcomes = {}
        for name, engine in self.recognizers.items():
            seen = embeddings(engine, probes, self._closest)
            for adversary, gallery in galleries.items():
                known = embeddings(engine, gallery, self._closest) if gallery else self._enrolled[name]
                for framing, rows, enrolled in zip(self._closest, seen, known, strict=True):
                    scores = recognised(rows, enrolled, self.lineup.gallery_person)
                    outcomes |= self._ranked(framing, [(f"{adversary}-recognizer:{name}", scores)])
        return outcomes

    def _crops(self, pictures: Pictures) -> list[Crops]:
        return [Crops(pixels) for pixels in pictures.cut(self._cuts, SIDE)]

    def _ranked(self, framing: Framing, attacks: Iterable[Scores]) -> Outcomes:
        views = ("face", "scene") if self.one_view and framing.view == "face" else (framing.view,)
        ranks = {
            name + framing.suffix: Ranks.of(scores, self.lineup.probe_person) for name, scores in attacks
        }
        return {(view, name): found for view in views for name, found in ranks.items()}


def strongest(outcomes: Outcomes, view: str | None = None) -> tuple[str, Ranks]:
    attacks = [(attack, ranks) for (seen, attack), ranks in outcomes.items() if view in (None, seen)]
    return max(attacks, key=lambda attack: attack[1].accuracy)
