"""Where the ledger is, and how work is leased from it."""

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from rejoinder.settings.section import Section


class LedgerSettings(Section):
    url: SecretStr | None = Field(default=None, description="Unset: SQLite in the home folder.")
    lease_seconds: PositiveFloat = 10
    batch_size: int = Field(default=512, ge=1, le=5_000)
    draft_attempts: PositiveInt = 5
    delivery_attempts: PositiveInt = 20
    first_retry_seconds: PositiveFloat = 1
    longest_retry_seconds: PositiveFloat = 600
