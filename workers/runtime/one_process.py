"""Every stage in one process, with no broker."""

import time
from collections.abc import Callable, Sequence
from typing import Self

from rejoinder.ledger import Ledger
from rejoinder.ledger.database import chunks
from rejoinder.ledger.sending import Destination
from rejoinder.records import ReviewKey
from rejoinder.settings import Settings
from workers.models.live_drafter import LiveDrafter
from workers.runtime.process_locks import ProcessLocks
from workers.stages.alert import check_trust
from workers.stages.deliver import deliver_batch, open_destinations
from workers.stages.draft import draft_batch
from workers.stages.stores import post_due
from workers.stages.sweep import sweep

_POLL_SECONDS = 0.2


class Runner:
    """Use it as a context manager. With no drafter it only delivers."""

    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        drafter: LiveDrafter | None = None,
        destinations: Sequence[Destination] | None = None,
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._drafter = drafter
        self._destinations = open_destinations(settings) if destinations is None else destinations
        self._locks = ProcessLocks(settings.home, ledger.holder)

    def __enter__(self) -> Self:
        check_trust(self._settings, self._ledger)  # Perhaps no `serve` or worker is watching.
        self._locks.announce()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._locks.leave(holding_leases=error_type is not None)

    def step(self, on_drafted: Callable[[int], object] = lambda _count: None) -> bool:
        """One batch of each stage. False if there was nothing to do."""
        self._take_over_from_the_dead()
        work = sweep(self._ledger)
        if self._drafter and (drafted := draft_batch(self._ledger, self._drafter)):
            on_drafted(drafted)
            work += drafted
        for destination in self._destinations:
            work += deliver_batch(self._ledger, destination)
        return work > 0

    def drain(self, on_drafted: Callable[[int], object] = lambda _count: None) -> None:
        """Work until nothing is due."""
        while self.step(on_drafted):
            pass

    def settle(
        self, keys: Sequence[ReviewKey], on_drafted: Callable[[int], object] = lambda _count: None
    ) -> None:
        """Work until these reviews are decided and their deliveries tried, here or elsewhere."""
        names = [destination.name for destination in self._destinations]
        for chunk in chunks(keys):
            while self._ledger.reviews.any_under_way(chunk, names, drafts_too=bool(self._drafter)):
                if not self.step(on_drafted):
                    time.sleep(_POLL_SECONDS)
        post_due(self._settings, self._ledger, {key.app_id for key in keys})

    def _take_over_from_the_dead(self) -> None:
        with self._locks.dead_processes() as holders:
            for holder in holders:
                self._ledger.drafting.expire_leases(holder)
                for destination in self._destinations:
                    self._ledger.deliveries.expire_leases(
                        holder, destination.name, destination.request_seconds
                    )
