"""What a model returns beside the output that is audited: harmless, to be audited too, or beyond the audit."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.engine.outputs import main_name, named_outputs
from faceaudit.errors import InputError, first_line
from faceaudit.execution.distributed import gather, is_main
from faceaudit.execution.threads import on_streams
from faceaudit.targets.enrolment import Enrolment
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.outputs import look_like_embeddings
from faceaudit.targets.restating import is_constant, is_numeric, restates

_SAMPLE = 32  # pictures of each value
_LEAST_EMBEDDING = 64  # numbers; fewer may be a list of attributes
_TELLING = 0.8  # the share of pairs of two values' pictures that one number puts in order
_LAYERS = re.compile(r"last_hidden_state|(reshaped_)?hidden_states\..*|attentions\..*")
_LENGTH = re.compile(r"(.*[._])?(norms?|lengths?|magnitudes?)", re.IGNORECASE)

type Folders = Sequence[Sequence[Path]]  # an attack set's pictures, for each value


@dataclass(frozen=True)
class OtherOutputs:
    main: str
    harmless: list[str]
    layers: list[str]  # the workings that transformers shows to whoever holds the weights
    rows: dict[str, np.ndarray]  # a sample of each that may be class scores or an embedding
    unknown: list[str]


def other_outputs(target: LocalTarget, sets: Sequence[Folders]) -> OtherOutputs | None:
    """None if it has only one. Under a launcher, the first process decides for all."""
    return gather([_examined(target, sets)] if is_main() else [])[0]


def targets_of(target: LocalTarget, name: str, sample: np.ndarray) -> Iterator[LocalTarget]:
    """The output as whatever it can be: scores of the same classes, or an embedding to enrol the people in."""
    photos, person = _own_photos(target)
    scores = sample.shape[1] == target.classes and not look_like_embeddings(sample)
    embeds = sample.shape[1] >= _LEAST_EMBEDDING and len(np.unique(person)) == target.classes
    if not (scores or embeds):
        return
    # The controls that need the --verify photos have been run on the main output.
    other = replace(target, engine=target.engine.of_output(name), verification=None, enrolled_photos=())
    if scores:
        yield replace(other, enrolment=None)
    if embeds:
        yield replace(other, enrolment=Enrolment(other.outputs(photos, "Enrolling"), person))
    other.finish()


def _own_photos(target: LocalTarget) -> tuple[Sequence[Path], np.ndarray]:
    if target.enrolment and target.enrolled_photos:
        return target.enrolled_photos, target.enrolment.person
    verification = target.verification
    return (verification.photos, verification.classes) if verification else ([], np.empty(0, int))


def _examined(target: LocalTarget, sets: Sequence[Folders]) -> OtherOutputs | None:
    engine, fed = target.engine, target.found.preprocessing
    read = engine.reader.reading(fed)

    def returned(picture: Path) -> Any:
        try:
            return engine.returned(read(picture), fed)
        except InputError:
            raise
        except Exception as error:  # the network's own
            raise InputError(
                f"{engine.model.input.name} failed on one picture by itself ({first_line(error)}), so its other "
                "outputs cannot be examined. Export it to ONNX, and audit that."
            ) from error

    first = returned(sets[0][0][0])
    parts = named_outputs(first)
    if len(parts) < 2 or (main := main_name(parts, engine.model)) is None:
        return None
    own = type(first).__module__.startswith("transformers.")
    layers = [name for name in parts if own and name != main and _LAYERS.fullmatch(name)]
    names = [name for name in parts if name not in layers]

    def sampled(picture: Path) -> dict[str, np.ndarray]:
        found = named_outputs(returned(picture))
        return {name: _first_row(found.get(name, ()), engine.model.fixed_batch or 1) for name in names}

    if names == [main]:
        return OtherOutputs(main, [], layers, {}, [])
    chosen = [[list(own[:: -(-len(own) // _SAMPLE)]) for own in folders] for folders in sets]
    with engine.backend.running():
        pictures = [picture for folders in chosen for own in folders for picture in own]
        answers = list(on_streams(sampled, pictures, engine.backend.streams))
    regular = [name for name in names if len({answer[name].shape for answer in answers}) == 1]
    rows = {name: np.stack([answer[name].ravel() for answer in answers]) for name in regular}
    flat = [name for name in regular if math.prod(shape := answers[0][name].shape) == max(shape, default=1)]
    harmless: list[str] = []
    audited = {main: rows[main]}
    # The widest first, so that a label or a length finds the output that it restates.
    for name in sorted(set(regular) - {main}, key=lambda name: (-rows[name].shape[1], names.index(name))):
        own_rows = rows[name]
        sources = [rows[other] for other in (*audited, *harmless) if not is_constant(rows[other])]
        if (
            is_constant(own_rows)
            or any(restates(own_rows, source) for source in sources)
            or _is_length(name, own_rows, sources, chosen)
        ):
            harmless.append(name)
        elif (
            name in flat
            and is_numeric(own_rows)
            and own_rows.shape[1] >= min(_LEAST_EMBEDDING, target.classes)
        ):
            audited[name] = own_rows.astype(np.float32)
    unknown = [name for name in names if name not in (*audited, *harmless)]
    del audited[main]
    return OtherOutputs(main, harmless, layers, audited, unknown)


def _first_row(output: Any, batch: int) -> np.ndarray:
    if hasattr(output, "is_floating_point"):  # a tensor
        output = (output.float() if output.is_floating_point() else output).cpu()
    array = np.asarray(output)
    array = array.astype(str) if array.dtype.kind == "O" else array
    return np.asarray(array[0]) if array.ndim and len(array) == batch else array


def _is_length(name: str, rows: np.ndarray, sources: list[np.ndarray], sets: Sequence[Folders]) -> bool:
    """AdaFace gives a unit vector and the length that it had, which together say no more than a plain embedding.

    Nothing shows that the number is that length, so it must be named so, or else not tell the attributes itself.
    """
    unit = any(
        is_numeric(source) and np.allclose(np.linalg.norm(source.astype(float), axis=1), 1, atol=0.01)
        for source in sources
        if source.shape[1] > 1
    )
    if not (unit and rows.shape[1] == 1 and rows.dtype.kind == "f" and rows.min() > 0):
        return False
    if _LENGTH.fullmatch(name):
        return True
    numbers = iter(rows.ravel().tolist())
    values = [[[next(numbers) for _ in own] for own in folders] for folders in sets]
    return rows.max() > 1 and all(
        np.greater.outer(one, other).mean() < _TELLING for own in values for one in own for other in own
    )
