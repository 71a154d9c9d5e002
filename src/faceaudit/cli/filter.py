"""`faceaudit filter`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.attack_sets.filter_options import FilterOptions
from faceaudit.cli.options import AttributeOptions, argument, keywords
from faceaudit.cli.set_summary import tell_of_set
from faceaudit.engine.runtime import Runtime
from faceaudit.options import REQUIRED, option


@dataclass(kw_only=True)
class Options(AttributeOptions):
    candidates: Path = argument(
        "CANDIDATES", "An unfiltered attack set, or a folder of them. It is not altered."
    )
    out: Path = option("DIR", "Where the tuples that pass are copied.", REQUIRED)
    attribute: list[str] = option(
        "NAME|FILE", "Which sets to filter, or what a lone set shows. Repeats.", typed_as=list[str]
    )


def command(own: Options, filtering: FilterOptions, runtime: Runtime) -> int:
    """Keep the tuples in which every picture shows its value.

    Example:
      faceaudit filter candidates/hair_color/ --out hair_color/
    """
    from faceaudit.attack_sets.filter import filter_candidates

    for summary in filter_candidates(**keywords(own, filtering, runtime)):
        tell_of_set(summary)
    return 0
