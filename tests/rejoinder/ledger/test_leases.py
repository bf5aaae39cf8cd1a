from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import sqlalchemy as sa

from rejoinder.ledger import DeliveryKind, Filter, State
from rejoinder.ledger.schema.reviews import deliveries
from rejoinder.ledger.sending import Postponed, Refused, Retry, Sent
from rejoinder.reasons import Reason
from rejoinder.records import Basis, BasisKind, Candidate, Decision, SimilarReview, Source
from tests.support.builders import hold, post, review
from tests.support.services import eventually

KEY = review().key


def two_destinations(kind, _app_id):
    return ["outbox", "store:app"] if kind is DeliveryKind.REPLY else ["alerts"]


def test_the_whole_way_is_recorded(ledger, decide, deliver):
    decision = Decision(
        (
            Candidate("Thanks", Source.CORE, (Basis(BasisKind.PAST_REPLY, "old"),)),
            Candidate("Cheers", Source.RETRIEVED),
        ),
        confidence=0.123456789,
        similar_reviews=(SimilarReview("old", 0.5),),
        model_id="m1",
    )
    decide(review(), decision)
    deliver()
    assert ledger.reviews.get(KEY).decision == decision
    states = [event.state for event in ledger.reviews.events(KEY)]
    assert states == ["received", "drafting", "approved", "posted"]


def test_an_expired_lease_is_claimed_again_and_fences_the_first(ledger, open_ledger, deliver):
    ledger.intake.receive([review()])
    first = open_ledger(lease_seconds=0.01).drafting.lease()
    second = eventually(ledger.drafting.lease)
    assert ledger.drafting.lease() is None
    assert (ledger.drafting.renew(first), ledger.drafting.decide(first, [post("Late")])) == (0, {})
    ledger.drafting.decide(second, [post("In time")])
    assert [delivery.text for delivery in deliver()] == ["In time"]


def test_renewing_keeps_a_lease(ledger):
    ledger.intake.receive([review()])
    lease = ledger.drafting.lease()
    ledger.drafting.expire_leases(ledger.holder)
    assert ledger.drafting.has_work()
    assert ledger.drafting.renew(lease) == 1
    assert ledger.drafting.lease() is None


def test_a_delivery_is_renewed_only_once_its_lease_has_run_down(open_ledger, decide):
    def ends():
        return ledger.database.fetch(sa.select(deliveries.c.due_at)).scalar_one()

    ledger = open_ledger(lease_seconds=1_000)
    decide(review(), post())
    lease = ledger.deliveries.lease("outbox")
    at_first = ends()
    assert (ledger.deliveries.renew(lease), ends()) == (set(lease.ids), at_first)
    ledger.deliveries.expire_leases(ledger.holder, "outbox")
    assert ledger.deliveries.renew(lease) == set(lease.ids)
    assert ends() > at_first
    assert ledger.deliveries.lease("outbox") is None


def test_a_large_batch_keeps_what_its_rows_share_and_what_they_dont(ledger, deliver):
    odd = 'A "quote", a \\, {braces},\na line and 🙂'
    given = [review(str(n), odd if n == 249 else "null", rating=n % 2 or None) for n in range(250)]
    ledger.intake.receive(given)
    lease = ledger.drafting.lease()
    assert sorted(lease.reviews, key=lambda one: int(one.review_id)) == given
    ledger.drafting.decide(lease, [post(one.review_id) for one in lease.reviews])
    assert {(one.review.review_id, one.text) for one in deliver()} == {
        (one.review_id, one.review_id) for one in given
    }
    states = [event.state for event in ledger.reviews.events(given[-1].key)]
    assert states == ["received", "drafting", "approved", "posted"]


def test_a_review_that_kills_its_workers_is_held_alone(ledger):
    ledger.intake.receive([review(str(n)) for n in range(100)])
    while lease := ledger.drafting.lease():
        if review("42") in lease.reviews:
            ledger.drafting.expire_leases(ledger.holder)
        else:
            ledger.drafting.decide(lease, [post()] * len(lease.reviews))
    assert ledger.drafting.give_up_on_exhausted() == 1
    (held,) = ledger.browse.page(Filter())
    assert (held.review.review_id, held.reasons) == ("42", (Reason.DRAFT_FAILED,))
    assert ledger.reviews.counts()[State.APPROVED] == 99


