"""What a redacted picture still tells of its person: attributes, read by kernel ridge regression in folds by person."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy.linalg import solve

from faceaudit.attack_sets.class_labels import Labels, labelled_attributes, read_labels
from faceaudit.audits.reidentification import controls
from faceaudit.audits.reidentification.attack import Experiment, Subject
from faceaudit.audits.reidentification.attackers.attack_input import Crops
from faceaudit.audits.reidentification.attackers.features import SIDE, measure
from faceaudit.audits.reidentification.attackers.surroundings import backbone_features
from faceaudit.audits.reidentification.crops import VIEWS
from faceaudit.audits.reidentification.detail import attribute_subject
from faceaudit.recognition.gallery import unit
from faceaudit.recognition.recognizer import Recognizer
from faceaudit.regions.frames import Frame
from faceaudit.regions.pictures import Pictures
from faceaudit.results import metrics
from faceaudit.results.attack_id import AttackId
from faceaudit.results.findings import Control, Finding
from faceaudit.results.inference import UNDECIDED, Inference
from faceaudit.results.result import Input, Result

_FOLDS, _LEAST_PEOPLE = 10, 4  # with a value, for it to be learnt from the others
_MOST_LEARNT, _MOST_OF_GALLERY = 2000, 600  # faces
_SHARPNESS, _RIDGE = 1.0, 0.3
_PLAIN = 0.5  # a leakage on clear pictures, over which no stronger reader is tried on them

type Readings = dict[
    tuple[str, str, str], np.ndarray
]  # by attribute, view and attack: scores (values, people)


@dataclass(frozen=True)
class Attributes:
    table: Labels
    values: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path) -> Self:
        values = labelled_attributes(path)
        return cls(read_labels(path, values), values)


@dataclass(frozen=True, eq=False)
class AttributeAttack:
    attributes: Attributes
    experiment: Experiment
    seed: int

    @cached_property
    def truths(self) -> dict[str, np.ndarray]:
        """Each gallery person's value. It is −1 if unknown, or too rare to be learnt from other people."""
        truths = self.attributes.table.of_people(list(self.experiment.split.index))
        probed = np.isin(np.arange(len(self.experiment.split.index)), self.experiment.split.probe_person)
        counts = {
            name: np.bincount(truth[probed] + 1, minlength=truth.max() + 2) for name, truth in truths.items()
        }
        return {
            name: np.where(counts[name][truth + 1] < _LEAST_PEOPLE, -1, truth)
            for name, truth in truths.items()
        }

    def added_to(self, result: Result, subjects: Sequence[Subject], backbone: Recognizer | str) -> Result:
        """The backbone is spent on what is gated, and on what else may meet the limit."""
        findings, found = [], []
        for subject in subjects:
            shown, obstacle = (
                (subject.probes, subject.galleries[0]),
                backbone if isinstance(backbone, str) else "",
            )
            own = list(self._findings(subject, self._read(*shown, None)))
            limits = ((one.leakage, result.gate.limit_for(one.subject, one.view)) for one in own)
            if not (subject.gated or all(leak and leak.high <= (limit or 0) for leak, limit in limits)):
                obstacle = "Name it with --method, and it faces them all."
            elif not isinstance(backbone, str):
                own += self._findings(subject, self._read(*shown, backbone))
            findings += own
            for name in self.truths:
                about = attribute_subject(name, subject.name)
                found += [controls.strongest_attackers(about, obstacle), self._control(name, about, backbone)]
        audited = replace(
            result.audited,
            inputs=[*result.audited.inputs, Input.of("labels", self.attributes.table.table.path)],
        )
        return replace(
            result, findings=result.findings + findings, controls=result.controls + found, audited=audited
        )

    def _findings(self, subject: Subject, readings: Readings) -> Iterator[Finding]:
        for (name, view, attack), scores in readings.items():
            truth, values = self._scored(name), self.attributes.values[name]
            present = np.isin(np.arange(len(values)), truth)
            measured = present.sum() > 1
            leading = metrics.leaders(scores, present if measured else None)
            counts = metrics.confusion(leading, truth)
            yield Finding(
                subject=attribute_subject(name, subject.name),
                attack=AttackId(attack),
                view=view,
                gated=subject.gated,
                people=counts.sum(),
                accuracy=metrics.balanced_accuracy(leading, truth) if measured else None,
                chance=1 / (present.sum() if measured else len(values)),
                leakage=metrics.leakage(leading, truth, 4 * len(self.truths)) if measured else None,
                detail=Inference(
                    queries=0,
                    inferred=dict(zip([*values, f"({UNDECIDED})"], counts.sum(axis=0).tolist(), strict=True)),
                    stability=None,
                    scores=metrics.value_scores(counts, values),
                    confusion=counts.tolist(),
                ),
            )

    def _control(self, name: str, subject: str, backbone: Recognizer | str) -> Control:
        """A low figure means something only if the attribute can be read when nothing is hidden."""
        truth = self._scored(name)
        people, rest = int(np.sum(truth >= 0)), len(set(self.experiment.split.probe_person.tolist()))
        remedy = f"Label more people's {name}, or take that column out of --labels."
        if len(set(truth.tolist()) - {-1}) < 2:
            summary = f"No two values of {name} have {_LEAST_PEOPLE} people each."
            return Control(name="attribute", subject=subject, status="weak", summary=summary, remedy=remedy)
        if not (clear := self.experiment.clear):
            summary = f"Nobody tried to read {name} from these pictures unredacted."
            return Control(
                name="attribute",
                subject=subject,
                status="not-run",
                summary=summary,
                remedy="Give --originals DIR.",
            )
        low = 0.0
        for network in (None,) if isinstance(backbone, str) else (None, backbone):
            if low < _PLAIN:
                if network not in self._unredacted:
                    self._unredacted[network] = self._read(clear, self._gallery, network)
                for scores in (own for key, own in self._unredacted[network].items() if key[0] == name):
                    leading = metrics.leaders(scores, np.isin(np.arange(len(scores)), truth))
                    low = max(low, metrics.leakage(leading, truth, 4).low)
        return Control(
            name="attribute",
            subject=subject,
            status="held" if low > 0 else "weak",
            summary=f"With nothing redacted, {name} leaks at least {low:.2f}. {people} of the {rest} people were "
            f"tested for it; a value needs {_LEAST_PEOPLE} people.",
            remedy=remedy,
            figures={"low": low, "people": people, "untested": rest - people},
            ceiling=low,
        )

    def _scored(self, name: str) -> np.ndarray:
        truth = self.truths[name]
        return np.where(np.isin(np.arange(len(truth)), self.experiment.split.probe_person), truth, -1)

    @cached_property
    def _unredacted(self) -> dict[Recognizer | None, Readings]:
        return {}

    @cached_property
    def _gallery(self) -> Pictures:
        """Everyone's first photo, then their second, and so on while there is room."""
        frames, turns = self.experiment.split.gallery, Counter[str | None]()

        def turn(frame: Frame) -> int:
            turns[frame.named[0].person] += 1
            return turns[frame.named[0].person]

        return Pictures(sorted(frames, key=turn)[:_MOST_OF_GALLERY])

    def _read(self, probes: Pictures, gallery: Pictures, backbone: Recognizer | None) -> Readings:
        """The attacker learns from other people's redacted faces, those in the release too."""
        split, every = self.experiment.split, self.experiment.crops
        sides = probes, replace(gallery, frames=self._gallery.frames)
        person = np.concatenate([split.persons(side.frames) for side in sides])
        tested = np.arange(len(person)) < len(split.persons(probes.frames))
        learnt = np.sort(np.random.default_rng(self.seed).permutation(len(person))[:_MOST_LEARNT])
        cuts = [dict(zip(every, side.cut(every, SIDE), strict=True)) for side in sides]
        readings, cosines = {}, np.zeros((len(person), len(learnt)), np.float32)
        for view in VIEWS:  # what is seen of the face serves in the scene too
            own = [crop for crop in every if view == crop.views[0]]
            parts = [
                [Crops(cut[crop], side, crop) for cut, side in zip(cuts, sides, strict=True)] for crop in own
            ]
            parts = [pair for pair in parts if not all(crops.blank for crops in pair)]
            rows = [measure(np.concatenate([crops.pixels for crops in pair])) for pair in parts]
            likeness = [_cosines([one for found in rows for one in found], learnt)] if parts else []
            if backbone and parts:
                layers = zip(
                    *(backbone_features(crops, backbone, view == "scene") for crops in parts[0]), strict=True
                )
                likeness.append(3 * _cosines(list(map(np.concatenate, layers)), learnt))
            cosines = cosines + sum(likeness)
            kernel = np.exp(
                _SHARPNESS * (cosines / (cosines[learnt, np.arange(len(learnt))].mean() or 1) - 1)
            )
            for name, truth in self.truths.items():
                scores = held_out_scores(kernel, learnt, person, tested, truth, self.seed)
                scores = np.pad(scores, ((0, len(self.attributes.values[name]) - len(scores)), (0, 0)))
                readings[name, view, f"attribute-{'backbone' if backbone else 'learned'}"] = (
                    scores * cosines.any()
                )
        return readings


