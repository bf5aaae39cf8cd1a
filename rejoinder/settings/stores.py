"""Google Play and the App Store. Which apps are connected is in the ledger."""

from pydantic import Field, HttpUrl, PositiveFloat, PositiveInt

from rejoinder.settings.section import Section


class StoreSettings(Section):
    play_url: HttpUrl = HttpUrl("https://androidpublisher.googleapis.com")
    appstore_url: HttpUrl = HttpUrl("https://api.appstoreconnect.apple.com")
    timeout_seconds: float = Field(default=10, gt=0, le=120)
    poll_seconds: float = Field(default=300, gt=0, le=86_400)
    reread_hours: float = Field(default=6, gt=0, le=8_760)
    stalled_hours: float = Field(default=2, gt=0, le=8_760)
    check_seconds: PositiveFloat = Field(default=30, description="How long a check is good for.")
    play_reads_per_hour: PositiveInt = 200
    play_replies_per_day: PositiveInt = 2_000
    appstore_requests_per_hour: int = Field(default=3_500, ge=2)

    @property
    def request_seconds(self) -> float:
        """How long a request may be in flight: connecting, sending and waiting each time out."""
        return 3 * self.timeout_seconds
