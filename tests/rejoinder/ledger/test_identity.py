"""One review under two ids, and one app under two spellings."""

import pytest

from rejoinder.errors import UserError
from rejoinder.ledger import Arrival, Origin, State
from rejoinder.ledger.apps.merging import merge_spellings
from rejoinder.ledger.reviews.entries import review_words_key
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.reasons import Reason
from rejoinder.records import App, ReviewKey
from rejoinder.routing import Mode
from rejoinder.settings import Settings
from tests.support.builders import day, hold, post, review

OLD_ID, UUID = "gp:AOqp-7", "7a1c2a51-7d1e-4b7a-9c55-0a1b2c3d4e5f"
AT = day(4).replace(hour=10, minute=15)


def written(review_id, **fields):
    return review(review_id, **{"author": "Ida Berg", "rating": 5, "created_at": AT} | fields)


def test_one_file_with_both_ids_gets_one_reply_under_the_id_that_the_store_takes(ledger):
    for _ in range(2):
        ledger.intake.receive([written(OLD_ID), written(UUID)])
    assert ledger.drafting.lease().reviews == [written(UUID)]
    assert ledger.reviews.events(written(OLD_ID).key)[-1].note == f"The same review as {UUID}."


@pytest.mark.parametrize(
    ("differs", "is_the_same"),
    [
        ({}, True),
        ({"author": "", "text": "Lovely  app."}, True),
        ({"author": "IDA BERG", "created_at": AT.replace(hour=19)}, True),
        ({"author": "Jon Berg"}, False),
        ({"author": "", "created_at": AT.replace(second=1)}, False),
        ({"rating": 4}, False),
        ({"created_at": day(9)}, False),
        ({"app_id": "other"}, False),
    ],
)
def test_what_tells_that_a_later_arrival_is_the_same(ledger, decide, differs, is_the_same):
    decide(written(OLD_ID), post())
    (arrival,) = ledger.intake.receive([written(UUID, **differs)])
    assert (arrival is Arrival.DUPLICATE, ledger.drafting.lease() is None) == (is_the_same,) * 2


@pytest.mark.parametrize(
    ("text", "waiting"), [("Sync has lost all of my notes twice", 0), ("Ok", 1)]
)
def test_a_file_that_is_read_again_with_its_dates_is_not_answered_again(
    ledger, decide, text, waiting
):
    decide(review("a" * 20, text), post())
    ledger.intake.receive([written("b" * 20, text=text)])
    assert ledger.drafting.backlog() == waiting


def test_two_ids_of_one_form_are_two_reviews(ledger):
    ledger.intake.receive([written("gp:1"), written("gp:2")])
    assert ledger.drafting.backlog() == 2


def test_history_that_nobody_answered_does_not_stand_in_the_way(ledger):
    ledger.intake.import_history([written(OLD_ID)])
    assert ledger.intake.receive([written(UUID)]) == [Arrival.UNANSWERED]


def test_an_edit_under_the_second_id_goes_to_a_person(ledger, decide):
    decide(written(OLD_ID), post())
    ledger.intake.receive([written(UUID)])
    key = decide(written(UUID, text="Broken now", updated_at=day(9)), post())
    assert ledger.reviews.get(key).reasons == (Reason.EDITED_AFTER_REPLY,)


def test_a_reply_under_the_second_id_closes_the_first_and_is_learned_once(ledger, decide):
    key = decide(written(OLD_ID), hold())
    ledger.intake.import_history([written(UUID, reply="From the console")])
    assert ledger.reviews.get(key).state is State.ANSWERED
    assert [past.key for past in ledger.history.all()[0]] == [key]


def test_our_own_reply_under_another_id_is_not_learned(ledger, decide):
    decide(review("ours"), post("We're glad, thank you!"))
    again = review("again", reply="We’re glad,  thank you!")
    before = review("a person's, long before", reply=again.reply, replied_at=day(1))
    ledger.intake.import_history([again, before])
    assert ledger.history.all()[0] == [before]
    assert ledger.reviews.get(again.key).reply.origin is Origin.AUTOMATIC


@pytest.mark.parametrize(("first", "second"), [("555", "ios:555"), ("ios:555", "555")])
def test_an_app_store_app_keeps_the_spelling_that_came_first(ledger, first, second):
    ledger.intake.import_history([review("a", app_id=first)])
    ledger.intake.receive([review("b", app_id=second)])
    ledger.apps.store([App(app_id=second, name="Notes")])
    assert ledger.reviews.app_ids() == [app.app_id for app in ledger.apps.all()] == [first]
    assert (
        Settings(home=".", apps={second: {"signature": "Ida"}}).fixed_policy(first).signature
        == "Ida"
    )


def test_answer_reports_both_under_the_known_spelling(rejoinder, reviews_file):
    rejoinder("import", reviews_file({"app_id": "555", "text": "Old", "reply": "Thanks"}))
    copies = (written(id_, app_id="ios:555").model_dump(mode="json") for id_ in (OLD_ID, UUID))
    results = rejoinder("answer", reviews_file(*copies), "--json").lines
    assert [(one["app_id"], one["route"]) for one in results] == [
        ("555", "answered"),
        ("555", "post"),
    ]


def test_an_app_that_is_stored_twice_is_merged(ledger, decide):
    ledger.intake.import_history(
        [review(id_, app_id="number", reply=f"To {id_}") for id_ in ("old", "both", "erased")]
    )
    for id_ in ("both", "erased", "new"):
        decide(review(id_, app_id="ios:555"), hold())
    ledger.erasure.erase([ReviewKey("number", "erased")], actor="ada")
    ledger.database.change(reviews.update().filter_by(app_id="number").values(app_id="555"))
    ledger.trust.set("555", mode=Mode.SHADOW, actor="ada")
    ledger.trust.set("ios:555", mode=Mode.AUTO, actor="ada")
    _, cursor = ledger.history.all()

    assert merge_spellings(ledger.router, "555", "ada").app_id == "ios:555"
    assert ledger.reviews.app_ids() == ["ios:555"]
    learned = {past.key: past.reply for past in ledger.history.changes_since(cursor)[0]}
    assert learned == {("ios:555", "old"): "To old", ("ios:555", "both"): "To both"}
    assert ledger.erasure.is_erased(ReviewKey("ios:555", "erased"))
    counts = ledger.reviews.counts()
    assert (counts[State.ANSWERED], counts[State.HELD]) == (2, 1)
    later = decide(review("later", app_id="ios:555"), post())
    assert ledger.reviews.get(later).reasons == (Reason.SHADOW,)
    with pytest.raises(UserError, match="isn't stored both"):
        merge_spellings(ledger.router, "555", "ada")


def test_a_review_stored_with_the_key_of_its_words_alone_is_still_recognised(ledger, decide):
    decide(written(OLD_ID), post())
    ledger.database.change(reviews.update().values(words_key=review_words_key(written(OLD_ID))))
    assert ledger.intake.receive([written(UUID)]) == [Arrival.DUPLICATE]
