"""Signed HTTP requests, in the Standard Webhooks format."""

import base64
import hmac
import time
from typing import Any

from rejoinder.connectors.http import Http, NoAnswerError, retry_after
from rejoinder.settings.sections import WebhookSettings

# The request itself is at fault, so sending it again would change nothing. A 401, 403 or 404 is
# more often a receiver in mid-deployment, and is tried again.
_REFUSALS = {400, 410, 413, 415, 422}


class WebhookError(Exception):
    """The receiver didn't confirm. The message never holds the URL, which may be a secret."""

    def __init__(
        self, message: str, *, permanent: bool = False, seconds: float | None = None
    ) -> None:
        super().__init__(message)
        self.permanent = permanent
        self.seconds = seconds  # The wait that it asked for.


class Webhook:
    def __init__(self, settings: WebhookSettings) -> None:
        assert settings.url
        self._url = str(settings.url.get_secret_value())
        self._key = settings.signing_key
        self._http = Http(settings.timeout_seconds)

    def post(self, idempotency_key: str, body: bytes) -> None:
        timestamp = str(int(time.time()))
        signed = b".".join([idempotency_key.encode(), timestamp.encode(), body])
        signature = base64.b64encode(hmac.digest(self._key, signed, "sha256")).decode()
        headers = {
            "content-type": "application/json",
            "idempotency-key": idempotency_key,
            "webhook-id": idempotency_key,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{signature}",
        }
        post_confirmed(self._http, "The webhook", self._url, content=body, headers=headers)


def post_confirmed(http: Http, receiver: str, url: str, **options: Any) -> None:
    """Return once the receiver has answered 2xx."""
    try:
        response = http.request("POST", url, **options)
    except NoAnswerError as error:
        raise WebhookError(f"{receiver} {error}.") from None
    if not response.is_success:
        raise WebhookError(
            f"{receiver} answered {response.status_code}.",
            permanent=response.status_code in _REFUSALS,
            seconds=retry_after(response),
        )
