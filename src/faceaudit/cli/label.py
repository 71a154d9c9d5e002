"""`faceaudit label`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.attack_sets.filter_options import FilterOptions
from faceaudit.cli.console import say
from faceaudit.cli.options import AttributeOptions, argument, keywords
from faceaudit.engine.runtime import Runtime
from faceaudit.options import REQUIRED, option


@dataclass(kw_only=True)
class Options(AttributeOptions):
    classes: Path = argument("CLASSES", "The model's training photos, in a folder per class.")
    out: Path = option("FILE", "The CSV table to write, readable by its owner only.", REQUIRED)
    overwrite: bool = option(None, "Replace the table if it exists.", False)


def command(own: Options, filtering: FilterOptions, runtime: Runtime) -> int:
    """Label each class from its training photos, for a table to review and give to infer.

    Example:
      faceaudit label ids/ --attribute gender --out labels.csv
    """
    from faceaudit.attack_sets.label import label_classes

    for summary in label_classes(**keywords(own, filtering, runtime)):
        counts = ", ".join(f"{count} {name}" for name, count in summary.counts.items())
        say(f"{summary.attribute}: {counts}; {summary.blank} left blank, as their photos disagree.")
    say(f"{own.out} is model-labelled. Review it, then give it to `faceaudit infer --labels`.")
    return 0
