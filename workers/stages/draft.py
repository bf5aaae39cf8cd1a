"""The draft stage: lease a batch, draft it outside any transaction, record the decisions."""

import logging
import time

import structlog

from rejoinder.ledger import Ledger
from rejoinder.settings.sections import LedgerSettings
from rejoinder.telemetry import metrics
from workers.models.live_drafter import LiveDrafter
from workers.stages.lease_renewal import renewing
from workers.stages.surges import SurgeWatch

_log = structlog.get_logger()
_SMALL_BATCH = 64
_TELLING_BATCH = 16  # Two or three flooding apps never fill a batch, since they take turns.
_BATCH_SECONDS = 1
# A GPU takes little longer for thousands of reviews than for hundreds.
_GPU_BATCH, _GPU_BATCH_SECONDS = 4_096, 3


class BatchSize:
    """About a second's work, since a review that has just come waits for the batch in hand."""

    def __init__(self, settings: LedgerSettings) -> None:
        self._most = settings.batch_size
        self._most_on_gpu = self._most if "batch_size" in settings.model_fields_set else _GPU_BATCH
        self.now = min(self._most, _SMALL_BATCH)

    def adapt(self, drafted: int, seconds: float, *, on_gpu: bool = False) -> None:
        most, wanted = (
            (self._most_on_gpu, _GPU_BATCH_SECONDS) if on_gpu else (self._most, _BATCH_SECONDS)
        )
        if drafted >= min(self.now, _TELLING_BATCH):
            self.now = min(most, max(_SMALL_BATCH, int(drafted * wanted / seconds)))


def draft_batch(
    ledger: Ledger,
    drafter: LiveDrafter,
    limit: int | None = None,
    *,
    watch: SurgeWatch | None = None,
    log_level: int = logging.DEBUG,
) -> int:
    """Decide one batch, and say how many reviews were leased; 0 if none waited."""
    if not (drafter.is_loaded or ledger.drafting.has_work()):
        return 0
    drafter.refresh()  # Before the lease, so that a broken set-up costs no review an attempt.
    started = time.monotonic()
    lease = ledger.drafting.lease(limit)
    if lease is None:
        return 0
    try:
        with renewing(lambda: ledger.drafting.renew(lease), ledger.settings.lease_seconds):
            if watch:
                watch.see(lease.reviews, lease.queued_at)
            choices = drafter.draft(lease.reviews)
    except BaseException:
        ledger.drafting.release(lease)
        raise
    decided = ledger.drafting.decide(lease, choices)

    metrics.record_batch("draft", len(lease.reviews), time.monotonic() - started)
    log = _log.bind()  # Once: the lazy logger builds a new one for every line.
    for review, choice, queued_at in zip(lease.reviews, choices, lease.queued_at, strict=True):
        named = review.key._asdict()
        if decision := decided.get(review.key):
            if review.synthetic:
                metrics.REHEARSED.labels(decision.route).inc()
            else:
                metrics.record_decision(decision.route, queued_at.timestamp())
            log.log(log_level, "decided", **named, route=decision.route, reasons=decision.reasons)
        else:
            log.log(log_level, "with_writer" if choice.wants_writer else "lease_lost", **named)
    return len(lease.reviews)
