"""Polling the stores and posting to them.

Each app polls in one thread and posts in another, so one app's trouble delays no other's, and no
store delays drafting. What is due, and every wait, is in the ledger.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection
from datetime import timedelta
from functools import partial

import structlog

from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from workers.stages.deliver import deliver_batch
from workers.stages.threads import ThreadForEach

_log = structlog.get_logger()
_BATCH = 100
_BATCH_CHECKED_BY_PAGES = 500  # Each batch turns the pages from the first.
_WATCH_SECONDS = 60
# Checks leave polling a share of the reads. A batch starts only with enough for several pages,
# or it would use each read as it came free, on a single review.
_LEFT_FOR_POLLING = 0.1
_LEFT_AT_THE_START = 0.2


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
            batch = _BATCH if client.checked_together == 1 else _BATCH_CHECKED_BY_PAGES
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
                # A batch goes in the pages' order, so it holds only what the quota has room for.
                limit = max(min(batch, ledger.quotas.left(client.writes)), 1)
                more = deliver_batch(ledger, destination, limit, log_level=log_level) > 0
                if destination.key_problem:
                    raise destination.key_problem
    except KeyRejectedError as error:
        _log.warning("store_key_rejected", app_id=app_id, error=str(error))
        health.report_key(ledger, app_id, str(error))
        wait = timedelta(seconds=settings.stores.poll_seconds)
        ledger.store_replies.defer(app_id, connection.seen_at + wait)


def _logging_failures(job: Callable[[str], None], app_id: str) -> None:
    try:
        job(app_id)
    except UserError as error:
        _log.warning("store_work_failed", app_id=app_id, error=str(error))
    except Exception:
        _log.exception("store_work_failed", app_id=app_id)


class Posting:
    """For the apps in `only`, or for all."""

    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        stopping: threading.Event,
        only: Collection[str] | None,
        log_level: int,
    ) -> None:
        self._ledger = ledger
        self._only = only
        post = partial(post_for_app, settings, ledger, stopping=stopping, log_level=log_level)
        self.threads = ThreadForEach[str](partial(_logging_failures, post))

    def start_what_is_due(self) -> None:
        due = self._ledger.store_replies.apps_with_some_due()
        self.threads.start(app for app in due if self._only is None or app in self._only)


class Polling:
    """A poll can be dropped at any point, so nobody waits for one."""

    def __init__(self, settings: Settings, ledger: Ledger, wake: Callable[[], object]) -> None:
        self._settings = settings
        self._ledger = ledger
        self._wake = wake
        self._threads = ThreadForEach[str](partial(_logging_failures, self._poll))
        # Not at once, when a poll is about to end a stall that was only downtime.
        self._watch_at = time.monotonic() + _WATCH_SECONDS

    def start_what_is_due(self) -> None:
        connections = self._ledger.connections.all()
        self._threads.start(one.app_id for one in connections if one.poll_due_at <= one.seen_at)
        if connections and time.monotonic() >= self._watch_at:
            from rejoinder.connectors.stores.health import watch

            for connection in connections:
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
