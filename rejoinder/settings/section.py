"""The base of every table in `rejoinder.toml`."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Refuses unknown keys, so that a misspelt setting can't pass unnoticed."""

    model_config = ConfigDict(frozen=True, extra="forbid")
