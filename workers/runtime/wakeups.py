"""Wake-ups on the Celery broker. One carries no data: it means "there is work in this queue"."""

import time

import structlog
from celery import Celery

from rejoinder.errors import UserError
from rejoinder.settings.sections import WorkerSettings
from workers import Queue

_log = structlog.get_logger()
_TIMEOUT_SECONDS = 2
_REST_AFTER_FAILURE_SECONDS = 5


def celery_app(settings: WorkerSettings) -> Celery:
    if not settings.broker_url:
        raise UserError(
            "There is no Celery broker. Set workers.broker_url, or REJOINDER_WORKERS__BROKER_URL."
        )
    app = Celery("rejoinder", broker=settings.broker_url.get_secret_value(), set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        # Together these leave the next wake-up to a worker that is free.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        broker_connection_timeout=_TIMEOUT_SECONDS,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_heartbeat=0,  # A worker can't send one in the middle of a task.
        broker_transport_options={"socket_keepalive": True},
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
    )
    return app


class Waker:
    def __init__(self, settings: WorkerSettings) -> None:
        self._app = celery_app(settings)
        timeouts = ("socket_connect_timeout", "socket_timeout", "read_timeout", "write_timeout")
        self._app.conf.broker_transport_options = {
            "max_retries": 0,
            **dict.fromkeys(timeouts, _TIMEOUT_SECONDS),
        }
        self._resting_until = 0.0

    def check(self) -> None:
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception as error:
            raise UserError(f"Can't reach workers.broker_url: {error}") from None

    def wake(self, queue: Queue) -> None:
        """Never raises or waits long: the sweep finds whatever a lost wake-up was about."""
        if time.monotonic() < self._resting_until:
            return
        try:
            self._app.send_task(queue.task, queue=queue.task, retry=False)
        except Exception as error:
            self._resting_until = time.monotonic() + _REST_AFTER_FAILURE_SECONDS
            _log.warning("wake_up_lost", stage=queue, error=str(error))
