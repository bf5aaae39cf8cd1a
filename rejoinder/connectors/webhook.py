"""Signed HTTP requests, in the Standard Webhooks format."""

import base64
import hmac
import time

import httpx

from rejoinder.settings.sections import WebhookSettings

# The request itself is at fault, so sending it again would change nothing. A 401, 403 or 404 is
# more often a receiver in mid-deployment, and is tried again.
_REFUSALS = {400, 410, 413, 415, 422}


class WebhookError(Exception):
    """The receiver didn't confirm. The message never holds the URL, which may be a secret."""

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent


class Webhook:
    def __init__(self, settings: WebhookSettings) -> None:
        assert settings.url
        self._url = str(settings.url.get_secret_value())
        self._key = settings.signing_key
        self._client = httpx.Client(timeout=settings.timeout_seconds)

    def post(self, idempotency_key: str, body: bytes) -> None:
        """Return once the receiver has answered 2xx. A redirect isn't followed."""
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
        try:
            response = self._client.post(self._url, content=body, headers=headers)
        except httpx.HTTPError as error:
            raise WebhookError(f"The webhook didn't answer ({type(error).__name__}).") from None
        if not response.is_success:
            raise WebhookError(
                f"The webhook answered {response.status_code}.",
                permanent=response.status_code in _REFUSALS,
            )

    def close(self) -> None:
        self._client.close()
