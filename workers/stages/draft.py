"""The draft stage: lease a batch, draft it outside any transaction, record the decisions."""

import logging
import time
from collections.abc import Sequence

import structlog

from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.reasons import Reason
from rejoinder.records import Decision, Review
from rejoinder.telemetry import metrics
from workers.models.live_drafter import LiveDrafter
from workers.stages.lease_renewal import renewing

_log = structlog.get_logger()


def draft_batch(
    ledger: Ledger,
    drafter: LiveDrafter,
    limit: int | None = None,
    *,
    log_level: int = logging.DEBUG,
) -> int:
    """Decide one batch, and say how many reviews were leased; 0 if none waited."""
    if not ledger.drafting.has_work():
        return 0
    drafter.refresh()  # Before the lease, so that a broken set-up costs no review an attempt.
    started = time.monotonic()
    lease = ledger.drafting.lease(limit)
    if lease is None:
        return 0
    try:
        with renewing(lambda: ledger.drafting.renew(lease), ledger.settings.lease_seconds):
            if drafter.surge_watch:
                drafter.surge_watch.see(lease.reviews, lease.queued_at)
            decisions = draft_isolating(drafter, lease.reviews)
    except BaseException:
        ledger.drafting.release(lease)
        raise
    decided = ledger.drafting.decide(lease, decisions)

    metrics.record_batch("draft", len(lease.reviews), time.monotonic() - started)
    log = _log.bind()  # Once: the lazy logger builds a new one for every line.
    for review, queued_at in zip(lease.reviews, lease.queued_at, strict=True):
        named = review.key._asdict()
        if decision := decided.get(review.key):
            if review.synthetic:
                metrics.REHEARSED.labels(decision.route).inc()
            else:
                metrics.DECISIONS.labels(decision.route).inc()
                metrics.record_latency("routed", queued_at.timestamp())
            log.log(log_level, "decided", **named, route=decision.route, reasons=decision.reasons)
        else:
            log.log(log_level, "lease_lost", **named)
    return len(lease.reviews)


def draft_isolating(drafter: LiveDrafter, reviews: Sequence[Review]) -> list[Decision]:
    """Halve a batch that raises until the review at fault is alone, and hold only that one."""
    try:
        return drafter.draft(reviews)
    except UserError:
        raise
    except Exception:
        if len(reviews) == 1:
            _log.exception("draft_failed", **reviews[0].key._asdict())
            return [Decision(None, (Reason.DRAFT_FAILED,), model_id=drafter.model_id)]
    half = len(reviews) // 2
    return draft_isolating(drafter, reviews[:half]) + draft_isolating(drafter, reviews[half:])
