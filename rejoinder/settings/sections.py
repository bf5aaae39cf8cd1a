"""The tables of `rejoinder.toml`."""

import base64
import random
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    JsonValue,
    PositiveFloat,
    PositiveInt,
    Secret,
    SecretStr,
    model_validator,
)

LEAST_BUDGET, MOST_BUDGET = 0.5, 25
_MIN_KEY_BYTES = 24
_Days = Annotated[float, Field(ge=0, le=36_500)]


class Section(BaseModel):
    """Refuses unknown keys, so that a misspelt setting can't pass unnoticed."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class LedgerSettings(Section):
    url: SecretStr | None = Field(
        None,
        description="`postgresql://USER:PASSWORD@HOST/NAME`, `sqlite:///FILE`, or unset.",
    )
    lease_seconds: PositiveFloat = Field(10, description="How long a silent worker keeps a batch.")
    batch_size: int = Field(
        512, ge=1, le=5_000, description="The most rows in one lease. Unset, a GPU drafts 4,096."
    )
    draft_attempts: PositiveInt = Field(5, description="Leases on a review before it is held.")
    delivery_attempts: PositiveInt = Field(
        210, description="Tries before a delivery is given up. The defaults make that over a day."
    )
    first_retry_seconds: PositiveFloat = Field(1, description="The wait to retry, which doubles.")
    longest_retry_seconds: PositiveFloat = Field(600, description="The limit of that wait.")

    def backoff(self, attempts: int) -> float:
        """The seconds to wait after this many tries, spread so that retries don't come together."""
        doubled = self.first_retry_seconds * 2.0 ** min(attempts - 1, 30)
        return min(doubled, self.longest_retry_seconds) * random.uniform(0.75, 1)


class DraftingSettings(Section):
    device: str = Field("auto", description="`auto`, `cpu`, `cuda` or `cuda:N`.")
    beam_size: int = Field(1, ge=1, le=16, description="1 is greedy. A beam is many times slower.")
    encoder: Path | None = Field(
        None, description="A folder with the encoder's files. Unset, they are fetched once."
    )


class TrainingSettings(Section):
    minutes: float = Field(20, gt=0, allow_inf_nan=False, description="For all of `train`.")
    embedding_size: PositiveInt = Field(100, description="The width of a token's vector.")
    hidden_size: int = Field(
        200, ge=2, multiple_of=2, description="CoRe's state. An encoder has half each way."
    )
    vocabulary_size: PositiveInt = Field(10_000, description="The most tokens that CoRe knows.")
    retrieved_replies: PositiveInt = Field(4, description="Past replies given to CoRe.")
    join_sentences: bool = Field(
        True, description="Off, CoRe is the paper's: it only reads the most voted past replies."
    )
    dropout: float = Field(0.1, ge=0, lt=1, description="CoRe's dropout rate.")
    batch_size: PositiveInt = Field(32, description="Past replies in one update.")
    learning_rate: PositiveFloat = Field(0.003, description="Falls to zero as time runs out.")
    glove_file: Path | None = Field(None, description="GloVe vectors, `embedding_size` wide.")
    seed: int = Field(0, ge=0, lt=2**32, description="For training's random draws.")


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
    servers: Annotated[str, AfterValidator(_host_and_port_list)] | None = Field(
        None, description="`HOST:PORT`, or several with commas between them."
    )
    group: str = Field("rejoinder", min_length=1, description="The consumer group.")
    reviews_topic: _Topic = Field("rejoinder.reviews", description="Where reviews come in.")
    replies_topic: _Topic = Field("rejoinder.replies", description="Where replies go.")
    escalations_topic: _Topic = Field("rejoinder.escalations", description="For held reviews.")
    dead_letters_topic: _Topic = Field("rejoinder.dead-letters", description="For bad messages.")
    max_backlog: PositiveInt = Field(100_000, description="Undrafted reviews that pause reading.")
    max_message_bytes: PositiveInt = Field(
        512 * 1024, description="A larger message is a dead letter."
    )
    session_seconds: PositiveFloat = Field(10, description="Until a silent consumer is dropped.")
    timeout_seconds: float = Field(10, ge=1, le=120, description="To connect, commit or send.")

    tls: bool = Field(False, description="Whether to connect with TLS.")
    ca_file: Path | None = Field(None, description="Unset: the system's authorities are trusted.")
    cert_file: Path | None = Field(None, description="A client certificate. Needs `tls`.")
    key_file: Path | None = Field(None, description="The client certificate's key.")
    key_password: SecretStr | None = Field(None, description="The password of that key.")
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        None, description="Set it together with `username` and `password`."
    )
    username: str | None = Field(None, description="For SASL.")
    password: SecretStr | None = Field(None, description="For SASL.")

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
    broker_url: Annotated[SecretStr, AfterValidator(_broker_url)] | None = Field(
        None,
        description="`redis[s]://` for Valkey or Redis; `amqp[s]://` for RabbitMQ.",
    )
    sweep_seconds: PositiveFloat = Field(2, description="The longest wait for unannounced work.")
    outbox: bool = Field(True, description="False counts only if Kafka or the webhook is set.")


