"""With no gallery, the originals are one: a recogniser groups their faces into people."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from faceaudit.audits.reidentification import split
from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.engine.runtime import Runtime
from faceaudit.execution.threads import prefetch
from faceaudit.models.model import Model
from faceaudit.recognition.gallery import Gallery, impostor_threshold, unit
from faceaudit.recognition.recognizer import LARGEST_SIDE, PEOPLE, Recognizer, relit
from faceaudit.regions.frames import Frame
from faceaudit.regions.pictures import Crop, Pictures
from faceaudit.results.findings import Control

MOST_FACES = 6000  # grouping takes memory by their square
_DEVIATIONS, _LEAST_COSINE = 4.2, 0.35
_ENOUGH_PEOPLE, _ENOUGH_SHARE = 20, 0.2  # seen again, for the scene view to be worth its wide interval
_CLEAR = 0.8  # a detector's score. To a recogniser, faces that are cut off or turned away all look alike.
_LEAST_MATCHED = 0.6


def grouped_by_face(
    clear: Pictures, crop: Crop, model: Model, runtime: Runtime
) -> tuple[dict[str, str], Control]:
    """Each face's group by its present name, and evidence that the model can tell people apart at all."""
    (crops,) = clear.cut([crop], LARGEST_SIDE)
    faces = [(frame, face) for frame in clear.frames for face in frame.named]
    widest = np.argsort([(face.box[0] - face.box[2]) / frame.scale for frame, face in faces], kind="stable")
    recognizer = Recognizer.fitted(model, crops[widest[:PEOPLE]], None, runtime)
    embedded = recognizer.embed(crops, label="Grouping the faces")
    mean = embedded.mean(axis=0)
    rows = unit(embedded - mean * (len(embedded) > 50 and np.linalg.norm(mean) > 0.5))
    cosines = rows @ rows.T
    bar = max(_LEAST_COSINE, impostor_threshold(squareform(cosines[:1500, :1500], checks=False), _DEVIATIONS))
    pictures = np.unique([f"{frame.path} {frame.seconds}" for frame, _ in faces], return_inverse=True)[1]
    unclear = np.array([(face.score or 1) < _CLEAR for _, face in faces])
    # Nobody is in one picture twice.
    apart = (pictures[:, None] == pictures) | unclear | unclear[:, None]
    distances = np.where(apart, len(faces), 1 - cosines).clip(0)
    groups = fcluster(linkage(squareform(distances, checks=False), "average"), 1 - min(bar, 0.95), "distance")
    # The groups are the recogniser's own, so it would name them whether or not it knew faces.
    tried = widest[:100]
    enrolled = Gallery.enrol(embedded[tried], np.arange(len(tried)), centred=True)
    own = enrolled.by_template(recognizer.embed(relit(crops[tried])))
    matched = float(np.mean(groups[tried][own.argmax(axis=1)] == groups[tried]))
    control = Control(
        name="grouping",
        status="held" if matched >= _LEAST_MATCHED else "weak",
        summary=f"The recogniser found {len(set(groups))} people in {len(faces)} faces. Mirrored and relit, "
        f"{matched:.0%} of the largest faces fall in their own group.",
        remedy="Check that --recognizer is a face recogniser, or give --gallery DIR.",
        figures={"people": len(set(groups)), "faces": len(faces), "accuracy": matched},
    )
    names = {str(face.person): f"group {group}" for (_, face), group in zip(faces, groups, strict=True)}
    return names, control


def split_originals(
    clear: Pictures, original_of: Callable[[Frame], Frame], groups: Mapping[str, str], folder: Path, seed: int
) -> tuple[GalleryProbeSplit, dict[Frame, Frame]]:
    """Whoever is seen again is attacked by their other photos, and anyone else by the original.

    Each gallery frame comes with the released frame that it is the original of.
    """
    faces = [str(face.person) for frame in clear.frames for face in frame.named]
    group = {name: groups.get(name, name) for name in faces}
    counts = Counter(group.values())
    several = {name for name, count in counts.items() if count > 1}
    released = {}
    before = dict(zip(clear.frames, prefetch(original_of, clear.frames), strict=True))

    def named(frames: Iterable[Frame], names: Mapping[str, str]) -> list[Frame]:
        return [new for frame in frames if (new := _renamed(frame, names)).named]

    again = {name: own for name, own in group.items() if own in several}
    held: GalleryProbeSplit | None = None
    if len(several) >= _ENOUGH_PEOPLE or (len(several) > 1 and len(again) >= _ENOUGH_SHARE * len(faces)):
        for frame in clear.frames:
            released[_renamed(before[frame], again)] = frame
        held = split.held_out([frame for frame in released if frame.named], folder, seed)
    if held is None or held.holds_original:
        held, again = GalleryProbeSplit([], []), {}
    # With nobody seen again, two faces of one person would be each other's rivals, so each person counts once.
    one_each = {own: name for name, own in group.items() if name not in again}
    alone = {name: own for own, name in one_each.items()}
    gallery = {frame: released[frame] for frame in held.gallery}
    probed = [released[frame] for frame in held.probes]
    probes = [*named(probed, _evened(probed, again)), *named(clear.frames, alone)]
    everyone = [*held.gallery, *named(before.values(), alone)]
    return GalleryProbeSplit(everyone, probes, 0, held.copies, frozenset(alone.values())), gallery


def _evened(frames: Iterable[Frame], groups: Mapping[str, str]) -> dict[str, str]:
    """No more faces of anyone than is usual. Else always naming the most photographed person would beat chance."""
    faces = defaultdict(list)
    for name in (str(face.person) for frame in frames for face in frame.named):
        if name in groups:
            faces[groups[name]].append(name)
    usual = math.ceil(np.median([len(names) for names in faces.values()] or [0]))
    return {name: group for group, names in faces.items() for name in names[:usual]}


def _renamed(frame: Frame, names: Mapping[str, str]) -> Frame:
    faces = [replace(face, person=names.get(str(face.person))) for face in frame.faces]
    return replace(frame, faces=faces, others=[_renamed(other, names) for other in frame.others])
