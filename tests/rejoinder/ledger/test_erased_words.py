import pytest

from rejoinder.ledger import Filter, State
from rejoinder.reasons import Reason
from rejoinder.records import Basis, BasisKind, Candidate, Choice, Source
from tests.support.builders import hold, post, review
from tests.support.ledger_fixtures import everything_stored

PRIVATE = "Thanks for writing. Order 88213 went to Linden Road 4."
USUAL = "Thanks for writing. We will look into it."
THEIRS = review("theirs", reply=PRIVATE)


@pytest.fixture(autouse=True)
def _history(ledger):
    ledger.intake.import_history([THEIRS, review("another", reply=USUAL)])


def erase(ledger):
    return ledger.erasure.erase([THEIRS.key], actor="ada")


def test_their_details_leave_every_candidate_and_verdict(ledger, decide):
    given = (Basis(BasisKind.PAST_REPLY, "theirs"),)
    candidates = (
        Candidate(f"Hi Bo. {PRIVATE}", Source.RETRIEVED),
        Candidate("We found 88213.", Source.CORE, given),
        Candidate(USUAL, Source.CORE, given),
    )
    key = decide(review(), Choice(candidates, (Reason.LOW_CONFIDENCE,)))
    ledger.queue.mark(key, wrong=True, actor="ada")
    assert erase(ledger).still_public == 0
    assert ledger.reviews.get(key).draft_text == USUAL
    assert "88213" not in everything_stored(ledger)


@pytest.mark.parametrize("edited", [False, True])
def test_a_reply_with_them_that_is_on_its_way_is_taken_back(ledger, decide, deliver, edited):
    key = decide(review(), hold(text=PRIVATE) if edited else post(PRIVATE))
    if edited:
        ledger.queue.approve(key, f"{PRIVATE} Take care!", actor="ada")
    erase(ledger)
    entry = ledger.reviews.get(key)
    assert (entry.reasons, entry.draft_text, deliver()) == ((Reason.ERASED_WORDS,), None, [])
    assert "88213" not in everything_stored(ledger)
    ledger.queue.approve(key, USUAL, actor="ada")
    assert [delivery.text for delivery in deliver()] == [USUAL]


def test_a_draft_that_was_under_way_is_made_again(ledger):
    ledger.intake.receive([review()])
    lease = ledger.drafting.lease()
    erase(ledger)
    assert ledger.drafting.decide(lease, [post(PRIVATE)]) == {}
    assert ledger.drafting.lease().reviews == [review()]


def test_one_that_is_already_public_is_counted(ledger, decide, deliver):
    key = decide(review(), post(PRIVATE))
    deliver()
    assert (erase(ledger).still_public, ledger.reviews.get(key).state) == (1, State.POSTED)


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Élodie Ünal", "élodie ünal"),
        ("E\u0301lodie  Ünal", "ELODIE UNAL"),
        ("Seán O’Neill", "sean o'neill"),
        ("Дмитрий\u00a0Ёлкин", "дмитрий ёлкин"),
        ("Søren Straße", "soren strasse"),
        ("Işık 50%_", "ISIK 50%_"),
    ],
)
def test_names_and_words_are_found_however_they_are_typed(ledger, decide, stored, typed):
    by_author = decide(review("a", author=stored), hold())
    in_text = decide(review("b", f"Ask {stored}", author=f"Not {stored}"), hold())
    in_reply = decide(review("c"), post(f"Dear {stored}"))
    assert [found.key for found in ledger.erasure.find(typed)] == [by_author]
    found = ledger.browse.page(Filter(state=None, search=typed))
    assert {entry.review.key for entry in found} == {by_author, in_text, in_reply}
