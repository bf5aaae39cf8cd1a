"""Who may use the desk, and where alerts go."""

from pydantic import Field, HttpUrl, PositiveFloat, PositiveInt, Secret

from rejoinder.settings.section import Section


class AccessSettings(Section):
    public_url: HttpUrl | None = Field(default=None, description="The desk, as browsers reach it.")
    session_days: float = Field(default=14, gt=0, le=365)
    sign_in_attempts: PositiveInt = 5
    max_body_bytes: int = Field(default=1024 * 1024, ge=16 * 1024)

    @property
    def base_url(self) -> str | None:
        return str(self.public_url).rstrip("/") if self.public_url else None


class AlertSettings(Section):
    webhook_url: Secret[HttpUrl] | None = None
    group_minutes: float = Field(default=5, ge=0, le=24 * 60)
    backlog_hours: PositiveFloat = Field(default=24, le=24 * 365)
    topic_surges: bool = True
    undrafted_minutes: PositiveFloat = Field(default=15, le=24 * 60 * 365)
