"""Runs the desk, and beside it the loops that keep reviews moving."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import uvicorn

from ops.desk.app import create_app
from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from rejoinder.telemetry.monitor import Health
from workers.models.live_drafter import LiveDrafter
from workers.runtime.background_training import BackgroundTraining
from workers.runtime.one_process import Runner
from workers.runtime.stage_loop import Shift
from workers.stages.alert import check_alerts
from workers.stages.draft import draft_batch
from workers.stages.stores import tending_stores

_STAGE_SECONDS = 0.5
_ALERT_SECONDS = 5
_LEARN_SECONDS = 60
_LAST_REQUESTS_SECONDS = 10
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Loop:
    """Has a thread of its own. `work` runs every `seconds`, and again at once if it says True."""

    name: str
    work: Callable[[], object]
    seconds: float


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"Can't listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
    # Connections inherit this; without it a page can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = _EVERY_ADDRESS.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(
    settings: Settings,
    ledger: Ledger,
    listener: socket.socket,
    *,
    desk_only: bool = False,
    also: Sequence[Loop] = (),
    on_ready: Callable[[], object] = lambda: None,
) -> None:
    """Until SIGINT or SIGTERM, which let each request and batch in hand finish."""
    health = Health()
    config = uvicorn.Config(
        create_app(settings, ledger, health),
        log_config=None,
        access_log=False,  # A sign-in link must not reach the log.
        server_header=False,
        timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
    )
    server = uvicorn.Server(config)
    # Uvicorn raises its signal again as it leaves, which would end the process mid-batch.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    loops = [Loop("alerts", lambda: check_alerts(settings, ledger), _ALERT_SECONDS), *also]
    with ExitStack() as stack:
        if not desk_only:
            loops += _stages(settings, ledger, stack.enter_context(Runner(settings, ledger)))
            learner = stack.enter_context(BackgroundTraining(settings, ledger))
            loops.append(Loop("learn", learner.tend, _LEARN_SECONDS))
            stack.enter_context(tending_stores(settings, ledger))
        stack.enter_context(_turning(loops, health))
        health.mark_started()
        on_ready()
        server.run([listener])


def _stages(settings: Settings, ledger: Ledger, sender: Runner) -> list[Loop]:
    """Apart, so that a slow or broken model never delays a reply that a person approved."""
    drafter = LiveDrafter(settings, ledger)
    return [
        Loop("draft", lambda: draft_batch(ledger, drafter) > 0, _STAGE_SECONDS),
        Loop("deliver", sender.step, _STAGE_SECONDS),
    ]


@contextmanager
def _turning(loops: Sequence[Loop], health: Health) -> Iterator[None]:
    stopping = threading.Event()

    def turn(loop: Loop) -> None:
        shift = Shift(loop.name, lambda: loop.work() is True, lambda: None, health, stopping)
        while not stopping.is_set():
            if not shift.drain():
                stopping.wait(loop.seconds)

    threads = [threading.Thread(target=turn, args=[loop], name=loop.name) for loop in loops]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
