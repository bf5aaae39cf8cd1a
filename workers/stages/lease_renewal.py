"""Keeps a lease alive while its work goes on."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from rejoinder.ledger import LedgerUnavailableError

_log = structlog.get_logger()
_BEATS_PER_LEASE = 3


@contextmanager
def renewing(renew: Callable[[], object], lease_seconds: float) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(lease_seconds / _BEATS_PER_LEASE):
            try:
                renew()
            except LedgerUnavailableError as error:
                _log.warning("lease_not_renewed", error=str(error))

    thread = threading.Thread(target=contextvars.copy_context().run, args=[beat], daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
