"""Every request to an outside service: a deadline for the whole of it, and a limit on its answer.

httpx's own timeouts are for each read, so an answer that comes a byte at a time never meets them.
Only a coroutine can be stopped at any point, so requests run on an event loop that they share.
"""

import asyncio
import threading
from contextlib import aclosing
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Self

import httpx

LARGEST_ANSWER_BYTES = 16 << 20  # Twice a store's page of the longest reviews and replies.
_LONGEST_WAIT_SECONDS = 86_400

_tls_context = cache(httpx.create_ssl_context)


class NoAnswerError(Exception):
    """The message follows the service's name. It never holds the URL, which may be a secret."""

    def __init__(self, message: str, *, may_have_arrived: bool = True) -> None:
        super().__init__(message)
        self.may_have_arrived = may_have_arrived


class Http:
    """Threads may share one. It keeps connections open, and follows no redirect."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._loop = _event_loop()
        self._client = httpx.AsyncClient(timeout=None, verify=_tls_context())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._client.aclose(), self._loop).result()

    def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        """Gives an answer of any status, read whole. `options` are httpx's."""
        exchange = asyncio.run_coroutine_threadsafe(self._ask(method, url, options), self._loop)
        try:
            return exchange.result(self._seconds)
        except TimeoutError:
            raise NoAnswerError(f"didn't answer in full within {self._seconds:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise NoAnswerError(
                f"didn't answer ({type(error).__name__})",
                may_have_arrived=not isinstance(error, httpx.ConnectError),
            ) from None
        finally:
            exchange.cancel()

    async def _ask(self, method: str, url: str, options: dict[str, Any]) -> httpx.Response:
        body = bytearray()
        async with (
            self._client.stream(method, url, **options) as answer,
            aclosing(answer.aiter_bytes()) as pieces,  # type: ignore[type-var]
        ):
            async for piece in pieces:
                body += piece
                if len(body) > LARGEST_ANSWER_BYTES:
                    raise NoAnswerError(f"answered with over {LARGEST_ANSWER_BYTES >> 20} MiB")
        answer.headers.pop("content-encoding", None)  # The body is decoded already.
        return httpx.Response(
            answer.status_code, headers=answer.headers, content=bytes(body), request=answer.request
        )


def retry_after(response: httpx.Response) -> float | None:
    """The seconds to wait, at most a day's. The header is a number of seconds or a date."""
    written = response.headers.get("retry-after", "")
    try:
        if written.isdecimal():
            seconds = float(written)
        else:
            seconds = (parsedate_to_datetime(written) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return None
    return min(max(seconds, 0), _LONGEST_WAIT_SECONDS)


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="http", daemon=True).start()
    return loop