def test_an_expired_delivery_has_an_unknown_outcome(ledger, open_ledger, decide):
    decide(review(), post())
    first = open_ledger(lease_seconds=0.01).deliveries.lease("outbox")
    second = eventually(lambda: ledger.deliveries.lease("outbox"))
    (before,), (after,) = first.deliveries, second.deliveries
    assert (before.outcome_unknown, after.outcome_unknown) == (False, True)
    assert before.idempotency_key == after.idempotency_key
    ledger.deliveries.finish(first, {before.id: Refused("late")})
    assert ledger.deliveries.renew(second) == {after.id}


def test_a_request_in_flight_is_waited_out(ledger, decide):
    decide(review(), post())
    ledger.deliveries.lease("outbox", request_seconds=300)
    ledger.deliveries.expire_leases(ledger.holder, "outbox", request_seconds=300)
    assert ledger.deliveries.lease("outbox") is None


def test_retries_wait_in_the_database_and_are_bounded(open_ledger, decide, deliver):
    ledger = open_ledger(delivery_attempts=2, first_retry_seconds=500)
    decide(review("waits"), post())
    deliver(Retry("busy"), ledger=ledger)
    decide(review(), post())
    for outcome in (Postponed(0), Postponed(0), Retry("busy", 0), Retry("still busy", 0)):
        assert [d.review.key for d in deliver(outcome, ledger=ledger)] == [KEY]
    assert ledger.reviews.get(KEY).reasons == (Reason.DELIVERY_FAILED,)
    assert ledger.reviews.events(KEY)[-1].note == "outbox: still busy"
    assert ledger.deliveries.backlog() == {"outbox": 1}


def test_a_delivery_that_kills_its_senders_goes_to_a_person(open_ledger, decide):
    ledger = open_ledger(delivery_attempts=1)
    decide(review(), post())
    ledger.deliveries.lease("outbox")
    assert ledger.deliveries.give_up_on_exhausted() == 0
    ledger.deliveries.expire_leases(ledger.holder, "outbox")
    assert ledger.deliveries.lease("outbox") is None
    assert ledger.deliveries.give_up_on_exhausted() == 1
    assert ledger.reviews.get(KEY).state is State.HELD


def test_a_refused_reply_is_sent_again_only_where_it_is_missing(open_ledger, decide, deliver):
    ledger = open_ledger(two_destinations)
    decide(review(), post(), ledger)
    (sent,) = deliver(ledger=ledger)
    assert ledger.reviews.get(KEY).state is State.APPROVED
    deliver(Refused("403"), "store:app", ledger)
    assert [d.reasons for d in deliver(Sent(), "alerts", ledger)] == [(Reason.DELIVERY_FAILED,)]

    ledger.queue.approve(KEY, actor="ann")
    assert deliver(ledger=ledger) == []
    (again,) = deliver(Sent(), "store:app", ledger)
    assert again.idempotency_key == sent.idempotency_key
    assert ledger.reviews.get(KEY).state is State.POSTED


def test_a_failed_escalation_leaves_the_review_held(open_ledger, decide, deliver):
    ledger = open_ledger(two_destinations)
    decide(review(), hold(Reason.SENSITIVE), ledger)
    assert len(deliver(Refused("404"), "alerts", ledger)) == 1
    assert ledger.reviews.get(KEY).reasons == (Reason.SENSITIVE,)


def test_concurrent_stages_lose_and_double_nothing(ledger, deliver):
    sent = []

    def work(seed):
        random = Random(seed)
        for step in range(6):
            copies = [review(str(n), f"text {step // 2}") for n in range(60)]
            random.shuffle(copies)
            ledger.intake.receive(copies)
            finish(limit=25)

    def finish(limit):
        if lease := ledger.drafting.lease(limit):
            ledger.drafting.renew(lease)
            ledger.drafting.decide(lease, [post()] * len(lease.reviews))
        sent.extend(delivery.review.key for delivery in deliver())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    finish(limit=60)
    counts = ledger.reviews.counts()
    assert counts[State.POSTED] + counts[State.HELD] == 60
    assert Counter(sent) == {review(str(n)).key: 1 for n in range(60)}


def test_a_reader_of_history_misses_no_concurrent_commit(ledger):
    def write(name):
        for n in range(15):
            ledger.intake.import_history([review(f"{name}{n}", reply="Hi")])

    seen, cursor, finished = [], 0, False
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, name) for name in "abcd"]
        while not finished:
            finished = all(writer.done() for writer in writers)
            added, _, cursor = ledger.history.changes_since(cursor)
            seen += [pair.review_id for pair in added]
    assert len(seen) == len(set(seen)) == 60
