"""The delivery workers of the chaos run."""

import itertools
import multiprocessing
import threading
from multiprocessing.process import BaseProcess

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from rejoinder.telemetry.logs import configure_logging
from tests.support.serving import serving

# So that a killed worker's replacement starts at once.
_PRELOADED = [
    __name__,
    "ingest.poller",
    "rejoinder.connectors.stores.posting",
    "ops.deploy.services",
]


class DeliveryWorkers:
    """Delivery workers. One that is killed is replaced."""

    def __init__(self, settings: Settings, size: int) -> None:
        self._settings = settings
        self._size = size
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(_PRELOADED)
        self._numbers = itertools.count()
        self._alive: dict[int, BaseProcess] = {}

    def fill(self) -> None:
        while len(self._alive) < self._size:
            number, stores = next(self._numbers), self._settings.stores
            settings = self._settings.overridden(
                "stores",
                play_url=f"{stores.play_url}{number}",
                appstore_url=f"{stores.appstore_url}{number}",
            )
            process = self._context.Process(target=_work, args=[settings], daemon=True)
            process.start()
            self._alive[number] = process

    def kill(self, number: int) -> bool:
        if process := self._alive.pop(number, None):
            process.kill()
        return process is not None

    def close(self) -> None:
        for number in list(self._alive):
            self.kill(number)


def _work(settings: Settings) -> None:
    """The stores' part of `serve` and of `worker --queue deliver`."""
    configure_logging("error")
    with Ledger(settings) as ledger, serving(settings, ledger, "poll", "post"):
        threading.Event().wait()
