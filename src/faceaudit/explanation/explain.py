"""`explain`: which parts of a face a model's answers rest on."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from faceaudit.data.contact_sheet import ROWS, START, save_comparison
from faceaudit.data.output_locks import locked_output
from faceaudit.data.pictures import list_pictures, read_shrunken
from faceaudit.engine.inputs import fitted
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.progress import note, progress
from faceaudit.explanation.face_regions import Regions, SegmentationMasks, landmark_regions
from faceaudit.explanation.integrated_gradients import Attributor, relative_attribution
from faceaudit.models.loading import load_model
from faceaudit.models.model import Preprocessing
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import PathLike, with_option_groups
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import main_face

_SEARCHED_SIDE = 512


@dataclass(frozen=True)
class Explanation:
    model: str
    preprocessing: str
    photos: int
    shares: dict[str, float]  # the paper's relative attribution, per region
    errors: dict[str, float]  # their standard errors over the photos
    areas: dict[str, float]  # each region's share of the picture: its due if all pixels counted alike
    completeness_error: float  # the largest over the photos


@with_option_groups
def explain(
    model: ModelSource | list[ModelSource],
    photos: PathLike,
    *,
    masks: PathLike | None = None,
    heat_maps: PathLike | None = None,
    count: int = 16,
    target: int | None = None,
    options: ModelOptions,
    runtime: Runtime,
) -> list[Explanation]:
    """One explanation per model, over the same `count` photos. `target` is the option `--class`.

    Gradients are not safe in 16 bits, so both choices of `precision` mean float32.
    """
    files = list_pictures(Path(photos))
    if not files or count < 1:
        raise InputError(
            f"There is nothing to explain. Give --photos with pictures in it ({photos}), and --count 1 or more."
        )
    shuffled = [files[index] for index in np.random.default_rng(runtime.seed).permutation(len(files))]
    with locked_output(heat_maps, START):
        sources = model if isinstance(model, list) else [model]
        attributors = [Attributor(load_model(source, options), runtime) for source in sources]
        finder = SegmentationMasks(Path(masks)) if masks else FaceDetector(runtime.detector)
        regions = _regions(shuffled, count, finder)
        explanations, maps = zip(*(_explain(one, regions, target) for one in attributors), strict=True)
        if heat_maps:
            rows = [
                [attributors[0].read(photo), *(drawn[row] for drawn in maps)]
                for row, photo in enumerate(list(regions)[:ROWS])
            ]
            save_comparison(Path(heat_maps), ["photo", *(one.model for one in explanations)], rows)
    return list(explanations)


def _regions(photos: list[Path], count: int, source: SegmentationMasks | FaceDetector) -> dict[Path, Regions]:
    found: dict[Path, Regions] = {}
    for tried, photo in enumerate(photos, start=1):
        if isinstance(source, SegmentationMasks):
            found[photo] = source.regions(photo)
        elif face := main_face(pixels := read_shrunken(photo, _SEARCHED_SIDE), source):
            found[photo] = landmark_regions(face, pixels.shape)
        if len(found) == count or tried == 10 * count:
            break
    if not found:
        raise InputError(f"The detector found no face in {tried} photos. Give --masks, or other photos.")
    if tried > len(found):
        note(f"{tried - len(found)} photos were passed over, because no face was found in them.")
    return found


def _explain(
    attributor: Attributor, regions: dict[Path, Regions], target: int | None
) -> tuple[Explanation, list[np.ndarray]]:
    model = attributor.model
    preprocessing = model.preprocessing
    names = list(next(iter(regions.values())))
    shares, areas, misses, maps = [], [], [], []
    with progress(f"Explaining {model.input.name}", len(regions)) as advance:
        attributed = attributor.each(list(regions), target)
        for (photo, parts), (attributions, miss) in zip(regions.items(), attributed, strict=True):
            magnitude = np.abs(attributions).sum(axis=0)
            landmarks = attributor.reader.landmarks(photo)
            masks = np.stack([_fitted(parts[name], landmarks, preprocessing) for name in names])
            shares.append(relative_attribution(magnitude, masks))
            areas.append(masks.mean(axis=(1, 2)))
            misses.append(miss)
            maps.append(_heat_map(magnitude))
            advance()

    def by_region(figures: np.ndarray) -> dict[str, float]:
        largest = np.max(areas, axis=0)
        return {name: float(x) for name, x, area in zip(names, figures, largest, strict=True) if area}

    assumed = " (partly assumed)" if model.assumed else ""
    errors = np.std(shares, axis=0) / np.sqrt(max(len(shares) - 1, 1))
    explanation = Explanation(
        model=model.input.name,
        preprocessing=f"{preprocessing}{assumed}",
        photos=len(regions),
        shares=by_region(np.mean(shares, axis=0)),
        errors=by_region(errors),
        areas=by_region(np.mean(areas, axis=0)),
        completeness_error=max(misses),
    )
    return explanation, maps


def _heat_map(magnitude: np.ndarray) -> np.ndarray:
    brightness = (255 * magnitude / max(np.percentile(magnitude, 99), 1e-30)).clip(0, 255).astype(np.uint8)
    return cv2.applyColorMap(brightness, cv2.COLORMAP_INFERNO)[..., ::-1]


def _fitted(mask: np.ndarray, landmarks: np.ndarray | None, preprocessing: Preprocessing) -> np.ndarray:
    """The mask as the model's input is aligned, cropped and scaled, from 0 to 1."""
    as_picture = np.repeat(mask[..., None], 3, axis=2).astype(np.uint8) * 255
    return fitted(as_picture, landmarks, preprocessing)[..., 0] / 255
