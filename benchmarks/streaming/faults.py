"""Killing, freezing, restarting and silencing things, and how long work took to resume."""

import threading
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from math import inf

from benchmarks.figures import Figure
from benchmarks.streaming.cluster import CONSUME, Cluster, Process, Role, wait_until
from benchmarks.streaming.material import tell
from benchmarks.streaming.proxy import Proxy
from ops.deploy.services import Server
from rejoinder.records import ReviewKey

Strike = Callable[[], None]

_AIM_SECONDS = 2
_UNREACHABLE_AT_START = 2
_LEASED = """
    SELECT 'review', id, lease_token FROM review WHERE state = 'drafting'
    UNION ALL SELECT 'delivery', id, lease_token FROM delivery WHERE progress = 'sending'
"""


@dataclass(frozen=True)
class Fault:
    name: str
    at: float
    leased: Sequence[tuple[str, int]]
    """The rows that its victim held; for a server, all that anyone held."""


class Saboteur:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._frozen: set[Process] = set()
        self.faults: list[Fault] = []
        self.crashes: list[str] = []

    def plan(
        self, victims: Mapping[Role, Sequence[Process]], count: int, others: Sequence[Strike]
    ) -> list[Strike]:
        """So many kills and freezes, each kind in turn, with the `others` evenly among them."""
        settings = self._cluster.settings
        kinds: list[Strike] = [partial(self.kill, among) for among in victims.values()]
        for role, among in victims.items():
            is_consumer = role == CONSUME
            lease = settings.kafka.session_seconds if is_consumer else settings.ledger.lease_seconds
            kinds.append(partial(self.freeze, among, lease + 2 * settings.workers.sweep_seconds))
        strikes = list(islice(cycle(kinds), count))
        gap = (count + len(others)) / (len(others) + 1)
        for number, other in enumerate(others, 1):
            strikes.insert(int(number * gap), other)
        return strikes

    def carry_out(self, strikes: Sequence[Strike], how_many_are_due: Callable[[], float]) -> None:
        for number, strike in enumerate(strikes, 1):
            while how_many_are_due() < number:
                self.supervise()
                time.sleep(0.1)
            strike()
            tell(f"{self.faults[-1].name}, with {len(self.faults[-1].leased)} rows leased")

    def figures(self) -> list[Figure]:
        fates = Counter(fault.name.split()[-1] for fault in self.faults)
        caught = sum(bool(f.leased) and f.name.endswith(("killed", "frozen")) for f in self.faults)
        told = (
            f"{fates['killed']} kills and {fates['frozen']} freezes ({caught} of them on a worker "
            f"with a lease), {fates['restarted']} servers restarted"
        )
        if fates["silenced"]:
            told += f", and the connections to {fates['silenced']} silenced"
        crashes = ", ".join(self.crashes) or "0"
        return [
            Figure("Faults", told),
            Figure("Processes that ended by themselves", crashes, "0", not self.crashes),
        ]

    def kill(self, among: Sequence[Process]) -> None:
        victim = self._catch(among, "killed")
        victim.kill()
        victim.start()

    def freeze(self, among: Sequence[Process], seconds: float) -> None:
        victim = self._catch(among, "frozen")
        self._frozen.add(victim)

        def thaw() -> None:
            victim.thaw()
            self._frozen.remove(victim)

        threading.Timer(seconds, thaw).start()

    def restart(self, server: Server) -> None:
        self._note(server, "restarted")
        server.crash()
        time.sleep(1)
        server.start()
        self.supervise()

    def silence(self, proxy: Proxy) -> None:
        self._note(proxy.server, "silenced")
        proxy.silence()

    def supervise(self) -> bool:
        """Start again whatever has ended, as a supervisor would. True if nothing is frozen."""
        for process in self._cluster.processes:
            if (status := process.child.poll()) is not None:
                if process.started() or status != _UNREACHABLE_AT_START:
                    self.crashes.append(f"{process.home.name} exited with {status}")
                process.start()
        return not self._frozen

    def _note(self, server: Server, fate: str) -> None:
        leased = [(table, id_) for table, id_, _ in self._cluster.rows(_LEASED)]
        self.faults.append(Fault(f"{type(server).__name__} {fate}", time.time(), leased))

    def _catch(self, among: Sequence[Process], fate: str) -> Process:
        """Freeze one of these, if possible at a moment when it holds a lease."""

        def working() -> list[Process]:
            self.supervise()
            return [one for one in among if one not in self._frozen and one.started()]

        wait_until(working, 120)
        holders = {one: (one.started() or {}).get("holder") for one in working()}
        give_up = time.monotonic() + (_AIM_SECONDS if any(holders.values()) else 0)
        while True:
            for victim, holder in holders.items():
                last_try = time.monotonic() > give_up
                if last_try or self._held_by(holder):
                    victim.freeze()
                    if (leased := self._held_by(holder)) or last_try:
                        self.faults.append(Fault(f"{victim.home.name} {fate}", time.time(), leased))
                        return victim
                    victim.thaw()
            time.sleep(0.01)

    def _held_by(self, holder: str | None) -> list[tuple[str, int]]:
        rows = self._cluster.rows(_LEASED)
        return [(table, id_) for table, id_, token in rows if token.startswith(f"{holder}:")]


def seconds_to_resume(
    cluster: Cluster, faults: Sequence[Fault], due: Mapping[ReviewKey, float]
) -> list[float]:
    """Work has resumed when all of these have happened, by the ledger's own record:

    - every review due on Kafka by a second after the fault is stored;
    - after that, some review is routed, and after that some delivery is made;
    - each review that the victim had leased is taken up again, and each delivery is made.
    """
    stored = {
        ReviewKey(app_id, review_id): at.timestamp()
        for app_id, review_id, at in cluster.rows("SELECT app_id, review_id, queued_at FROM review")
    }
    moves, routed, sent = defaultdict(list), [], []
    for id_, state, at in cluster.rows("SELECT review_pk, state, at FROM event ORDER BY at"):
        moves["review", id_].append(at.timestamp())
        if state in ("held", "approved"):
            routed.append(at.timestamp())
    for id_, at in cluster.rows(
        "SELECT id, sent_at FROM delivery WHERE progress = 'sent' ORDER BY sent_at"
    ):
        moves["delivery", id_].append(at.timestamp())
        sent.append(at.timestamp())

    def resumed(fault: Fault) -> float:
        intake = max(stored.get(key, inf) for key, at in due.items() if at <= fault.at + 1)
        flowing = _first_after(sent, _first_after(routed, max(intake, fault.at)))
        # A row's last move may be a commit that was under way at the fault.
        taken_up = (
            min(_first_after(moves[row], fault.at), max(moves[row], default=inf))
            for row in fault.leased
        )
        return max([flowing, *taken_up])

    return [resumed(fault) - fault.at for fault in faults]


def _first_after(moments: Sequence[float], moment: float) -> float:
    position = bisect_right(moments, moment)
    return moments[position] if position < len(moments) else inf
