"""`reconstruct`: rebuild each person's face, and ask another recogniser whom it shows."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.audits.reconstruction import controls
from faceaudit.audits.reconstruction.detail import NAMED
from faceaudit.audits.reconstruction.findings import Rebuilt, findings_of
from faceaudit.audits.reconstruction.judge import Judge
from faceaudit.audits.reconstruction.pictures import picture_folder, save_pictures
from faceaudit.data.pictures import list_pictures
from faceaudit.diffusion.loading import find_diffusion
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import is_main, on_main
from faceaudit.inversion.attacks import MOST_STRANGERS, Inverter, white_box
from faceaudit.inversion.prior import Canvas, Prior, answers
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import PathLike, with_option_groups
from faceaudit.recognition.recognizer_models import RecognizerModels
from faceaudit.results.access import Access, read_access
from faceaudit.results.findings import Control, Finding
from faceaudit.results.gate import Gate, make_gate
from faceaudit.results.result import Audited, Input, Result
from faceaudit.results.verdict import judge as under_gate
from faceaudit.results.verdict import worst_case
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.outputs import EMBEDDING_REMEDY, restriction
from faceaudit.targets.prepare import Deployment, prepare_target
from faceaudit.targets.target import Target

if TYPE_CHECKING:
    from faceaudit.diffusion.model import Diffusion
    from faceaudit.inversion.gradients import WhiteBox

_FEWEST_STRANGERS = 20
_NO_DIFFUSION = "Leave --diffusion-model out to learn faces from --strangers alone."


@with_option_groups
def reconstruct(
    model: ModelSource | None = None,
    *,
    strangers: PathLike | None = None,
    verify: PathLike | None = None,
    enrolled: PathLike | None = None,
    head: PathLike | None = None,
    outputs: PathLike | None = None,
    access: str | None = None,
    recognizer: ModelSource | None = None,
    diffusion_model: PathLike | None = None,
    pictures: PathLike | None = None,
    max_leakage: float | None = None,
    gate: Gate | None = None,
    options: ModelOptions,
    runtime: Runtime,
) -> Result:
    """Recover the faces of a model's people from its scores, templates or weights, and judge the outcome.

    `model` is anything that `infer` takes. With no `access`, the widest that it allows is gated.
    `faceaudit reconstruct --help` describes the other arguments. Unusable input raises `InputError`.
    """
    given = Deployment(model, *(Path(path) if path else None for path in (outputs, enrolled, head, verify)))
    held_to, stated = make_gate(max_leakage, gate), read_access(access) if access else None
    if not (verify or (given.enrolled and given.enrolled.is_dir())):
        raise InputError(
            "A rebuilt face is judged by real photos. Give --verify DIR, with a folder per person."
        )
    if strangers is None:
        raise InputError("Give --strangers DIR, with photos of people who are not in the model.")
    photos = _strangers(Path(strangers), runtime.seed)
    judges = RecognizerModels.of(recognizer, ModelOptions(trust_model=options.trust_model), quick=False)
    if judges.obstacle:
        raise InputError(judges.obstacle)
    judging = next(iter(judges.models.values()))
    source = find_diffusion(diffusion_model, runtime, _NO_DIFFUSION) if diffusion_model else None
    diffusion = source.load(runtime) if source else None
    with on_main(picture_folder(Path(pictures) if pictures else None)):
        target = prepare_target(given, [Path(strangers)], options, runtime)
        if not (shown := target.verification) or len(set(shown.classes)) < 2:
            raise InputError(
                "The judge needs several people to choose between. Give --verify photos of more."
            )
        if stated and stated.name == "embedding" and not target.enrolment:
            raise InputError(f"--access embedding needs the people's templates. {EMBEDDING_REMEDY}")
        box = None if stated and stated.name != "weights" else white_box(target, required=bool(stated))
        classes, first, person = np.unique(shown.classes, return_index=True, return_inverse=True)
        replies = target.outputs(photos, "Querying")
        level = _level(stated, target, replies, box)
        prior = Prior.learnt(Canvas.of(target, photos, runtime.detector), photos)
        inverter = Inverter(target, prior, replies, classes, runtime.seed)
        judge = Judge.of(judging, prior.canvas, shown.photos, person, runtime)
        rebuilt = list(_rebuilt(inverter, judge, level, box, diffusion))
        found = list(findings_of(rebuilt, inverter, person, level, runtime.seed))
        findings = [one for one in found if isinstance(one, Finding)]
        asked = [one.outputs for one in rebuilt if one.outputs is not None]
        worst = worst_case([one for one in findings if one.subject == NAMED])
        high = worst.high if worst else 1.0
        checks = [
            *(control.model_copy(update={"subject": None}) for control in target.controls({NAMED: photos})),
            controls.judged(judge, inverter, shown.photos, high),
            controls.strangers(judge, inverter, photos),
            controls.converged(inverter, level, asked, high),
            *([] if box else controls.outputs_left(target, photos)),
            *(one for one in found if isinstance(one, Control)),
        ]
        if pictures and is_main():
            names = [f"{one:04}-{target.class_names[one] if target.class_names else ''}" for one in classes]
            best = max(rebuilt[::-1], key=lambda one: one.ranks.accuracy)
            save_pictures(Path(pictures), names, best.pictures, [shown.photos[row] for row in first])
    target.finish()
    inputs = [*target.inputs, shown.input, Input.of("attack set: strangers", Path(strangers), photos)]
    itself = (model is not None and recognizer is model) or judging.input.sha256 == (
        target.inputs[0].sha256 or ""
    )
    audited = Audited(
        inputs=[*inputs, judging.input.model_copy(update={"role": "judge"})],
        settings=target.describe() | {"judge_is_the_model": itself},
        protocol={"access": level.name, "judge": judging.input.sha256},
        seed=runtime.seed,
    )
    result = Result(
        kind="reconstruct", findings=findings, controls=checks, notes=target.notes, audited=audited
    )
    return under_gate(result, held_to)


def _strangers(folder: Path, seed: int) -> list[Path]:
    photos = list_pictures(folder)
    if len(photos) < _FEWEST_STRANGERS:
        raise InputError(
            f"{folder} holds {len(photos)} pictures, too few to learn faces from. Give --strangers "
            f"{controls.LEAST_STRANGERS} photos of people who are not in the model."
        )
    return [photos[i] for i in np.sort(np.random.default_rng(seed).permutation(len(photos))[:MOST_STRANGERS])]


def _level(stated: Access | None, target: Target, replies: np.ndarray, box: WhiteBox | None) -> Access:
    """What is gated. Outputs that name only some classes allow no more than that."""
    withheld = restriction(target.scores_of(replies))[0]
    widest = read_access("weights" if box else withheld or ("embedding" if target.enrolment else "logits"))
    return stated if stated and stated.breadth <= widest.breadth else widest


def _rebuilt(
    inverter: Inverter, judge: Judge, level: Access, box: WhiteBox | None, diffusion: Diffusion | None
) -> Iterator[Rebuilt]:
    target, prior, attacks = inverter.target, inverter.prior, list(inverter.attacks(level))

    def judged(name: str, view: str, faces: np.ndarray) -> Rebuilt:
        outputs = None
        if isinstance(target, LocalTarget) and (target.enrolment or view == level.name):
            outputs = answers(target, faces, "Querying again")
        return Rebuilt(name, view, faces, judge.scores(judge.embed(faces)), outputs)

    if box:
        steps = box.search(prior, inverter.start(), inverter.classes, inverter.seed)
        attacks.append(("gradient", "weights", steps.mean(axis=0)))
    for name, view, codes in attacks:
        yield (last := judged(name, view, prior.draw(codes)))
    if diffusion:
        from faceaudit.inversion.denoising import redrawn

        yield judged("diffusion", last.view, redrawn(diffusion, last.pictures, inverter.seed))
