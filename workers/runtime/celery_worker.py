"""A Celery worker for one or both stages. Only the draft stage ever imports torch."""

import logging
import socket
import threading
import warnings
from collections.abc import Collection
from functools import partial

import structlog
from celery import signals
from celery.exceptions import CPendingDeprecationWarning

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from rejoinder.telemetry.monitor import Health
from workers.models.live_drafter import LiveDrafter
from workers.runtime.stage_loop import Shift
from workers.runtime.wakeups import Stage, Waker, celery_app
from workers.stages.alert import tend_alerts_until
from workers.stages.deliver import deliver_batch, open_destinations
from workers.stages.draft import draft_batch
from workers.stages.stores import tending_stores
from workers.stages.sweep import sweep

_log = structlog.get_logger()


class Worker:
    def __init__(
        self, settings: Settings, ledger: Ledger, stages: Collection[Stage], health: Health
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._health = health
        self._celery = celery_app(settings.workers)
        self._waker = Waker(settings.workers)
        self._stopping = threading.Event()
        make = {Stage.DRAFT: self._drafting, Stage.DELIVER: self._delivering}
        self._shifts = {stage: make[stage]() for stage in stages}

    def run(self) -> int:
        """Until SIGTERM or SIGINT, which let each batch in hand finish. Gives the exit status."""
        sweepers = [
            threading.Thread(target=shift.sweep_every, args=[self._settings.workers.sweep_seconds])
            for shift in self._shifts.values()
        ]
        alerting = [self._stopping, self._settings, self._ledger]
        sweepers.append(threading.Thread(target=tend_alerts_until, args=alerting))
        _log.info("worker_started", stages=list(self._shifts), holder=self._ledger.holder)
        try:
            for sweeper in sweepers:
                sweeper.start()
            if Stage.DELIVER not in self._shifts:
                return self._take_wake_ups()
            wake = partial(self._waker.wake, Stage.DRAFT)
            with tending_stores(self._settings, self._ledger, wake):
                return self._take_wake_ups()
        finally:
            self._stop()
            for sweeper in filter(threading.Thread.is_alive, sweepers):
                sweeper.join()
            _log.info("worker_stopped")

    def _stop(self) -> None:
        """Runs in a signal handler, so it mustn't log: that takes a lock."""
        self._stopping.set()
        self._health.mark_stopping()

    def _take_wake_ups(self) -> int:
        for stage in self._shifts:
            self._add_task(stage)
        # It offers to cancel tasks when the broker goes, and ours need no broker to finish.
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # Keeps our own set-up.
        signals.worker_shutting_down.connect(lambda **_: self._stop(), weak=False)
        worker = self._celery.Worker(
            hostname=f"{self._ledger.holder}@{socket.gethostname()}",
            queues=[stage.queue for stage in self._shifts],
            pool_cls="solo",  # Neither CUDA nor a process that has used OpenMP can be forked.
            concurrency=1,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
            quiet=True,
        )
        worker.start()
        return 0 if self._stopping.is_set() else int(worker.exitcode or 0)

    def _add_task(self, stage: Stage) -> None:
        def drain() -> None:
            if self._shifts[stage].drain():
                self._waker.wake(stage)

        self._celery.task(drain, name=stage.queue, shared=False)

    def _drafting(self) -> Shift:
        drafter = LiveDrafter(self._settings, self._ledger)
        drafter.refresh()

        def batch() -> bool:
            if drafted := draft_batch(self._ledger, drafter, log_level=logging.INFO):
                self._waker.wake(Stage.DELIVER)
            return drafted > 0

        def chores() -> None:
            drafter.refresh()
            sweep(self._ledger)

        return Shift(Stage.DRAFT, batch, chores, self._health, self._stopping)

    def _delivering(self) -> Shift:
        destinations = open_destinations(self._settings)

        def batch() -> bool:
            tried = [
                deliver_batch(self._ledger, destination, log_level=logging.INFO)
                for destination in destinations
                if not self._stopping.is_set()
            ]
            return any(tried)

        return Shift(
            Stage.DELIVER, batch, lambda: sweep(self._ledger), self._health, self._stopping
        )
