"""The Kafka consumer: store, then commit, then wake the workers."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

import structlog
from kafka.errors import AuthorizationError, KafkaError

from ingest.kafka.dead_letters import announce, describe
from ingest.kafka.read_ahead import Read, ReadAhead
from rejoinder.connectors.kafka import (
    GroupProgress,
    KafkaUnreachableError,
    Publisher,
    open_consumer,
)
from rejoinder.errors import UserError
from rejoinder.ledger import Arrival, DeadLetter, Ledger, LedgerUnavailableError
from rejoinder.records import Review
from rejoinder.settings.sections import KafkaSettings
from rejoinder.telemetry import metrics
from rejoinder.telemetry.monitor import Health

_log = structlog.get_logger()
_POLL_MS = 500
_MOST_POLLED, _MOST_STORED = 5_000, 500
_BACKLOG_CHECK_SECONDS = 1
_GATHERING_SECONDS = 0.1  # Between small batches, each of which wakes a worker.
_COMMIT_SECONDS = 1  # In a steady stream, since a commit costs as much as storing.
_RESUME_AT_SHARE = 0.8
_OUTCOMES = {
    Arrival.UNANSWERED: "new",
    Arrival.ANSWERED: "answered",
    Arrival.DUPLICATE: "duplicate",
}
_UPKEEP_SECONDS = 2


class Consumer:
    """It never commits past a message that the ledger lacks.

    So no message is skipped, and what a crash makes it read twice is a duplicate to the ledger.
    """

    def __init__(
        self, settings: KafkaSettings, ledger: Ledger, wake: Callable[[], object], health: Health
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._wake = wake
        self._health = health
        health.watch("ledger", ledger.database.silence)
        self._kafka = open_consumer(settings)
        self._ahead = ReadAhead(settings.max_message_bytes)
        self._paused = False
        self._backlog = 0
        self._next_backlog_check = 0.0
        self._has_uncommitted = False
        self._next_commit = 0.0

    def run(self, stopping: threading.Event) -> None:
        _log.info("consumer_started", topic=self._settings.reviews_topic)
        with closing(self):
            while not stopping.is_set():
                try:
                    self.step()
                except AuthorizationError as error:
                    raise UserError(f"Kafka refuses this user: {error}") from None
                except KafkaError as error:
                    _log.warning("poll_failed", error=str(error))
                    time.sleep(_POLL_MS / 1000)
            self._commit()

    def step(self) -> None:
        """A poll and a batch. It polls even while paused, or it would lose its partitions."""
        self._health.beat("consume")
        self._pause_or_resume()
        is_busy = self._ahead and not self._paused
        polled = self._kafka.poll(0 if is_busy else _POLL_MS, _MOST_POLLED)
        polled_at = time.monotonic()
        self._ahead.add(polled, self._kafka.assignment())
        queued = self._store_next() if self._ahead and not self._paused else 0
        if queued:
            self._wake()
        if not polled or time.monotonic() >= self._next_commit:
            self._commit()
        if queued and not self._ahead and queued < _MOST_STORED:
            time.sleep(max(0, polled_at + _GATHERING_SECONDS - time.monotonic()))

    def close(self) -> None:
        self._kafka.close(autocommit=False, timeout_ms=self._settings.timeout_seconds * 1000)

    def _pause_or_resume(self) -> None:
        """Only real reviews count, or a load test would keep them waiting in Kafka."""
        limit = self._settings.max_backlog * (_RESUME_AT_SHARE if self._paused else 1)
        if self._backlog >= limit or time.monotonic() >= self._next_backlog_check:
            try:
                self._backlog = self._ledger.drafting.backlog(real_only=True)
            except LedgerUnavailableError as error:
                self._lose_ledger(error)
            else:
                self._health.report("ledger", None)
                self._set_paused(self._backlog >= limit, backlog=self._backlog)
            self._next_backlog_check = time.monotonic() + _BACKLOG_CHECK_SECONDS
        # Every time, since a rebalance hands out partitions unpaused.
        if self._paused or self._ahead.is_full:
            self._kafka.pause(*self._kafka.assignment())
        else:
            self._kafka.resume(*self._kafka.paused())

    def _set_paused(self, paused: bool, **why: object) -> None:
        if paused != self._paused:
            _log.info("paused" if paused else "resumed", **why)
        self._paused = paused
        metrics.PAUSED.set(paused)

    def _lose_ledger(self, error: LedgerUnavailableError) -> None:
        self._health.report("ledger", str(error))
        self._set_paused(True, ledger="down")

    def _store_next(self) -> int:
        batch = self._ahead.next_batch(_MOST_STORED)
        try:
            queued = self._store(batch)
        except LedgerUnavailableError as error:
            self._lose_ledger(error)
            return 0
        self._ahead.mark_stored(batch)
        self._has_uncommitted = True
        self._backlog += queued  # At most: reaching the limit has it counted again.
        return queued

    def _store(self, batch: Sequence[Read]) -> int:
        started = time.monotonic()
        valid = [(record, content) for record, content in batch if isinstance(content, Review)]
        dead_letters = [content for _, content in batch if isinstance(content, DeadLetter)]
        outcomes = Counter("tombstone" for _, content in batch if content is None)
        self._ledger.dead_letters.keep(dead_letters)
        arrivals = self._ledger.intake.receive([review for _, review in valid])

        for letter in dead_letters:
            outcomes["dead_letter"] += 1
            _log.warning("dead_letter", **describe(letter))
        log = _log.bind()  # Once: the lazy logger builds a new one for every line.
        for (record, review), arrival in zip(valid, arrivals, strict=True):
            outcome = "synthetic" if review.synthetic else _OUTCOMES[arrival]
            outcomes[outcome] += 1
            if not review.synthetic:
                metrics.record_latency("stored", record.timestamp / 1000)
            log.info("consumed", **review.key._asdict(), outcome=outcome)
        for outcome, count in outcomes.items():
            metrics.MESSAGES.labels(outcome).inc(count)
        metrics.record_batch("consume", len(batch), time.monotonic() - started)
        return arrivals.count(Arrival.UNANSWERED)

    def _commit(self) -> None:
        if not self._has_uncommitted:
            return
        self._next_commit = time.monotonic() + _COMMIT_SECONDS
        try:
            # With nothing waiting, its own positions also pass the markers of transactions.
            offsets = self._ahead.offsets() if self._ahead else None
            self._kafka.commit(offsets, timeout_ms=self._settings.timeout_seconds * 1000)
        except KafkaError as error:
            _log.warning("commit_failed", error=str(error))
        else:
            self._has_uncommitted = False


def keep_up(
    settings: KafkaSettings, ledger: Ledger, health: Health, stopping: threading.Event
) -> None:
    """Measure the lag and copy dead letters, in a thread where that holds up no partition."""
    with closing(GroupProgress(settings)) as progress, Publisher(settings) as publisher:
        while not stopping.is_set():
            health.beat("upkeep")
            health.report("kafka", _measure_lag(progress, settings))
            with suppress(LedgerUnavailableError):  # The consumer reports it.
                if problem := announce(ledger, publisher, settings):
                    _log.warning("dead_letters_not_copied", error=problem)
            stopping.wait(_UPKEEP_SECONDS)


def _measure_lag(progress: GroupProgress, settings: KafkaSettings) -> str | None:
    try:
        partitions = progress.by_partition()
    except KafkaUnreachableError as error:
        return str(error)
    for partition, (committed, end) in partitions.items():
        metrics.LAG.labels(partition).set(end - committed)
    return None if partitions else f"The topic {settings.reviews_topic} doesn't exist."