class WebhookSettings(Section):
    url: Secret[HttpUrl] | None = Field(None, description="Gets each reply and escalation.")
    secret: SecretStr | None = Field(None, description="24 or more bytes, in base64.")
    timeout_seconds: PositiveFloat = Field(10, description="For the whole of a request.")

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


class WriterSettings(Section):
    base_url: Secret[HttpUrl] | None = Field(
        None, description="An OpenAI-compatible endpoint, which ends in `/v1`."
    )
    model: str = Field("", description="The model's name at that endpoint.")
    api_key_file: Path | None = Field(
        None, description="Holds the key alone. A relative path starts at the home."
    )
    daily_tokens: int = Field(2_000_000, ge=0, description="For all apps, from midnight UTC.")
    output_tokens: PositiveInt = Field(2_000, description="The most in one answer, with thinking.")
    timeout_seconds: float = Field(30, gt=0, le=120, description="For the whole of a call.")
    wait_minutes: float = Field(
        30, gt=0, le=24 * 60, description="Until a review that waits keeps its ordinary draft."
    )
    concurrency: int = Field(4, ge=1, le=64, description="Calls at once, in each process.")
    cache_hours: float = Field(24, ge=0, le=8_760, description="How long an answer is reused.")
    input_price: float = Field(0, ge=0, description="Of a million tokens, for the cost metric.")
    output_price: float = Field(0, ge=0, description="The same, for the tokens that come back.")
    options: dict[str, JsonValue] = Field(
        {}, description="More fields for each request, such as `temperature`."
    )

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.base_url and not self.model.strip():
            raise ValueError("base_url needs a model")
        return self


class StoreSettings(Section):
    play_url: HttpUrl = Field(
        HttpUrl("https://androidpublisher.googleapis.com"), description="Google's base URL."
    )
    appstore_url: HttpUrl = Field(
        HttpUrl("https://api.appstoreconnect.apple.com"), description="Apple's base URL."
    )
    timeout_seconds: float = Field(10, gt=0, le=120, description="For the whole of a request.")
    poll_seconds: float = Field(300, gt=0, le=86_400, description="Between polls of one app.")
    reread_hours: float = Field(6, gt=0, le=8_760, description="Between reads of every page.")
    stalled_hours: float = Field(
        2, gt=0, le=8_760, description="Alerts after this long with no good poll."
    )
    check_seconds: PositiveFloat = Field(
        30, description="How recently a review must have been read when its reply is posted."
    )
    play_reads_per_hour: PositiveInt = Field(200, description="The quota for each app.")
    play_replies_per_day: PositiveInt = Field(2_000, description="The quota for each app.")
    appstore_requests_per_hour: int = Field(3_500, ge=2, description="The quota for each key.")

    @property
    def request_seconds(self) -> float:
        """How long a request may be in flight: a store may still save one that has timed out."""
        return 3 * self.timeout_seconds


