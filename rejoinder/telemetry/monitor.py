"""The port on which a long-running process says how it is: /healthz, /readyz and /metrics."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import structlog
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from rejoinder.errors import UserError

_log = structlog.get_logger()


class Health:
    """Each loop beats to show that it turns, and reports what keeps it from working."""

    def __init__(self, stuck_after_seconds: float = 300) -> None:
        self._stuck_after_seconds = stuck_after_seconds
        self._phase: str | None = "starting"
        self._beats: dict[str, float] = {}
        self._problems: dict[str, str | None] = {}
        self._checks: dict[str, Callable[[], str | None]] = {}

    def mark_started(self) -> None:
        self._phase = None

    def mark_stopping(self) -> None:
        self._phase = "stopping"

    def beat(self, loop: str) -> None:
        self._beats[loop] = time.monotonic()

    def report(self, part: str, problem: str | None) -> None:
        """Record that `part` has a problem, or none. Only a change is logged."""
        before, self._problems[part] = self._problems.get(part), problem
        if problem and problem != before:
            _log.warning("not_ready", part=part, problem=problem)
        elif before and not problem:
            _log.info("recovered", part=part)

    def watch(self, part: str, problem: Callable[[], str | None]) -> None:
        """For a problem that keeps a loop waiting, and so from reporting. It is asked at once."""
        self._checks[part] = problem

    def liveness_problems(self) -> list[str]:
        """Only what a restart could cure. A server that is down is not among them."""
        overdue = time.monotonic() - self._stuck_after_seconds
        return [f"{loop}: stuck" for loop, beat in self._beats.copy().items() if beat < overdue]

    def readiness_problems(self) -> list[str]:
        found = [*self._problems.copy().items(), *((p, ask()) for p, ask in self._checks.items())]
        parts = [f"{part}: {problem}" for part, problem in found if problem]
        return [self._phase] if self._phase else self.liveness_problems() + parts


@contextmanager
def serve_monitor(health: Health, host: str, port: int) -> Iterator[None]:
    checks: dict[str, Callable[[], list[str]]] = {
        "/healthz": health.liveness_problems,
        "/readyz": health.readiness_problems,
    }

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(HTTPStatus.OK, generate_latest(), CONTENT_TYPE_LATEST)
            elif path not in checks:
                self._answer(HTTPStatus.NOT_FOUND, b"Try /healthz, /readyz or /metrics.\n")
            elif problems := checks[path]():
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE, "\n".join([*problems, ""]).encode())
            else:
                self._answer(HTTPStatus.OK, b"ok\n")

        def log_message(self, *_: object) -> None:
            """Probes come every few seconds, and would drown the log."""

        def _answer(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise UserError(f"Can't listen on {host}:{port}: {error.strerror}") from None
    with server:
        threading.Thread(target=server.serve_forever, name="monitor", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
