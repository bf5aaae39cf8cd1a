"""Where the desk listens, and how long it waits for people."""

from pydantic import Field

from rejoinder.settings.section import Section


class DeskSettings(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8000, ge=0, le=65_535)
    claim_seconds: float = Field(default=180, gt=0, le=86_400)
    undo_seconds: float = Field(default=8, ge=0, le=600)
