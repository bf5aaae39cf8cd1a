"""The one loop that runs stages: until a command is done, or each in a thread until stopped."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import structlog

from rejoinder.errors import UserError
from rejoinder.telemetry.monitor import Health
from workers import Queue
from workers.stages.pipeline import Stage
from workers.stages.threads import ThreadForEach

_log = structlog.get_logger()
# RabbitMQ drops a consumer that keeps a task unacknowledged for long.
_TURN_SECONDS = 10
_WAIT_FOR_OTHERS_SECONDS = 0.2


class StageLoop:
    """With a `health`, a stage's failure is reported there. With none, it is raised."""

    def __init__(
        self, stages: Iterable[Stage], stopping: threading.Event, health: Health | None = None
    ) -> None:
        self._stages = {stage: threading.Lock() for stage in stages}  # One batch at a time.
        self._stopping = stopping
        self._health = health
        self._apart = ThreadForEach(self._work_off)

    def run_until(self, is_done: Callable[[], bool] | None = None) -> None:
        """Round after round, in order. With no `is_done`, until nothing is due."""
        stages = [stage for stage in self._stages if not stage.only_when_serving]
        with self._finishing():
            while True:
                has_worked = sum(map(self._give_turn, stages)) > 0
                if has_worked and not (is_done and is_done()):
                    continue  # The next batch isn't kept waiting for any destination.
                has_worked |= self._wait_for_threads()
                if is_done() if is_done else not has_worked:
                    return
                if not has_worked:
                    time.sleep(_WAIT_FOR_OTHERS_SECONDS)

    @contextmanager
    def running(self, idle_seconds: float) -> Iterator[None]:
        """Each stage looks for work by itself, so none waits for another, or needs a wake-up."""

        def run(stage: Stage) -> None:
            while not self._stopping.is_set():
                if not self._do_batch(stage):
                    self._stopping.wait(stage.idle_seconds or idle_seconds)

        threads = [threading.Thread(target=run, args=[s], name=s.name) for s in self._stages]
        with self._finishing(threads):
            for thread in threads:
                thread.start()
            yield

    def stop(self) -> None:
        """Let each batch in hand finish. A signal handler calls this, so it mustn't log."""
        self._stopping.set()
        if self._health:
            self._health.mark_stopping()

    def wake(self, queue: Queue) -> bool:
        """A turn for each of the queue's stages. True if time ran out first."""
        started = time.monotonic()
        for stage in self._stages:
            if stage.woken_by is queue:
                self._give_turn(stage)
        return time.monotonic() - started > _TURN_SECONDS

    @contextmanager
    def _finishing(self, threads: Iterable[threading.Thread] = ()) -> Iterator[None]:
        try:
            yield
        finally:
            self.stop()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
            self._wait_for_threads()

    def _wait_for_threads(self) -> bool:
        """Whether those of the stages that may hang did any work."""
        for stage in self._stages:
            stage.finish()
        return self._apart.wait()

    def _give_turn(self, stage: Stage) -> int:
        """As `_take_turn`, but one that may hang is only started, in a thread of its own."""
        if not stage.may_hang:
            return self._take_turn(stage)
        self._apart.start([stage])
        return 0

    def _work_off(self, stage: Stage) -> int:
        batches = 0
        while self._do_batch(stage):
            batches += 1
        return batches

    def _take_turn(self, stage: Stage) -> int:
        """Work until nothing is due or the turn is over, and say how many batches that was."""
        batches, turn_ends = 0, time.monotonic() + _TURN_SECONDS
        while time.monotonic() < turn_ends and self._do_batch(stage):
            batches += 1
        return batches

    def _do_batch(self, stage: Stage) -> object:
        with self._stages[stage]:
            if self._stopping.is_set():
                return False
            if self._health is None:
                return stage.work()
            self._health.beat(stage.name)
            try:
                more = stage.work()
            except Exception as error:
                if not isinstance(error, UserError):
                    _log.exception("stage_failed", stage=stage.name)
                self._health.report(stage.name, str(error) or type(error).__name__)
                return False
            self._health.report(stage.name, None)
            return more
