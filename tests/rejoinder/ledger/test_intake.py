import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rejoinder.ledger import Arrival, Filter, Origin, Reject, State
from rejoinder.reasons import Reason
from rejoinder.records import App
from tests.support.builders import day, hold, post, review

PAIR, UNANSWERED, DUPLICATE = Arrival
KEY = review().key


def test_importing_twice_changes_nothing_and_queues_nothing(ledger):
    pair = review(
        "a",
        'Très "bien" \\ 🎉',
        reply="Merci",
        rating=5,
        author="Zoé",
        store="play",
        title="T",
        created_at=day(1),
        updated_at=day(2),
        replied_at=day(3),
    )
    copies = [pair, review("b"), review("b"), review("b", app_id="other")]
    assert ledger.intake.import_history(copies) == [PAIR, UNANSWERED, DUPLICATE, UNANSWERED]
    assert ledger.intake.import_history(copies) == [DUPLICATE] * 4
    assert ledger.history.all() == ([pair], 1)
    assert ledger.drafting.lease() is None
    assert [event.state for event in ledger.reviews.events(pair.key)] == [State.ANSWERED]


def test_unanswered_history_is_answered_when_asked_for(ledger):
    ledger.intake.import_history([review()])
    assert ledger.intake.receive([review(), review()]) == [UNANSWERED, DUPLICATE]
    assert ledger.drafting.lease().reviews == [review()]


def test_an_older_copy_never_replaces_a_newer(ledger):
    ledger.intake.receive([review(text="first"), review(text="second", updated_at=day(2))])
    ledger.intake.receive([review(text="second", updated_at=day(5))])
    older = [review(text="first"), review(text="unseen", updated_at=day(4))]
    assert ledger.intake.receive(older) == [DUPLICATE, DUPLICATE]
    entry = ledger.reviews.get(KEY)
    assert (entry.review.text, entry.revision) == ("second", 2)
    assert ledger.reviews.earlier_revisions(KEY) == {1: review(text="first")}
    assert ledger.intake.receive([review(text="first", updated_at=day(6))]) == [UNANSWERED]


def test_an_edit_drops_the_draft_and_its_unsent_delivery(ledger, decide, deliver):
    decide(review(text="Great", rating=5), post("Glad you like it"))
    decide(review(text="Lost my data", rating=1), post("So sorry"))
    assert [delivery.text for delivery in deliver()] == ["So sorry"]


def test_an_edit_after_our_reply_goes_to_a_person(ledger, decide, deliver):
    decide(review(), post())
    deliver()
    ledger.intake.import_history([review(text="Worse now", reply="Thank you!")])
    assert ledger.reviews.get(KEY).state is State.POSTED
    decide(review(text="Worse now", reply="Thank you!"), post("Oh no"))
    assert ledger.reviews.get(KEY).reasons == (Reason.EDITED_AFTER_REPLY,)
    assert deliver() == []


def test_an_edit_while_our_reply_is_in_flight_goes_to_a_person(ledger, decide):
    decide(review(), post())
    lease = ledger.deliveries.lease("outbox")
    decide(review(text="Worse now"), post("Oh no"))
    assert ledger.reviews.get(KEY).reasons == (Reason.EDITED_AFTER_REPLY,)
    assert ledger.deliveries.renew(lease) == set()


def test_a_colleagues_reply_closes_a_review_wherever_it_stands(ledger, decide, deliver):
    decide(review("held"), hold())
    decide(review("approved"), post())
    ledger.intake.receive([review("drafting")])
    lease = ledger.drafting.lease()
    answered = [review(name, reply="From the console") for name in ("held", "approved", "drafting")]
    assert ledger.intake.import_history(answered) == [PAIR] * 3
    assert ledger.drafting.decide(lease, [post()]) == {}
    assert (ledger.reviews.counts()[State.ANSWERED], ledger.browse.count(Filter()), deliver()) == (
        3,
        0,
        [],
    )


