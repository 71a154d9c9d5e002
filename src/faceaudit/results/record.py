"""What every stored part of a result shares."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # A NaN compares false with any limit, and an unknown key may be a misspelt one: both could hide a leak.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
