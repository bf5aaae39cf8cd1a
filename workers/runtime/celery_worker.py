"""A Celery worker for some or all queues. Only one that drafts ever imports a model library."""

import logging
import socket
import warnings
from collections.abc import Collection, Sequence

import structlog
from celery import signals
from celery.exceptions import CPendingDeprecationWarning

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from rejoinder.telemetry.monitor import Health
from workers import Queue
from workers.models.live_drafter import LiveDrafter
from workers.runtime.stage_loop import StageLoop
from workers.runtime.wakeups import Waker, celery_app
from workers.stages.deliver import open_destinations
from workers.stages.pipeline import Pipeline, Stage

_log = structlog.get_logger()
_GATHERING_SECONDS = 0.5


def run_worker(
    settings: Settings,
    ledger: Ledger,
    queues: Collection[Queue],
    health: Health,
    also: Sequence[Stage] = (),
) -> int:
    """Until SIGTERM or SIGINT, which let each batch in hand finish. Gives the exit status."""
    celery, waker = celery_app(settings.workers), Waker(settings.workers)
    drafter = LiveDrafter(settings, ledger) if Queue.DRAFT in queues else None
    placement = drafter.refresh().placement._asdict() if drafter else {}

    def wake_next_stages(_drafted: int) -> None:
        waker.wake(Queue.DELIVER)
        if settings.writer.base_url:
            waker.wake(Queue.WRITE)

    pipeline = Pipeline(
        settings,
        ledger,
        drafter,
        open_destinations(settings) if Queue.DELIVER in queues else (),
        on_drafted=wake_next_stages,
        on_polled=lambda: waker.wake(Queue.DRAFT),
        writes=Queue.WRITE in queues,
        on_written=lambda: waker.wake(Queue.DELIVER),
        log_level=logging.INFO,
        # There may be dozens of the others, and there is always one that delivers.
        is_spare=Queue.DELIVER not in queues,
        gathering_seconds=_GATHERING_SECONDS,
    )
    loop = StageLoop([*pipeline.stages(), *also], pipeline.stopping, health)

    def add_task(queue: Queue) -> None:
        def work() -> None:
            if loop.wake(queue):
                waker.wake(queue)

        celery.task(work, name=queue.task, shared=False)

    for queue in queues:
        add_task(queue)
    # It offers to cancel tasks when the broker goes, and ours need no broker to finish.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Keeps our own set-up.
    signals.worker_shutting_down.connect(lambda **_: loop.stop(), weak=False)
    health.watch("ledger", ledger.database.silence)
    health.mark_started()
    _log.info("worker_started", stages=list(queues), holder=ledger.holder, **placement)
    with loop.running(settings.workers.sweep_seconds):
        worker = celery.Worker(
            hostname=f"{ledger.holder}@{socket.gethostname()}",
            queues=[queue.task for queue in queues],
            pool_cls="solo",  # Neither CUDA nor a process that has used OpenMP can be forked.
            concurrency=1,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
            quiet=True,
        )
        worker.start()
        status = 0 if pipeline.stopping.is_set() else int(worker.exitcode or 0)
    _log.info("worker_stopped")
    return status