class DeskSettings(Section):
    host: str = Field("127.0.0.1", min_length=1, description="Where the desk listens.")
    port: int = Field(8000, ge=0, le=65_535, description="0 takes a free one.")
    claim_seconds: float = Field(
        180, gt=0, le=86_400, description="How long a claim lasts after its last renewal."
    )
    language: str = Field(
        "en", pattern=r"^[a-z]{2,3}$", description="The code of the one that agents read."
    )
    undo_seconds: float = Field(
        8, ge=0, le=600, description="How long an approved reply waits. 0 turns undo off."
    )


class AccessSettings(Section):
    public_url: HttpUrl | None = Field(None, description="The desk, as browsers reach it.")
    session_days: float = Field(14, gt=0, le=365, description="How long a sign-in lasts.")
    sign_in_attempts: PositiveInt = Field(5, description="Wrong passwords in 15 minutes.")
    secret_key: SecretStr | None = Field(
        None,
        min_length=32,
        description="Encrypts the secrets given at the desk. Unset: `secret.key` in the home.",
    )
    max_upload_bytes: int = Field(
        100 * 1024 * 1024, ge=16 * 1024, description="For the files of one upload by an admin."
    )
    max_body_bytes: int = Field(
        1024 * 1024, ge=16 * 1024, description="A larger request is refused with 413."
    )

    @property
    def base_url(self) -> str | None:
        return str(self.public_url).rstrip("/") if self.public_url else None


class SignOnSettings(Section):
    issuer: HttpUrl | None = Field(None, description="An OpenID Connect provider's issuer URL.")
    client_id: str = Field("", description="What the provider calls this desk.")
    client_secret: SecretStr | None = Field(None, description="Its secret there.")
    name: str = Field("single sign-on", min_length=1, description="For the button.")
    domains: tuple[str, ...] = Field(
        (), description="Anyone with a verified address in these gets an account."
    )
    role: Literal["viewer", "agent"] = Field("viewer", description="The role of such an account.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.issuer and not (self.client_id and self.client_secret):
            raise ValueError("issuer needs client_id and client_secret")
        return self


class AlertSettings(Section):
    webhook_url: Secret[HttpUrl] | None = Field(None, description="Takes Slack's message format.")
    group_minutes: float = Field(5, ge=0, le=24 * 60, description="Between messages of a kind.")
    backlog_hours: PositiveFloat = Field(
        24, le=24 * 365, description="Alerts if a review is held for longer."
    )
    delivery_minutes: PositiveFloat = Field(
        2, le=24 * 60 * 365, description="Alerts if a delivery keeps failing for longer."
    )
    topic_surges: bool = Field(True, description="Whether a surge alerts and holds replies.")
    undrafted_minutes: PositiveFloat = Field(
        15, le=24 * 60 * 365, description="Alerts if a review waits longer for a draft."
    )


class TrustSettings(Section):
    budget: float = Field(
        5,
        ge=LEAST_BUDGET,
        le=MOST_BUDGET,
        description="Bad replies in 100, unless an app has its own.",
    )
    audit_share: float = Field(
        0.1, ge=0, le=1, description="Of would-be posts, for a person to check. 0 turns audits off."
    )


class RetentionSettings(Section):
    """0 is for ever."""

    event_days: _Days = Field(0, description="How long a finished review's events stay.")
    delivery_days: _Days = Field(90, description="How long finished deliveries stay.")
    review_days: _Days = Field(0, description="Finished reviews are erased at this age.")
    models: int = Field(0, ge=0, description="How many of the newest models stay.")


class ScheduleSettings(Section):
    train_under_serve: bool = Field(False, description="Whether `serve` trains when that is due.")
    train_days: float = Field(7, ge=0, le=3_650, description="Least time between trainings.")
    new_replies: PositiveInt = Field(50, description="Changes to history that training needs.")
    refit_minutes: float = Field(60, ge=0, le=525_600, description="Least time between refits.")
    new_verdicts: PositiveInt = Field(20, description="Verdicts that a refit needs.")
