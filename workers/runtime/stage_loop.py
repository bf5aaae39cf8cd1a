"""One stage's work in one process, started by a wake-up or by the sweep."""

import threading
import time
from collections.abc import Callable

import structlog

from rejoinder.errors import UserError
from rejoinder.telemetry.monitor import Health

_log = structlog.get_logger()
# RabbitMQ drops a consumer that keeps a task unacknowledged for long.
_TURN_SECONDS = 10


class Shift:
    """`batch` does one batch and says whether there was one. `chores` runs at every sweep."""

    def __init__(
        self,
        name: str,
        batch: Callable[[], bool],
        chores: Callable[[], object],
        health: Health,
        stopping: threading.Event,
    ) -> None:
        self._name = name
        self._batch = batch
        self._chores = chores
        self._health = health
        self._stopping = stopping
        self._working = threading.Lock()  # A model takes one thread at a time.

    def drain(self) -> bool:
        """Work until nothing is due, or for one turn. True if there may be more."""
        turn_ends = time.monotonic() + _TURN_SECONDS
        while self._attempt(self._batch):
            if time.monotonic() > turn_ends:
                return True
        return False

    def sweep_every(self, seconds: float) -> None:
        """Needs no broker, so a lost wake-up or an expired lease waits this long at most."""
        while not self._stopping.is_set():
            self._attempt(self._chores)
            if not self.drain():
                self._stopping.wait(seconds)

    def _attempt(self, work: Callable[[], object]) -> bool:
        with self._working:
            if self._stopping.is_set():
                return False
            self._health.beat(self._name)
            try:
                outcome = work()
            except Exception as error:
                if not isinstance(error, UserError):
                    _log.exception("stage_failed", stage=self._name)
                self._health.report(self._name, str(error) or type(error).__name__)
                return False
            self._health.report(self._name, None)
            return bool(outcome)
