"""The ledger in one process with no model: `python -m benchmarks.speed.ledger`."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import sqlalchemy as sa

from benchmarks.figures import Figure, report
from benchmarks.streaming.material import set_up, tell
from ops.deploy.services import Postgres
from rejoinder.ledger import Filter, Ledger
from rejoinder.reasons import Reason
from rejoinder.records import Candidate, Choice, Review, SimilarReview, Source
from rejoinder.settings import Settings
from workers.stages.deliver import deliver_batch, open_destinations

_WORDS = "The app logs me out whenever I open it, and I have to start all over again. "
_DRAFT = Candidate(_WORDS * 3, Source.CORE)
_SIMILAR_REVIEWS = tuple(SimilarReview(f"past-{n}", 0.5) for n in range(4))
_POST = Choice((_DRAFT,) * 3, (), 0.9, _SIMILAR_REVIEWS, "model")
_HOLD = Choice((_DRAFT,) * 3, (Reason.LOW_CONFIDENCE,), 0.1, _SIMILAR_REVIEWS, "model")


def _reviews(name: str, count: int, reply: str | None = None) -> list[Review]:
    return [
        Review(
            app_id=f"app{n % 40}",
            review_id=f"{name}-{n}",
            text=_WORDS,
            rating=n % 5 + 1,
            reply=reply,
        )
        for n in range(count)
    ]


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _decide_all(ledger: Ledger, decision: Choice) -> None:
    while lease := ledger.drafting.lease():
        ledger.drafting.decide(lease, [decision] * len(lease.reviews))


def _whole_way(ledger: Ledger, settings: Settings, name: str) -> Figure:
    reviews = _reviews(name, 10_000)
    (outbox,) = open_destinations(settings)

    def work() -> None:
        for start in range(0, len(reviews), 500):
            ledger.intake.receive(reviews[start : start + 500])
            _decide_all(ledger, _POST)
            deliver_batch(ledger, outbox)

    return Figure(f"Received to posted, {name}", f"{len(reviews) / _seconds(work):,.0f} a second")


def _claims(ledger: Ledger, name: str) -> Figure:
    ledger.intake.receive(_reviews(f"claim {name}", 640))
    times = []
    for _ in range(20):
        start = time.perf_counter()
        lease = ledger.drafting.lease(32)
        times.append(time.perf_counter() - start)
        assert lease
        ledger.drafting.decide(lease, [_HOLD] * 32)
    return Figure(f"A lease of 32, {name} (median)", f"{statistics.median(times) * 1000:.1f} ms")


def _add_finished(ledger: Ledger, count: int) -> None:
    statement = """
        INSERT INTO review (app_id, review_id, revision, title, text, author, synthetic, state,
                            reasons, written_at, queued_at, last_reply, attempts)
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :count)
        SELECT 'app', 'done-' || i, 1, '', 'Fine', '', false, 'dismissed',
               '', CURRENT_TIMESTAMP, CURRENT_TIMESTAMP, 0, 1 FROM n
    """
    with ledger.database.write() as transaction:
        transaction.execute(sa.text(statement), {"count": count})


def _queue(ledger: Ledger) -> Iterator[Figure]:
    ledger.intake.receive(_reviews("held", 100_000))
    _decide_all(ledger, _HOLD)
    keys = iter([entry.review.key for entry in ledger.browse.page(Filter(), 40)])
    for name, work in {
        "page and count": lambda: (ledger.browse.page(Filter()), ledger.browse.count(Filter())),
        "approval": lambda: ledger.queue.approve(next(keys), "Thanks", actor="benchmark"),
    }.items():
        p95 = statistics.quantiles([_seconds(work) for _ in range(40)], n=20)[-1]
        yield Figure(f"Queue of 100,000, {name} (p95)", f"{p95 * 1000:.1f} ms")


def _measure(url: str | None) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as home:
        settings = Settings.model_validate(
            {"home": Path(home), "ledger": {"url": url}, "trust": {"audit_share": 0}}
        )
        with Ledger(settings) as ledger:
            yield _whole_way(ledger, settings, "from empty")
            yield _claims(ledger, "10,000 finished")
            pairs = _reviews("pair", 88_000, reply=_DRAFT.text)
            seconds = _seconds(lambda: ledger.intake.import_history(pairs))
            yield Figure("Storing 88,000 past replies", f"{seconds:.1f} s")
            yield from _queue(ledger)
            _add_finished(ledger, 1_000_000)
            yield _claims(ledger, "a million finished")
            yield _whole_way(ledger, settings, "a million finished")


def main() -> int:
    databases = ["SQLite", "PostgreSQL"]
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--only", choices=databases)
    which.add_argument("--url", help="only this empty PostgreSQL database; default: start one")
    options = parser.parse_args()
    set_up()
    only = "PostgreSQL" if options.url else options.only
    figures = []
    for database in [only] if only else databases:
        with ExitStack() as stack:
            url = options.url
            if database == "PostgreSQL" and not url:
                url = stack.enter_context(Postgres()).create_database()
            for figure in _measure(url):
                figures.append(figure._replace(name=f"{database}: {figure.name}"))
                tell(f"{figures[-1].name}: {figure.value}")
    return report(figures)


if __name__ == "__main__":
    sys.exit(main())
