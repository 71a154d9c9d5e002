"""From the options of `infer` to a target that is ready to be queried."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faceaudit.data.files import subfolders
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.class_head import ClassHead, read_head, shards_of
from faceaudit.models.loading import as_embedder, load_model, with_options
from faceaudit.models.model import Model, is_served
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.recognition.preprocessing import usable_sizes
from faceaudit.results.result import Input
from faceaudit.targets.enrolled import EnrolledPhotos, read_enrolled
from faceaudit.targets.local import LocalTarget, assumptions, classifier_target
from faceaudit.targets.recorded import RecordedOutputs, RecordedTarget
from faceaudit.targets.search import find_preprocessing
from faceaudit.targets.target import Target
from faceaudit.targets.template_files import refuse_folder_of_arrays
from faceaudit.targets.templates import StoredTemplates, head_templates, read_templates
from faceaudit.targets.verify import identify_classes

type People = EnrolledPhotos | StoredTemplates


@dataclass(frozen=True)
class Deployment:
    """What is audited, and who is in it. Either `model` or `outputs` is given."""

    model: ModelSource | Model | None
    outputs: Path | None
    enrolled: Path | None
    head: Path | None
    verify: Path | None

    def __post_init__(self) -> None:
        if (self.model is None) == (self.outputs is None):
            raise InputError("Give one thing to audit: --model, or its recorded --outputs.")
        if self.enrolled and self.head:
            raise InputError("--enrolled and --head each say who is in the model. Give one.")


def prepare_target(
    given: Deployment, attack_sets: Sequence[Path], options: ModelOptions, runtime: Runtime
) -> Target:
    people: People | None = None
    if given.enrolled:
        refuse_folder_of_arrays(given.enrolled)
        read = read_templates if given.enrolled.is_file() else read_enrolled
        people = read(given.enrolled, given.verify, runtime.seed)
    head = None
    if given.head:
        files = shards_of(given.head)
        head = read_head(files, options.trust_model), Input.of("head", given.head, files)
    if given.outputs:
        return _recorded(given, given.outputs, people, head, attack_sets, runtime)
    expected = len(subfolders(given.verify)) if given.verify else people.classes if people else None
    model = replace(load_source(given.model or "", options), people=expected)
    head = head or ((model.head, model.input) if model.head and not people else None)
    if not (people or head):
        return classifier_target(Engine(model, runtime), given.verify, runtime)
    width = head[0].weights.shape[1] if head else people.width if people else None
    engine = Engine(as_embedder(model, width), runtime)
    if not isinstance(people, EnrolledPhotos):
        people = _fitting(people, head, usable_sizes(engine)[1], given.verify, runtime.seed)
    found = find_preprocessing(engine, runtime, people.verification, people.match, embeds=True)
    inputs = list(dict.fromkeys([model.input, people.input]))
    notes = [*assumptions(model, found), *people.notes]
    target = LocalTarget(people.classes, people.names, inputs, people.verification, notes, engine, found)
    return people.enrolled_in(target)


def load_source(source: ModelSource | Model, options: ModelOptions) -> Model:
    if isinstance(source, Model):
        return source
    if not is_served(source):
        return load_model(source, options)
    from faceaudit.models.served import served_model

    return with_options(served_model(str(source)), options)


def _fitting(
    stored: StoredTemplates | None,
    head: tuple[ClassHead, Input] | None,
    width: int,
    verify: Path | None,
    seed: int,
) -> StoredTemplates:
    """The stored vectors, if they have the width of the model's."""
    if head:
        return head_templates(head[0].for_width(width, head[1].name), head[1], verify, seed)
    assert stored
    if stored.width != width:
        raise InputError(
            f"The templates in {stored.input.name} have {stored.width} numbers each, but the model gives {width}. "
            "Give templates that were made with this model."
        )
    return stored


def _recorded(
    given: Deployment,
    outputs: Path,
    people: People | None,
    head: tuple[ClassHead, Input] | None,
    attack_sets: Sequence[Path],
    runtime: Runtime,
) -> Target:
    listed = [
        picture for folder in (*attack_sets, given.verify) if folder for picture in list_pictures(folder)
    ]
    enrolled = people.photos if people and given.enrolled != given.verify else ()
    recording = RecordedOutputs(outputs, [*listed, *enrolled])
    own = Input.of("outputs", outputs)
    if not (people or head):
        names, verification = identify_classes(own, recording.width, None, given.verify, runtime.seed)
        return RecordedTarget(recording.width, names, [own], verification, [], recording, runtime)
    if not isinstance(people, EnrolledPhotos):
        people = _fitting(people, head, recording.width, given.verify, runtime.seed)
    inputs, notes = [own, people.input], people.notes
    target = RecordedTarget(
        people.classes, people.names, inputs, people.verification, notes, recording, runtime
    )
    return people.enrolled_in(target)
