"""k-Same (Newton, Sweeney and Malin, 2005): each face becomes the average of at least k people's."""

from collections.abc import Sequence

import numpy as np

from faceaudit.data.files import name_key
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.redaction.methods.redactor import Redactor, RedactPatch
from faceaudit.regions.crops import cropped, resized
from faceaudit.regions.frames import Frame

DEFAULT_K = 5
_SIDE, _COMPARED_SIDE = 64, 16
_EIGENFACES = 32


def clusters(faces: np.ndarray, person: np.ndarray, k: int) -> tuple[list[list[int]], np.ndarray]:
    """Groups of similar rows of `faces` (N, D), and the group that replaces each row.

    The 1/k bound needs k different people in every group, each of them once. A face left over joins the
    nearest group that lacks its person, or else borrows faces that already belong to other groups.
    """
    lengths = np.square(faces).sum(axis=1)
    waiting, group_of = np.bincount(person), np.full(len(faces), -1)
    groups: list[list[int]] = []

    def distances(face: int) -> np.ndarray:
        return lengths - 2 * (faces @ faces[face])

    def gather(face: int, free: np.ndarray) -> None:
        far, members = np.where(free, distances(face), np.inf), [face]
        while len(members) < k:
            far[person == person[members[-1]]] = np.inf
            members.append(int(far.argmin()))
        group_of[[member for member in members if group_of[member] < 0]] = len(groups)
        groups.append(members)

    # Starting from whoever has the most faces left leaves the fewest over.
    while np.count_nonzero(waiting) >= k:
        gather(int(np.argmax((person == waiting.argmax()) & (group_of < 0))), group_of < 0)
        waiting[person[groups[-1]]] -= 1
    for face in map(int, np.flatnonzero(group_of < 0)):
        if group_of[face] >= 0:
            continue
        lacks = np.array([person[face] not in person[group] for group in groups] + [False])[group_of]
        if lacks.any():
            group_of[face] = group_of[np.where(lacks, distances(face), np.inf).argmin()]
            groups[group_of[face]].append(face)
        else:
            gather(face, np.ones(len(faces), bool))
    return groups, group_of


def prepare(
    frames: Sequence[Frame], k: int | None, redactor: Redactor, seed: int, eigen: bool = False
) -> RedactPatch:
    """A stranger could be anyone, or no face at all, and so counts towards no k: they are blacked out."""

    def crops(frame: Frame) -> list[np.ndarray]:
        pixels = frame.pixels()
        return [cropped(pixels, redactor.mask.box(face.box), _SIDE) for face in frame.named]

    named = [face for frame in frames for face in frame.named]
    person, k = people_of(frames, k)
    faces = np.stack([crop for found in prefetch(crops, frames) for crop in found])
    means, group_of = averages(faces, person, k, eigen)
    average_of = {face: means[group] for face, group in zip(named, group_of, strict=True)}
    black = np.zeros_like(faces[0])
    return lambda frame, face, patch: resized(average_of.get(face, black), (patch.shape[1], patch.shape[0]))


def people_of(frames: Sequence[Frame], k: int | None) -> tuple[np.ndarray, int]:
    """The number of each named face's person, and the k that they allow."""
    keys = [name_key(str(face.person)) for frame in frames for face in frame.named]
    names, person = np.unique(keys, return_inverse=True)
    return person, checked_k(k, len(names))


def checked_k(k: int | None, people: int) -> int:
    k = k or max(2, min(DEFAULT_K, people))
    if k > people:
        remedy = (
            f"Use k-same:{people} or lower, or add people." if people > 1 else "Use black-box, or add people."
        )
        raise InputError(
            f"k-same needs {k} different people to average, but the pictures show {people}. {remedy}"
        )
    return k


def averages(
    faces: np.ndarray, person: np.ndarray, k: int, eigen: bool
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each group's average, and each face's group. With `eigen`, only the leading eigenfaces are kept."""
    side = (_COMPARED_SIDE, _COMPARED_SIDE)
    small = np.stack([resized(face, side).ravel() for face in faces], dtype=np.float32)
    small -= small.mean(axis=0)
    gram = small @ small.T if len(small) < small.shape[1] else small.T @ small
    variances, axes = (part[..., -_EIGENFACES:] for part in np.linalg.eigh(gram))
    weights = axes * np.sqrt(variances.clip(0)) if len(small) < small.shape[1] else small @ axes
    groups, group_of = clusters(weights, person, k)
    if not eigen:
        return [faces[group].mean(axis=0).round().astype(np.uint8) for group in groups], group_of
    mean = faces.mean(axis=0, dtype=np.float32).ravel()
    flat = faces.reshape(len(faces), -1)
    parts = (weights[i : i + 1024].T @ (flat[i : i + 1024] - mean) for i in range(0, len(flat), 1024))
    eigenfaces = sum(parts) / np.maximum(variances, 1)[:, None]
    drawn = (mean + weights[group].mean(axis=0) @ eigenfaces for group in groups)
    return [face.round().clip(0, 255).astype(np.uint8).reshape(faces.shape[1:]) for face in drawn], group_of