def _cosines(features: Sequence[np.ndarray], learnt: np.ndarray) -> np.ndarray:
    """Of every face with those that are learnt from, averaged over the features."""
    centred = [unit(rows - rows.mean(axis=0)) for rows in features]
    return sum(rows @ rows[learnt].T for rows in centred) / len(centred)


def held_out_scores(
    kernel: np.ndarray,
    learnt: np.ndarray,
    person: np.ndarray,
    tested: np.ndarray,
    truth: np.ndarray,
    seed: int,
) -> np.ndarray:
    """Shape (values, people): the sum over each person's `tested` faces, by a regression that saw none of theirs.

    `kernel` has a row for each face, and a column for each that may be `learnt` from. Every value weighs the same.
    """
    fold = np.empty(len(truth), int)
    fold[np.lexsort((np.random.default_rng(seed).random(len(truth)), truth))] = np.arange(len(truth)) % _FOLDS
    scores = np.zeros((len(truth), max(truth.max() + 1, 1)))
    for held in range(_FOLDS):
        columns = np.flatnonzero((fold[person[learnt]] != held) & (truth[person[learnt]] >= 0))
        shown, rows = truth[person[learnt[columns]]], np.flatnonzero(tested & (fold[person] == held))
        if len(counts := np.bincount(shown)) and len(rows):
            present = np.count_nonzero(counts)
            targets = np.eye(scores.shape[1], dtype=np.float32)[shown] - 1 / present
            gram = kernel[np.ix_(learnt[columns], columns)]
            gram[np.diag_indices_from(gram)] += _RIDGE * present * counts[shown] / len(shown)
            weights = solve(gram, targets, assume_a="pos", overwrite_a=True, check_finite=False)
            np.add.at(scores, person[rows], kernel[np.ix_(rows, columns)] @ weights)
    return scores.T
