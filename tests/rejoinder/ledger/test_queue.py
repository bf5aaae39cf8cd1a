import pytest

from rejoinder.errors import UserError
from rejoinder.ledger import Filter, Origin, StaleActionError, State
from rejoinder.reasons import Reason
from tests.support.builders import day, hold, review

KEY = review().key


def test_sensitive_then_low_stars_then_oldest(ledger, decide):
    decide(review("five", rating=5, created_at=day(1)), hold())
    decide(review("one, newer", rating=1, created_at=day(3)), hold())
    decide(review("one, older", rating=1, created_at=day(2), app_id="other"), hold())
    decide(
        review("sensitive", rating=5, created_at=day(9)), hold(Reason.STATED_FACT, Reason.SENSITIVE)
    )

    def ids(*paging, **filters):
        return [entry.review.review_id for entry in ledger.browse.page(Filter(**filters), *paging)]

    assert ids() == ["sensitive", "one, older", "one, newer", "five"]
    assert ids(2, 1) == ["one, older", "one, newer"]
    assert (ids(app_id="other"), ids(reason=Reason.SENSITIVE)) == (["one, older"], ["sensitive"])


def test_only_a_persons_own_words_become_history(ledger, decide, deliver):
    origins = [
        ledger.queue.approve(decide(review("a"), hold(text="Draft")), actor="ann"),
        ledger.queue.approve(decide(review("b"), hold(text="Draft")), " Draft\n", actor="ann"),
        ledger.queue.approve(decide(review("c"), hold(text="Draft")), "Edited", actor="ann"),
        ledger.queue.approve(decide(review("d"), hold(text=None)), "Written", actor="ann"),
    ]
    assert origins == [Origin.APPROVED, Origin.APPROVED, Origin.EDITED, Origin.WRITTEN]
    assert [delivery.text for delivery in deliver()] == ["Draft", "Draft", "Edited", "Written"]
    ledger.intake.import_history([review("a", reply="Draft")])
    assert [pair.reply for pair in ledger.history.all()[0]] == ["Edited", "Written"]


def test_a_second_or_stale_action_changes_nothing(ledger, decide, deliver):
    decide(review(), hold())
    decide(review(text="Edited"), hold())
    with pytest.raises(StaleActionError, match="edited meanwhile"):
        ledger.queue.approve(KEY, actor="ann", revision=1)
    ledger.queue.approve(KEY, actor="ann", revision=2)
    with pytest.raises(StaleActionError, match="it is approved"):
        ledger.queue.approve(KEY, "Mine", actor="bob")
    with pytest.raises(StaleActionError):
        ledger.queue.dismiss(KEY, actor="bob")
    assert len(deliver()) == 1


def test_a_reply_must_fit_the_store(ledger, decide):
    decide(review(), hold(text=None))
    for text, problem in [(None, "no draft"), (" ", "empty"), ("x" * 349 + "🎉", "351 characters")]:
        with pytest.raises(UserError, match=problem):
            ledger.queue.approve(KEY, text, actor="ann")
    ledger.queue.approve(KEY, "x" * 348 + "🎉", actor="ann")
    ledger.queue.approve(decide(review("apple", store="appstore"), hold()), "x" * 351, actor="ann")
    assert ledger.reviews.counts()[State.APPROVED] == 2


def test_a_dismissed_review_returns_only_when_edited(ledger, decide):
    ledger.queue.dismiss(decide(review(), hold()), actor="ann")
    ledger.intake.receive([review()])
    assert ledger.reviews.get(KEY).state is State.DISMISSED
    ledger.intake.receive([review(text="Still waiting")])
    assert ledger.reviews.get(KEY).state is State.RECEIVED
