"""`faceaudit explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from faceaudit.cli import options
from faceaudit.cli.console import stdout


def command(
    model: Annotated[list[str], Option(metavar="FILE", help="A PyTorch model. Repeat it to compare models.")],
    photos: Annotated[Path, Option(metavar="DIR", help="Photos of faces, framed like the model's input.")],
    heat_maps: Annotated[
        Path | None, Option("--out", metavar="FILE", help="Save the photos and their heat maps as a PNG.")
    ] = None,
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="CelebAMask-HQ masks. Without them, landmarks give regions.")
    ] = None,
    count: Annotated[int, Option(metavar="N", help="How many of the photos to use.")] = 16,
    target: Annotated[
        int | None,
        Option("--class", metavar="N", help="The class to explain; each photo's top one if not given."),
    ] = None,
    size: options.Size = None,
    mean: options.Mean = None,
    std: options.Std = None,
    bgr: options.Bgr = None,
    arch: options.Arch = None,
    trust_model: options.TrustModel = False,
    detector: options.Detector = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_size: options.BatchSize = None,
    seed: options.Seed = 0,
) -> int:
    """Show which parts of a face a model's answers rest on."""
    from faceaudit.explanation.explain import explain
    from faceaudit.reports.document import Bullets, Table
    from faceaudit.reports.terminal import show_block

    explained = explain(
        list(model), photos, masks=masks, detector=detector, heat_maps=heat_maps, count=count, target=target,
        size=size, mean=mean, std=std, bgr=bgr, arch=arch, trust_model=trust_model,
        device=device, precision=precision, batch_size=batch_size, seed=seed,
    )  # fmt: skip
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
    notes.append(f"Heat maps are in {heat_maps}." if heat_maps else "Add --out FILE.png for heat maps.")
    for block in (
        Table(title, ["Region", "Area", *(one.model for one in explained)], rows, caption),
        Bullets("Notes", notes),
    ):
        show_block(stdout(), block)
    return 0
