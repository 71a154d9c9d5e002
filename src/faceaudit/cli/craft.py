"""`faceaudit craft`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.attack_sets.edit_recipe import EditOptions
from faceaudit.attack_sets.filter_options import FILTER, FilterOptions
from faceaudit.cli.console import say
from faceaudit.cli.options import AttributeOptions, keywords
from faceaudit.cli.set_summary import tell_of_set
from faceaudit.engine.runtime import Runtime
from faceaudit.options import REQUIRED, option


@dataclass(kw_only=True)
class Options(AttributeOptions):
    photos: Path = option("DIR", "Portraits of people whom the model was not trained on.", REQUIRED)
    out: Path = option("DIR", "The attack set; for several attributes, a folder of them.", REQUIRED)
    count: int = option("N", "Tuples to make for each attribute.", 300)
    from_labels: Path | None = option("TABLE", "Match labelled real photos instead of editing. Needs no GPU.")
    margin: float | None = option(
        "SHARE",
        "--detector crops each photo to its face, with this room on each side; 0.2 if not given.",
        panel="Framing",
    )
    no_filter: bool = option(None, "Keep every edit, to filter later.", False, panel=FILTER)


def command(own: Options, editing: EditOptions, filtering: FilterOptions, runtime: Runtime) -> int:
    r"""Make an attack set: tuples of portraits that differ in one attribute. Run it again to resume.

    Example:
      faceaudit craft --photos strangers/ --from-labels strangers.csv \
        --attribute gender --out gender/
    """
    from faceaudit.attack_sets.craft import craft

    summaries = craft(**keywords(own, editing, filtering, runtime))
    for summary in summaries:
        tell_of_set(summary)
    say(f"Look at contact-sheet.png, then run `faceaudit infer --attack-set {own.out}`.")
    return 0
