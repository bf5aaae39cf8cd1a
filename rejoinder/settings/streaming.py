"""Kafka, the Celery workers and the webhook."""

import base64
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    Secret,
    SecretStr,
    model_validator,
)

from rejoinder.settings.section import Section

_MIN_KEY_BYTES = 24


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
