"""Apps take turns at being drafted."""

from collections import Counter

from tests.support.builders import review


def receive(ledger, **counts):
    for app_id, count in counts.items():
        ledger.intake.receive([review(f"{n:02}", app_id=app_id) for n in range(count)])


def leased(ledger, limit):
    return Counter(one.app_id for one in ledger.drafting.lease(limit).reviews)


def test_a_quiet_app_waits_for_one_turn_of_a_flood(ledger):
    receive(ledger, flood=40)
    assert leased(ledger, 8) == {"flood": 8}
    receive(ledger, quiet=1)
    assert leased(ledger, 8) == {"flood": 2, "quiet": 1}
    assert [one.review_id for one in ledger.drafting.lease(3).reviews] == ["10", "11", "12"]


def test_each_batch_goes_on_from_the_last(ledger):
    receive(ledger, **dict.fromkeys("abcdef", 6))
    assert [leased(ledger, 8) for _ in range(2)] == [
        dict.fromkeys("abcd", 2),
        dict.fromkeys("efab", 2),
    ]


def test_batches_of_one_take_turns_too(ledger):
    receive(ledger, a=3, b=3)
    assert [app for _ in range(4) for app in leased(ledger, 1)] == ["a", "b", "a", "b"]


def test_quiet_apps_fill_a_batch_together(ledger):
    receive(ledger, **dict.fromkeys("abcdefghij", 1))
    assert [leased(ledger, 8).total() for _ in range(2)] == [8, 2]
