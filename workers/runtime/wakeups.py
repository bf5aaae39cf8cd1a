"""Wake-ups on the Celery broker. One carries no data: it means "there is work in this queue"."""

import os
import ssl
import threading
import time
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

import structlog
from celery import Celery

from rejoinder.errors import UserError
from rejoinder.settings.sections import WorkerSettings
from workers import Queue

_log = structlog.get_logger()
_TIMEOUT_SECONDS = 2
_REST_AFTER_FAILURE_SECONDS = 5
_HEARTBEAT_SECONDS = 10
_TIMEOUTS = ("socket_connect_timeout", "socket_timeout", "read_timeout", "write_timeout")
_TLS_FILES = ("ca_certs", "certfile", "keyfile")


def celery_app(settings: WorkerSettings) -> Celery:
    if not settings.broker_url:
        raise UserError(
            "There is no Celery broker. Set workers.broker_url, or REJOINDER_WORKERS__BROKER_URL."
        )
    # They are some other program's, and Celery prefers them to anything that it is told.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    url, tls = _with_tls_apart(settings.broker_url.get_secret_value())
    app = Celery("rejoinder", broker=url, set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        # Together these leave the next wake-up to a worker that is free.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        broker_use_ssl=tls,
        broker_connection_timeout=_TIMEOUT_SECONDS,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # Only an answer shows that a connection is alive. RabbitMQ and Valkey each read their own.
        broker_heartbeat=_HEARTBEAT_SECONDS,
        broker_transport_options={
            "health_check_interval": _HEARTBEAT_SECONDS // 2,
            "confirm_publish": True,
            # With it, one acknowledgement that fails keeps a worker from ever taking another task.
            "ack_emulation": False,
            **dict.fromkeys(_TIMEOUTS, _TIMEOUT_SECONDS),
        },
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
    )
    return app


def _with_tls_apart(url: str) -> tuple[str, dict[str, object] | None]:
    """Left to itself, Celery checks no certificate, and lets the URL's options replace ours."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    given = {name: query.pop(name) for name in list(query) if name.startswith("ssl")}
    if parts.scheme in ("redis", "amqp") and not given:
        return url, None
    url = f"{url.partition('?')[0]}?{urlencode(query)}".removesuffix("?")
    is_checked = given.get("ssl_cert_reqs", "").lower() not in ("none", "cert_none")
    checks_name = is_checked and given.get("ssl_check_hostname", "").lower() != "false"
    required = ssl.CERT_REQUIRED if is_checked else ssl.CERT_NONE
    if parts.scheme.startswith("redis"):
        return url, {**given, "ssl_cert_reqs": required, "ssl_check_hostname": checks_name}
    files = {name: given.get(f"ssl_{name}") for name in _TLS_FILES}
    named = {"server_hostname": parts.hostname} if checks_name else {}
    return url, {**files, **named, "cert_reqs": required}


class Waker:
    def __init__(self, settings: WorkerSettings) -> None:
        self._app = celery_app(settings)
        self._app.conf.broker_transport_options["max_retries"] = 0
        self._connection = self._app.connection_for_write()
        self._lock = threading.Lock()
        self._resting_until = 0.0

    def check(self) -> None:
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception as error:
            raise UserError(f"Can't reach workers.broker_url: {error}") from None

    def wake(self, queue: Queue) -> None:
        """Never raises or waits long: the sweep finds whatever a lost wake-up was about."""
        with self._lock:
            if time.monotonic() < self._resting_until:
                return
            try:
                self._app.send_task(
                    queue.task, queue=queue.task, connection=self._connection, retry=False
                )
            except Exception as error:
                _log.warning("wake_up_lost", stage=queue, error=str(error))
                with suppress(Exception):
                    self._connection.collect()  # Closing would wait for the broker's answer.
                self._connection = self._app.connection_for_write()
                self._resting_until = time.monotonic() + _REST_AFTER_FAILURE_SECONDS
