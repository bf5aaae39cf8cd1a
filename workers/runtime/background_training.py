"""Refitting, training and topics beside `serve`, in a process that gives way to drafting."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import Self

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from workers.models.schedule import refit_is_due, training_is_due
from workers.models.topics import apps_due

_LOWEST_PRIORITY = 19
_SECONDS_AFTER_A_FAILURE = 3_600
_SECONDS_BETWEEN_TOPICS = 600  # Looking counts every review.
_REJOINDER = (sys.executable, "-P", "-c", "from ops.cli.main import run; run()")


class BackgroundTraining:
    """Leaving it stops the process. A training goes on from its checkpoint the next time."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings = settings
        self._ledger = ledger
        self._child: subprocess.Popen[bytes] | None = None
        self._not_before = 0.0
        self._look_at_topics_at = time.monotonic() + _SECONDS_BETWEEN_TOPICS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            self._child.terminate()
            self._child.wait()

    def start_if_due(self) -> None:
        if self._child:
            if (status := self._child.poll()) is None:
                return
            self._child = None
            self._not_before = time.monotonic() + (_SECONDS_AFTER_A_FAILURE if status else 0)
        if time.monotonic() < self._not_before:
            return
        settings, ledger = self._settings, self._ledger
        if settings.schedule.train_under_serve and training_is_due(settings, ledger):
            self._start("train", "--if-due")
        elif refit_is_due(settings, ledger):
            self._start("refit")
        elif time.monotonic() >= self._look_at_topics_at:
            self._look_at_topics_at = time.monotonic() + _SECONDS_BETWEEN_TOPICS
            if apps_due(ledger):
                self._start("topics", "learn", "--if-due")

    def _start(self, *command: str) -> None:
        self._child = subprocess.Popen(
            [*_REJOINDER, *command, "--home", self._settings.home],
            stdin=subprocess.DEVNULL,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        )
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, self._child.pid, _LOWEST_PRIORITY)
