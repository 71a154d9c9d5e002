"""Getting the audited system ready, and its answers: everything in `infer` that runs a network."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import JsonValue

from faceaudit.attributes.controls.preprocessing import Search, count_classes
from faceaudit.attributes.recorded import Recorded
from faceaudit.attributes.targets import Classifier, Enrolment, Target
from faceaudit.attributes.verification import Verification, choose_photos
from faceaudit.data.people import read_people
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.progress import note
from faceaudit.models.loading import load_model
from faceaudit.models.model import Preprocessing
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.results.result import Input

EMBEDDING_REMEDY = "Give --enrolled DIR, with a folder of photos for each enrolled person."


@dataclass
class Subject:
    """The system under audit, ready to be queried."""

    target: Target
    classes: int
    inputs: list[Input]
    class_names: list[str] | None = None
    verification: Verification | None = None
    better: Preprocessing | None = None  # a preprocessing that beats the stated one
    notes: list[str] = field(default_factory=list)

    def settings(self) -> dict[str, JsonValue]:
        if not isinstance(self.target, Classifier):
            return {"format": "recorded outputs", "classes": self.classes}
        engine, model = self.target.engine, self.target.engine.model
        source = "found with --verify" if self.verification else "assumed"
        guessed = [name for name in ("size", "mean", "std", "bgr") if name not in model.known]
        return {
            "format": model.format,
            "architecture": model.architecture
            and model.architecture + (" (inferred)" if model.inferred else ""),
            "classes": self.classes,
            "input": str(self.target.preprocessing)
            + (f" ({', '.join(guessed)} {source})" if guessed else ""),
            "preprocessing": {
                name: list(x) if isinstance(x, tuple) else x
                for name, x in asdict(self.target.preprocessing).items()
            },
            "device": engine.backend.device,
            "precision": engine.precision,
        }


def recorded_subject(
    outputs: Path, folders: list[Path], first: Path, verify: Path | None, seed: int
) -> Subject:
    listed = [picture for folder in (*folders, *filter(None, [verify])) for picture in list_pictures(folder)]
    target = Recorded(outputs, listed)
    subject = Subject(target, target.scores([first]).shape[1], [Input.of("outputs", outputs)])
    return _with_verification(subject, verify, seed)


def model_subject(
    source: ModelSource,
    options: ModelOptions,
    runtime: Runtime,
    first: Path,
    verify: Path | None,
    enrolled: Path | None,
    seed: int,
) -> Subject:
    """`first` is any attack picture, to try the model on."""
    model = load_model(source, options, features=enrolled is not None)
    if model.headless and not enrolled:
        raise InputError(
            f"{model.input.name} has no class head: its outputs are embeddings. {EMBEDDING_REMEDY}"
        )
    engine = Engine(model, runtime)
    target: Classifier
    if enrolled:
        target = Enrolment(engine, enrolled)
        subject = Subject(
            target, len(target.people), [model.input, Input.of("enrolled", enrolled, target.photos)]
        )
    else:
        target = Classifier(engine)
        subject = Subject(target, count_classes(target, first), [model.input])
    subject = _with_verification(subject, verify, seed)
    if subject.verification:
        note("Checking the preprocessing against the --verify photos.")
        search = Search(target, subject.verification)
        target.preprocessing = search.best()
        subject.better = search.better_than(target.preprocessing)
    elif model.assumed:
        subject.notes.append(
            f"The model's input was assumed to be {target.preprocessing}. If that is wrong, the leak is "
            "understated: state --size, --mean, --std and --bgr, or let --verify find them."
        )
    return subject


def _with_verification(subject: Subject, verify: Path | None, seed: int) -> Subject:
    if subject.classes < 2:
        raise InputError(
            f"{subject.inputs[0].name} gives one number per picture, not a score for each of several classes."
        )
    names = subject.target.class_names
    subject.class_names = names if names and len(names) == subject.classes else None
    if verify:
        people = read_people(verify)
        enrolled = subject.target.photos if isinstance(subject.target, Enrolment) else []
        subject.verification = choose_photos(
            verify, people, subject.classes, subject.class_names, seed, enrolled
        )
        subject.inputs.append(Input.of("verify", verify, sorted(subject.verification.photos)))
        if not subject.class_names and len(people) == subject.classes:
            subject.class_names = list(people)
    return subject
