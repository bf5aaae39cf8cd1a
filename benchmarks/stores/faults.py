"""The faults and kills of the chaos run. They stand between the workers and a stand-in."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import partial

from tests.support.stores.stand_in import Answer, Fault, Request, Serve, StandIn

COLLEAGUE = "A colleague wrote this in the console."
# The store loses the request, saves it after the worker has died, or has saved it.
MOMENTS = ("before", "during", "after")
_FOR_ANY = ("500", "503", "429", "401", "dropped", "trickled")
_FOR_A_POST = ("saved, then dropped", "saved, then 500", "saved after the timeout")


class Faults:
    """A worker's base URLs end in its number, so a request says whom to kill."""

    def __init__(
        self,
        seed: int,
        fault_share: float,
        timeout_seconds: float,
        kill_after: Iterable[int],
        contested: Collection[str],
        kill: Callable[[int], bool],
    ) -> None:
        self.requests = 0
        self.faults: Counter[str] = Counter()
        self.kills: Counter[str] = Counter()
        self._random = random.Random(seed)
        self._fault_share = fault_share
        self._late_seconds = timeout_seconds * 1.1
        self._kill_after = sorted(kill_after)
        self._contested = set(contested)
        self._kill = kill
        self._posts = 0
        self._lock = threading.Lock()

    def at(self, store: StandIn) -> Fault:
        return partial(self._handle, store)

    def _handle(self, store: StandIn, request: Request, serve: Serve) -> Answer | None:
        if request.path == "/token":
            return serve()
        _, worker, path = request.path.split("/", 2)
        serve = partial(store.serve, request._replace(path=f"/{path}"))
        posting = request.method == "POST"
        with self._lock:
            self.requests += 1
            self._posts += posting
            if posting and (contested := self._take_contested(request)):
                # The attempt fails and a colleague answers, which the next check must see.
                store.reviews[contested].reply = COLLEAGUE
                return store.error(500, None)
            moment = self._moment_to_kill(posting)
            if moment == "after":
                serve()
            if moment and self._kill(int(worker)):
                self._kill_after.pop(0)
                self.kills[moment] += 1
            fault = None if moment else self._pick_fault(posting)
        if moment == "during":
            time.sleep(self._late_seconds)
            serve()
        if moment:
            return None
        return self._inject(fault, store, serve) if fault else serve()

    def _take_contested(self, request: Request) -> str | None:
        asked = request.path + request.body.decode()
        found = next((name for name in self._contested if name in asked), None)
        self._contested -= {found}
        return found

    def _moment_to_kill(self, posting: bool) -> str | None:
        due = posting and self._kill_after and self._posts >= self._kill_after[0]
        return MOMENTS[self.kills.total() % len(MOMENTS)] if due else None

    def _pick_fault(self, posting: bool) -> str | None:
        if self._random.random() >= self._fault_share:
            return None
        fault = self._random.choice(_FOR_ANY + (_FOR_A_POST if posting else ("not JSON",)))
        self.faults[fault] += 1
        return fault

    def _inject(self, fault: str, store: StandIn, serve: Serve) -> Answer | None:
        if fault == "trickled":
            return serve()._replace(trickles=True)
        if fault == "saved after the timeout":
            time.sleep(self._late_seconds)
        if fault in _FOR_A_POST:
            serve()
        if fault.endswith("500"):
            return store.error(500, None)
        if fault.isdecimal():
            return store.error(int(fault), "Injected.")._replace(headers={"Retry-After": "1"})
        return Answer(200, b"<html>A proxy's page</html>") if fault == "not JSON" else None