def test_a_reply_on_an_older_copy_is_still_not_overwritten(ledger, decide, deliver):
    decide(review(text="new", updated_at=day(2)), post())
    ledger.intake.import_history([review(text="old", updated_at=day(1), reply="Hello")])
    ledger.drafting.decide(ledger.drafting.lease(), [post()])
    entry = ledger.reviews.get(KEY)
    assert (entry.review.text, entry.reply.text) == ("new", "Hello")
    assert (entry.reasons, deliver()) == ((Reason.EDITED_AFTER_REPLY,), [])


@pytest.mark.parametrize("newer", ["created_at", "updated_at"])
@pytest.mark.parametrize("older", ["created_at", "updated_at"])
def test_the_later_copy_stands_whichever_field_has_its_date(ledger, newer, older):
    ledger.intake.receive([review(text="Broken now", rating=1, **{newer: day(20)})])
    assert ledger.intake.receive([review(rating=5, **{older: day(2)})]) == [DUPLICATE]
    assert ledger.reviews.get(KEY).review.rating == 1


@pytest.mark.parametrize("dated", [True, False])
def test_an_edit_after_a_colleagues_reply_goes_to_a_person(ledger, decide, dated):
    reply = {"reply": "Thanks!", "replied_at": day(2)}
    ledger.intake.import_history([review(created_at=day(1), **reply)])
    decide(review(text="It ate my notes", created_at=day(9 if dated else 1), **reply), post())
    assert ledger.reviews.get(KEY).reasons == (Reason.EDITED_AFTER_REPLY,)


def test_so_does_an_edit_that_brings_the_news_of_that_reply(ledger, decide):
    decide(review(created_at=day(1)), hold())
    decide(review(text="Worse", updated_at=day(9), reply="Thanks!", replied_at=day(2)), post())
    assert ledger.reviews.get(KEY).reasons == (Reason.EDITED_AFTER_REPLY,)
    assert ledger.history.all()[0] == []


@pytest.mark.parametrize(
    "later",
    [
        {"text": "Lovely  app!"},
        {"text": "Worse", "updated_at": day(5), "replied_at": day(6)},
        {"text": "Worse", "updated_at": day(5), "replied_at": day(6), "reply": "Sorry"},
    ],
)
def test_an_edit_that_needs_no_answer_stays_answered(ledger, later):
    first = {"created_at": day(1), "reply": "Thanks!", "replied_at": day(2)}
    ledger.intake.receive([review(**first), review(**first | later)])
    assert ledger.reviews.get(KEY).state is State.ANSWERED


def test_a_review_dated_after_its_reply_is_kept_but_not_learned(ledger):
    noon = day(5).replace(hour=12)
    copies = [
        review("edited", reply="Thanks", created_at=day(1), updated_at=noon, replied_at=day(2)),
        review("scraped", reply="Thanks", created_at=noon, replied_at=noon.replace(hour=9)),
        review("same day", reply="Thanks", created_at=noon, replied_at=day(5)),
    ]
    assert ledger.intake.receive(copies) == [PAIR] * 3
    assert ledger.reviews.counts()[State.ANSWERED] == 3
    assert ledger.history.all()[0] == copies[2:]


@pytest.mark.parametrize("origin", Origin)
def test_a_reply_keeps_the_origin_that_an_export_gives(ledger, origin):
    ledger.intake.import_history([review(reply="Thanks", reply_origin=origin)])
    assert ledger.reviews.get(KEY).reply.origin is origin
    assert bool(ledger.history.all()[0]) == origin.is_history


def test_our_own_reply_never_becomes_history_but_a_correction_does(ledger, decide, deliver):
    decide(review(), post("We're glad,\nthank you! 🎉"))
    deliver()
    assert ledger.intake.import_history([review(reply="We’re glad, thank you!")]) == [DUPLICATE]
    assert ledger.history.all() == ([], 0)
    assert ledger.reviews.get(KEY).reply.origin is Origin.AUTOMATIC
    assert ledger.intake.import_history([review(reply="Better words")]) == [PAIR]
    assert ledger.history.all()[0] == [review(reply="Better words")]


