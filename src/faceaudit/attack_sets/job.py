"""What both ways of crafting are asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faceaudit.attack_sets.definitions import Attribute
from faceaudit.attack_sets.filter_models import Filter
from faceaudit.attack_sets.filter_options import FilterOptions
from faceaudit.attack_sets.source_photos import PhotoCrop
from faceaudit.engine.runtime import Runtime


@dataclass(frozen=True)
class Job:
    attributes: list[Attribute]
    photos: Path
    folders: list[Path]  # one per attribute
    count: int
    crop: PhotoCrop
    filtering: FilterOptions
    runtime: Runtime

    def settings(self, judge: Filter | None) -> dict[str, Any]:
        """For a manifest. The runtime is left out, because it changes a set by rounding only."""
        described = judge and judge.description | {"threshold": self.filtering.threshold}
        return {"filter": described, "framing": self.crop.description(), "seed": self.runtime.seed}
