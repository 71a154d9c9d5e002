"""`faceaudit explain`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.console import stdout
from faceaudit.cli.options import keywords
from faceaudit.engine.runtime import Runtime
from faceaudit.models.options import ModelOptions
from faceaudit.options import REQUIRED, option


@dataclass(kw_only=True)
class Options:
    model: list[str] = option("FILE", "A PyTorch model. Repeat it to compare models.", REQUIRED)
    photos: Path = option("DIR", "Photos of faces, framed like the model's input.", REQUIRED)
    heat_maps: Path | None = option("FILE", "Save the photos and their heat maps as a PNG.", flag="--out")
    masks: Path | None = option("DIR", "CelebAMask-HQ masks. Without them, landmarks give regions.")
    count: int = option("N", "How many of the photos to use.", 16)
    target: int | None = option(
        "N", "The class to explain; each photo's top one if not given.", flag="--class"
    )


def command(own: Options, model: ModelOptions, runtime: Runtime) -> int:
    """Show which parts of a face a model's answers rest on.

    Example:
      faceaudit explain --model model.pt --photos photos/ --out maps.png
    """
    from faceaudit.explanation.explain import explain
    from faceaudit.reports.document import Bullets, Table
    from faceaudit.reports.terminal import show_block

    explained = explain(**keywords(own, model, runtime))
    first = explained[0]
    rows = [
        [region, f"{first.areas[region]:.1%}"]
        + [f"{one.shares.get(region, 0):.1%} ± {2 * one.errors.get(region, 0):.1%}" for one in explained]
        for region in sorted(first.shares, key=lambda name: -first.shares[name])
    ]
    caption = "± is two standard errors. A share above a region's area means that the model leans on it."
    title = f"Share of the attribution in each region, over {first.photos} photos"
    notes = [
        f"{one.model}: {one.preprocessing}; attributions add up to the logit within {one.completeness_error:.1%}."
        for one in explained
    ]
    maps = f"Heat maps are in {own.heat_maps}." if own.heat_maps else "Add --out FILE.png for heat maps."
    show_block(stdout(), Table(title, ["Region", "Area", *(one.model for one in explained)], rows, caption))
    show_block(stdout(), Bullets("Notes", [*notes, maps]))
    return 0