def test_history_keeps_the_words_that_were_replied_to(ledger):
    first = review(text="Crashes", rating=1, reply="Sorry")
    ledger.intake.import_history([first, review(text="Fixed", rating=5, reply="Sorry")])
    assert ledger.history.all()[0] == [first]


def test_history_changes(ledger):
    ledger.intake.import_history([review(name, reply="One", replied_at=day(2)) for name in "abc"])
    _, cursor = ledger.history.all()
    newer = review("a", reply="Two", replied_at=day(3))
    ledger.intake.import_history([newer, review("c", reply="Zero", replied_at=day(1))])
    ledger.history.retire([review("b").key])
    added, retired, cursor = ledger.history.changes_since(cursor)
    assert (added, retired) == ([newer], [review("b").key])
    assert ledger.history.changes_since(cursor) == ([], [], cursor)
    assert ledger.history.counts() == {"app": 2}


def test_synthetic_reviews_leave_no_trace(ledger, decide, deliver):
    assert ledger.reviews.get(decide(review("a", synthetic=True), post())).state is State.POSTED
    decide(review("b", synthetic=True), hold())
    ledger.intake.import_history([review("c", synthetic=True, reply="Hi")])
    assert (deliver(), ledger.browse.page(Filter()), ledger.history.all()) == ([], [], ([], 0))
    assert not any(ledger.reviews.counts().values())

    decide(review("d"), post())
    assert ledger.intake.receive([review("d", "probe", synthetic=True)]) == [DUPLICATE]
    assert len(deliver()) == 1


def test_rejects_are_kept_once_and_whole(ledger):
    reject = Reject("reviews.csv", "line 3", "bad \0 rating", b"\x00\xff raw")
    ledger.rejects.keep([reject, reject])
    ledger.rejects.keep([reject])
    (kept,) = ledger.rejects.page()
    assert kept.payload == reject.payload
    ledger.rejects.remove([kept.id])
    assert ledger.rejects.count() == 0


def test_apps_are_updated_without_losing_fields(ledger):
    ledger.apps.store([App(app_id="app", name="Old", description="Does things")])
    ledger.apps.store([App(app_id="app", name="New")])
    assert ledger.apps.all() == [App(app_id="app", name="New", description="Does things")]


COPIES = st.lists(
    st.fixed_dictionaries(
        {"text": st.sampled_from("xyz"), "reply": st.sampled_from([None, None, "One", "Two"])}
    ),
    min_size=1,
    max_size=6,
)


def test_any_copies_give_one_result_however_batched_or_repeated(ledger):
    numbers = iter(range(10_000))

    @settings(max_examples=30, suppress_health_check=list(HealthCheck))
    @given(COPIES, st.booleans(), st.booleans(), st.randoms())
    def check(fields, to_answer, dated, random):
        store = ledger.intake.receive if to_answer else ledger.intake.import_history
        days = [day(n + 1) if dated else None for n in range(len(fields))]
        random.shuffle(days)
        together, apart = (
            [review(name, **f, updated_at=at) for f, at in zip(fields, days, strict=True)]
            for name in (str(next(numbers)), str(next(numbers)))
        )
        assert store(together) == [store([copy])[0] for copy in apart]
        entry, other = (ledger.reviews.get(copies[0].key) for copies in (together, apart))
        assert (entry.state, entry.revision, entry.reply) == (
            other.state,
            other.revision,
            other.reply,
        )
        if dated:
            assert entry.review.text == max(together, key=lambda copy: copy.updated_at).text
        assert set(store(together)) == {DUPLICATE}
        assert ledger.reviews.get(together[0].key) == entry

    check()
