"""Polling the stores and posting to them.

Each app polls in one thread and posts in another, so one app's trouble delays no other's, and no
store delays drafting. What is due, and every wait, is in the ledger.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

import structlog

from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from workers.stages.deliver import deliver_batch

_log = structlog.get_logger()
_BATCH = 200
_WATCH_SECONDS = 60
# Checks leave polling a share of the reads. A batch starts only with enough for several pages,
# or it would use each read as it came free, on a single review.
_LEFT_FOR_POLLING = 0.1
_LEFT_AT_THE_START = 0.2


def post_due(settings: Settings, ledger: Ledger, app_ids: Iterable[str] | None = None) -> None:
    """Post what is due for these apps, or for all, and return when each has been tried."""
    due = ledger.store_replies.apps_with_some_due()
    if chosen := set(due if app_ids is None else app_ids).intersection(due):
        with _threads(len(chosen)) as (pool, stopping):
            list(pool.map(partial(post_for_app, settings, ledger, stopping=stopping), chosen))


def post_for_app(
    settings: Settings,
    ledger: Ledger,
    app_id: str,
    *,
    stopping: threading.Event,
    log_level: int = logging.DEBUG,
) -> None:
    # Here, since the clients are slow to import and many set-ups have no store.
    from rejoinder.connectors.stores import health
    from rejoinder.connectors.stores.errors import KeyRejectedError
    from rejoinder.connectors.stores.opening import open_client
    from rejoinder.connectors.stores.posting import StoreDestination, SwitchedOff

    connection = ledger.connections.get(app_id)
    if not (connection and connection.posting):
        while deliver_batch(ledger, SwitchedOff(app_id)):
            pass
        return
    try:
        with open_client(connection.access, settings, ledger.quotas) as client:
            client.session.reserve = _LEFT_FOR_POLLING
            destination = StoreDestination(settings, ledger, connection.access, client, stopping)
            more = True
            while not stopping.is_set():
                waits = (
                    ledger.quotas.spent_until(client.writes),
                    ledger.quotas.spent_until(client.reads, _LEFT_AT_THE_START),
                )
                if until := max(filter(None, waits), default=None):
                    ledger.store_replies.defer(app_id, until)
                if until or not more:
                    return
                more = deliver_batch(ledger, destination, _BATCH, log_level=log_level) > 0
                if destination.key_problem:
                    raise destination.key_problem
    except KeyRejectedError as error:
        _log.warning("store_key_rejected", app_id=app_id, error=str(error))
        health.report_key(ledger, app_id, str(error))
        wait = timedelta(seconds=settings.stores.poll_seconds)
        ledger.store_replies.defer(app_id, connection.seen_at + wait)


@contextmanager
def tending_stores(
    settings: Settings, ledger: Ledger, wake: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Poll and post in the background. `wake` is called when there are new reviews to draft."""
    with _threads(1) as (pool, stopping):
        pool.submit(_Tender(settings, ledger, wake, stopping).run)
        yield


@contextmanager
def _threads(count: int) -> Iterator[tuple[ThreadPoolExecutor, threading.Event]]:
    stopping = threading.Event()
    with ThreadPoolExecutor(count) as pool:
        try:
            yield pool, stopping
        finally:
            stopping.set()


class _Tender:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        wake: Callable[[], object],
        stopping: threading.Event,
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._wake = wake
        self._stopping = stopping
        self._polling: dict[str, threading.Thread] = {}
        self._posting: dict[str, threading.Thread] = {}
        self._watch_at = 0.0

    def run(self) -> None:
        while not self._stopping.is_set():
            _surviving(self._start_what_is_due)
            self._stopping.wait(self._settings.workers.sweep_seconds)
        for thread in self._posting.values():  # A poll can be dropped at any point.
            thread.join()

    def _start_what_is_due(self) -> None:
        connections = self._ledger.connections.all()
        for connection in connections:
            if connection.poll_due_at <= connection.seen_at:
                _start(self._polling, connection.app_id, self._poll)
        for app_id in self._ledger.store_replies.apps_with_some_due():
            _start(self._posting, app_id, self._post)
        if connections and time.monotonic() >= self._watch_at:
            from rejoinder.connectors.stores.health import watch

            # Not at the first turn, when a poll is about to end a stall that was only downtime.
            for connection in connections if self._watch_at else ():
                watch(self._ledger, connection, self._settings.stores)
            self._watch_at = time.monotonic() + _WATCH_SECONDS

    def _poll(self, app_id: str) -> None:
        from ingest.poller import poll
        from rejoinder.connectors.stores.health import gap

        taken = self._ledger.connections.take_poll(app_id, self._settings.stores.poll_seconds)
        if not taken or not (connection := self._ledger.connections.get(app_id)):
            return
        if warning := gap(connection):
            _log.warning("store_gap", app_id=app_id, detail=warning)
        result = poll(self._settings, self._ledger, connection, everything=False)
        _log.log(logging.WARNING if result.error else logging.INFO, "polled", **vars(result))
        if result.to_answer:
            self._wake()

    def _post(self, app_id: str) -> None:
        post_for_app(
            self._settings, self._ledger, app_id, stopping=self._stopping, log_level=logging.INFO
        )


def _start(threads: dict[str, threading.Thread], app_id: str, job: Callable[[str], None]) -> None:
    if app_id not in threads or not threads[app_id].is_alive():
        work = partial(job, app_id)
        threads[app_id] = threading.Thread(target=_surviving, args=[work], daemon=True)
        threads[app_id].start()


def _surviving(work: Callable[[], None]) -> None:
    try:
        work()
    except UserError as error:
        _log.warning("store_work_failed", error=str(error))
    except Exception:
        _log.exception("store_work_failed")
