"""The one list of stages, which `answer`, `serve` and the Celery worker all run."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from rejoinder.ledger import Ledger
from rejoinder.ledger.desk.alert_rules import watch_sensitive_reviews
from rejoinder.ledger.sending import Destination
from rejoinder.records import ReviewKey
from rejoinder.settings import Settings
from workers import Queue
from workers.models.live_drafter import LiveDrafter
from workers.stages.alert import check_alerts, check_trust, send_alerts
from workers.stages.deliver import deliver_batch
from workers.stages.digest import send_digests
from workers.stages.draft import BatchSize, draft_batch
from workers.stages.pacing import Paced
from workers.stages.read import HistoryReader
from workers.stages.releases import watch_releases
from workers.stages.stores import Polling, Posting
from workers.stages.surges import SurgeWatch
from workers.stages.sweep import apply_retention, sweep
from workers.stages.tickets import sync_tickets
from workers.stages.write import write_one
from workers.writer.writer import Writer

_ALERT_SECONDS = 5
_URGENT_SECONDS = 0.5
_RELEASE_SECONDS = 30
_COUNT_SECONDS = _RETENTION_SECONDS = 10
_SPARE_SLOWER, _SPARE_SECONDS = 10, 60  # A much longer rest would look stuck to `/healthz`.
_FEW_DELIVERIES = 200
_AUDITS_A_SECOND, _ALERTS_A_SECOND = 1_000, 2_500  # Each about a hundredth of a core.


@dataclass(frozen=True)
class Stage:
    name: str
    work: Callable[[], object]  # Does one batch. A true result means that there may be more.
    woken_by: Queue | None = None
    idle_seconds: float | None = None  # In place of the loop's.
    only_when_serving: bool = False  # A command that ends leaves it out.
    may_hang: bool = False  # It waits for an outside service, so it never shares a thread.
    finish: Callable[[], object] = lambda: None  # Waits for any threads that `work` started.


@dataclass(frozen=True)
class Pipeline:
    """One process's stages. It drafts, writes and sends only if it has the means."""

    settings: Settings
    ledger: Ledger
    drafter: LiveDrafter | None = None
    destinations: Sequence[Destination] = ()
    post_only_for: Collection[str] | None = None
    on_drafted: Callable[[int], object] = lambda _count: None
    on_polled: Callable[[], object] = lambda: None
    writes: bool = False  # If the settings name a writer.
    write_only_for: Collection[ReviewKey] | None = None
    on_written: Callable[[], object] = lambda: None
    log_level: int = logging.DEBUG  # Of the line for each review.
    is_spare: bool = False  # Others keep watch, so it does that more seldom.
    gathering_seconds: float = 0  # After a few deliveries, since one costs nearly as much as fifty.
    stopping: threading.Event = field(default_factory=threading.Event)

    def stages(self) -> Iterator[Stage]:
        settings, ledger, seconds = self.settings, self.ledger, self.settings.workers.sweep_seconds
        weigh, shared = partial(check_trust, settings, ledger), self._shared
        trust = Paced(weigh, ledger.trust.audits_drawn, _AUDITS_A_SECOND)
        yield shared("trust", trust, _ALERT_SECONDS, only_when_serving=False)
        yield shared("sweep", partial(sweep, ledger), seconds, only_when_serving=False)
        retention = partial(apply_retention, settings, ledger)
        yield shared("retention", retention, _RETENTION_SECONDS, only_when_serving=False)
        yield shared("count", ledger.facts.count_next, _COUNT_SECONDS)
        if self.drafter:
            watch = SurgeWatch(ledger) if settings.alerts.topic_surges else None
            size = BatchSize(settings.ledger)
            yield Stage("draft", partial(self._draft, self.drafter, watch, size), Queue.DRAFT)
            read = HistoryReader(settings, ledger).read_when_idle
            yield Stage("read", read, idle_seconds=_COUNT_SECONDS, only_when_serving=True)
        if self.writes and settings.writer.base_url:
            write = partial(self._write, Writer(settings, ledger))
            for number in range(settings.writer.concurrency):
                yield Stage(f"write {number + 1}", write, Queue.WRITE, may_hang=True)
        for destination in self.destinations:
            deliver = partial(self._deliver, destination)
            yield Stage(f"deliver to {destination.name}", deliver, Queue.DELIVER, may_hang=True)
        if self.destinations:
            post = Posting(settings, ledger, self.stopping, self.post_only_for, self.log_level)
            yield Stage("post", post.start_what_is_due, None, seconds, finish=post.threads.wait)
            poll = Polling(settings, ledger, self.on_polled)
            yield Stage("poll", poll.start_what_is_due, None, seconds, only_when_serving=True)
        look = partial(watch_sensitive_reviews, ledger)
        sensitive = Paced(look, ledger.alerts.count, _ALERTS_A_SECOND)
        yield shared("sensitive reviews", sensitive, _URGENT_SECONDS, only_when_serving=False)
        yield shared("alert", partial(check_alerts, settings, ledger), _ALERT_SECONDS)
        yield shared("chat", partial(send_alerts, settings, ledger), _URGENT_SECONDS)
        yield shared("releases", partial(watch_releases, settings, ledger), _RELEASE_SECONDS)
        yield shared("digest", partial(send_digests, settings, ledger), _ALERT_SECONDS)
        yield shared("tickets", partial(sync_tickets, settings, ledger), _ALERT_SECONDS)

    def _shared(
        self, name: str, work: Callable[[], object], every: float, *, only_when_serving: bool = True
    ) -> Stage:
        """Work that any one process can do for all."""
        if self.is_spare:
            every = max(every, min(every * _SPARE_SLOWER, _SPARE_SECONDS))
        return Stage(name, work, idle_seconds=every, only_when_serving=only_when_serving)

    def _deliver(self, destination: Destination) -> int:
        sent = deliver_batch(self.ledger, destination, log_level=self.log_level)
        if 0 < sent < min(_FEW_DELIVERIES, self.settings.ledger.batch_size):
            self.stopping.wait(self.gathering_seconds)
        return sent

    def _draft(self, drafter: LiveDrafter, watch: SurgeWatch | None, size: BatchSize) -> int:
        started = time.monotonic()
        drafted = draft_batch(self.ledger, drafter, size.now, watch=watch, log_level=self.log_level)
        if drafted:
            size.adapt(drafted, time.monotonic() - started, on_gpu=drafter.is_on_gpu)
            self.on_drafted(drafted)
        return drafted

    def _write(self, writer: Writer) -> bool:
        if has_worked := write_one(
            self.settings, self.ledger, writer, self.write_only_for, self.log_level
        ):
            self.on_written()
        return has_worked
