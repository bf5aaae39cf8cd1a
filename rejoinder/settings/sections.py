"""The tables of `rejoinder.toml`."""

import base64
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    Secret,
    SecretStr,
    model_validator,
)

LEAST_BUDGET, MOST_BUDGET = 0.5, 25
_MIN_KEY_BYTES = 24


class Section(BaseModel):
    """Refuses unknown keys, so that a misspelt setting can't pass unnoticed."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class LedgerSettings(Section):
    url: SecretStr | None = Field(default=None, description="Unset: SQLite in the home folder.")
    lease_seconds: PositiveFloat = 10
    batch_size: int = Field(default=512, ge=1, le=5_000)
    draft_attempts: PositiveInt = 5
    delivery_attempts: PositiveInt = 20
    first_retry_seconds: PositiveFloat = 1
    longest_retry_seconds: PositiveFloat = 600


class DraftingSettings(Section):
    device: str = "auto"
    beam_size: int = Field(default=1, ge=1, le=16)


class TrainingSettings(Section):
    minutes: float = Field(default=20, gt=0, allow_inf_nan=False)
    embedding_size: PositiveInt = 100
    hidden_size: int = Field(default=200, ge=2, multiple_of=2)
    vocabulary_size: PositiveInt = 10_000
    retrieved_replies: PositiveInt = 4
    dropout: float = Field(default=0.1, ge=0, lt=1)
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.003
    glove_file: Path | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)


def _host_and_port_list(servers: str) -> str:
    addresses = [address.strip() for address in servers.split(",")]
    if not all(re.fullmatch(r"[^\s/]+:\d{1,5}", address) for address in addresses):
        raise ValueError("Input should be HOST:PORT, or several with commas between them")
    return ",".join(addresses)


def _broker_url(url: SecretStr) -> SecretStr:
    if not re.match(r"(rediss?|amqps?)://", url.get_secret_value()):
        raise ValueError("Input should start with redis://, rediss://, amqp:// or amqps://")
    return url


_Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class KafkaSettings(Section):
    servers: Annotated[str, AfterValidator(_host_and_port_list)] | None = None
    group: str = Field(default="rejoinder", min_length=1)
    reviews_topic: _Topic = "rejoinder.reviews"
    replies_topic: _Topic = "rejoinder.replies"
    escalations_topic: _Topic = "rejoinder.escalations"
    dead_letters_topic: _Topic = "rejoinder.dead-letters"
    max_backlog: PositiveInt = 10_000
    max_message_bytes: PositiveInt = 512 * 1024
    session_seconds: PositiveFloat = 10
    timeout_seconds: float = Field(default=10, ge=1, le=120)

    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        sasl = (self.sasl_mechanism, self.username, self.password)
        if any(sasl) and not all(sasl):
            raise ValueError("set sasl_mechanism, username and password together")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("ca_file and cert_file need tls = true")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.reviews_topic in (
            self.replies_topic,
            self.escalations_topic,
            self.dead_letters_topic,
        ):
            raise ValueError("reviews_topic must differ from the topics that Rejoinder writes")
        return self


class WorkerSettings(Section):
    broker_url: Annotated[SecretStr, AfterValidator(_broker_url)] | None = None
    sweep_seconds: PositiveFloat = 2
    outbox: bool = Field(default=True, description="Off only where replies go somewhere else.")


class WebhookSettings(Section):
    url: Secret[HttpUrl] | None = None
    secret: SecretStr | None = None
    timeout_seconds: PositiveFloat = 10

    @property
    def signing_key(self) -> bytes:
        """The secret's bytes. It is written as Standard Webhooks' libraries expect it."""
        written = self.secret.get_secret_value() if self.secret else ""
        try:
            return base64.b64decode(written.removeprefix("whsec_"), validate=True)
        except ValueError:
            return b""

    @model_validator(mode="after")
    def _can_sign(self) -> Self:
        if self.url and len(self.signing_key) < _MIN_KEY_BYTES:
            raise ValueError(
                f"url needs a secret of {_MIN_KEY_BYTES} or more bytes in base64; "
                "`openssl rand -base64 32` makes one"
            )
        return self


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


class DeskSettings(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8000, ge=0, le=65_535)
    claim_seconds: float = Field(default=180, gt=0, le=86_400)
    undo_seconds: float = Field(default=8, ge=0, le=600)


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


class TrustSettings(Section):
    budget: float = Field(default=5, ge=LEAST_BUDGET, le=MOST_BUDGET, description="In a hundred.")
    audit_share: float = Field(default=0.1, ge=0, le=1, description="0 turns audits off.")


class ScheduleSettings(Section):
    train_under_serve: bool = False
    train_days: float = Field(default=7, ge=0, le=3_650)
    new_replies: PositiveInt = 50
    refit_minutes: float = Field(default=60, ge=0, le=525_600)
    new_verdicts: PositiveInt = 20
