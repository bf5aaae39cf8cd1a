"""Names and merges, and the alert about a release, on both databases."""

from datetime import UTC, datetime, timedelta

import pytest

from ops.actions.subjects import report_subjects
from rejoinder.errors import NoSuchError, UserError
from rejoinder.ledger.schema.access import alerts
from rejoinder.subjects import subject_of_topic
from rejoinder.topics import Wording
from tests.support.releases import USUAL, add_version
from workers.stages.releases import watch_releases


def learn(ledger, *words):
    """Retires every topic that may be."""
    wordings = [Wording({word: 9.0}, -1.0, 0.0) for word in words]
    ledger.topics.replace("app", {}, wordings, ledger.topics.freshness()["app"])
    return [subject_of_topic(topic.id) for topic in ledger.topics.all()]


def counts(ledger):
    return {one.name: one.reviews for one in report_subjects(ledger, "app").subjects if one.reviews}


def test_merged_subjects_count_each_review_once_until_they_are_unmerged(ledger):
    add_version(ledger, "1", {"crash": 3, "crash freeze": 2, "freeze": 1, "slow": 4})
    ledger.subjects.merge("app", "freeze", "crash")
    ledger.subjects.rename("app", "crash", " Stability\0 ")
    assert counts(ledger) == {"Stability": 6, "Slow": 4}
    ledger.subjects.merge("app", "crash", "slow")
    assert counts(ledger) == {"Slow": 10}
    assert not ledger.subjects.all()["other"].merged_into

    for subject, into in [("slow", "slow"), ("slow", "freeze"), ("easy", "slow"), ("ads", "fun")]:
        with pytest.raises(UserError, match=r"two different|Praise is counted apart"):
            ledger.subjects.merge("app", subject, into)
    with pytest.raises(NoSuchError):
        ledger.subjects.merge("app", "topic:1", "slow")
    with pytest.raises(UserError, match="already called Stability"):
        ledger.subjects.rename("app", "ads", "stability")

    ledger.subjects.unmerge("app", "crash")
    ledger.subjects.rename("app", "crash", "")
    assert counts(ledger) == {"Slow": 7, "Crashes": 5}


def test_a_topic_on_either_side_of_a_merge_outlasts_learning(ledger):
    add_version(ledger, "1", {"crash": 1})
    merged, kept, named, _ = learn(ledger, "crash", "login", "battery", "search")
    ledger.subjects.merge("app", merged, "crash")
    ledger.subjects.merge("app", "code", kept)
    ledger.subjects.rename("app", named, "Battery")
    assert learn(ledger) == [merged, kept, named]
    assert ledger.topics.all()[2].name == "Battery"
    ledger.subjects.unmerge("app", merged)
    assert learn(ledger) == [kept, named]
    assert merged not in ledger.subjects.all()["app"].ids


def test_a_rise_alerts_once_and_not_again_as_a_topic(settings, ledger, open_ledger):
    add_version(ledger, "5.9", USUAL, days_ago=40)
    add_version(ledger, "5.10", USUAL)
    learn(ledger, "crash")
    watch_releases(settings, ledger)
    assert not ledger.alerts.open()

    add_version(ledger, "5.10", {"crash": 25})
    for watcher in (ledger, open_ledger()):
        watch_releases(settings, watcher)
    [alert] = ledger.alerts.open()
    assert (alert.kind, alert.text) == (
        "release_complaint",
        "app, version 5.10: 25 of 125 reviews (20%) complain of “Crashes”, "
        "against 0% in the versions before.",
    )
    ledger.database.change(alerts.update().values(raised_at=datetime.now(UTC) - timedelta(days=4)))
    ledger.subjects.merge("app", "crash", "freeze")
    watch_releases(settings, ledger)
    assert not ledger.alerts.open()


@pytest.mark.parametrize("days_ago", [(200, 200), (200, 1), (30, 30)])
def test_a_version_that_is_past_raises_no_alert(settings, ledger, days_ago):
    add_version(ledger, "1", USUAL, days_ago=300)
    for days in days_ago:
        add_version(ledger, "2", {"crash": 20}, days_ago=days)
    watch_releases(settings, ledger)
    assert not ledger.alerts.open()


def test_a_topic_does_not_rise_because_older_reviews_are_untagged(settings, ledger):
    add_version(ledger, "2", USUAL)
    learn(ledger, "ads")
    ledger.tags.catch_up("app")
    add_version(ledger, "1", USUAL, days_ago=40)
    watch_releases(settings, ledger)
    assert not ledger.alerts.open()


def test_the_watch_counts_nothing_until_something_changes(settings, ledger, monkeypatch):
    def settle():
        while ledger.facts.count_next():
            pass
        watch_releases(settings, ledger)

    add_version(ledger, "1", USUAL, days_ago=40)
    add_version(ledger, "2", USUAL)
    settle()
    with monkeypatch.context() as patch:
        patch.setattr(ledger.facts, "in_parts", None)
        settle()
    add_version(ledger, "2", {"crash": 25})
    settle()
    assert ledger.alerts.open()


def test_a_large_ledger_s_apps_are_watched_a_group_in_a_turn(settings, ledger, monkeypatch):
    monkeypatch.setattr("rejoinder.ledger.reports.facts._BLOCK", 32)
    monkeypatch.setattr("workers.stages.releases._REVIEWS_AT_ONCE", 500)
    for app_id in "abc":
        add_version(ledger, "1", USUAL, days_ago=40, app_id=app_id)
        while ledger.facts.count_next():
            pass
        add_version(ledger, "2", USUAL | {"crash": 25}, app_id=app_id)
    watch_releases(settings, ledger)
    assert len(ledger.alerts.open()) == 2
    watch_releases(settings, ledger)
    assert sorted(alert.text.partition(" complain")[0] for alert in ledger.alerts.open()) == [
        f"{app_id}, version 2: 25 of 125 reviews (20%)" for app_id in "abc"
    ]
