"""Refusals, bad luck and quotas."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from fastapi.testclient import TestClient

from ops.desk.app import create_app
from rejoinder.ledger import Ledger, State
from rejoinder.ledger.delivery.quotas import Quota
from rejoinder.reasons import Reason
from tests.support.builders import hold
from tests.support.services import eventually
from tests.support.serving import serving
from tests.support.signing import sign_in
from tests.support.stores.rig import DAY, Rig, on_both_databases
from tests.support.stores.stand_in import Answer


def test_a_review_that_is_too_old_for_a_reply_goes_to_a_person(play):
    [listed] = play.drafted()
    listed.written_at -= 8 * DAY
    play.post()
    play.skip(DAY)
    play.post()
    assert play.entry().reasons == (Reason.DELIVERY_FAILED,)
    assert "404: Could not find review" in play.note()
    assert "older than the week" in play.note()
    assert len(play.requests("POST")) == 1


def test_the_desk_shows_the_stores_words_as_text(apple):
    apple.drafted()
    apple.fail("POST", lambda _: apple.store.error(409, "<b>Not</b> allowed here"))
    apple.post()
    desk = sign_in(TestClient(create_app(apple.settings, apple.ledger)), apple.ledger)
    page = desk.get("/review", params=apple.key()._asdict()).text
    assert "409: &lt;b&gt;Not&lt;/b&gt; allowed here" in page


def test_a_review_that_cannot_be_checked_is_not_posted_to(rig):
    rig.drafted()
    rig.store.reviews.clear()
    rig.post()
    assert (rig.entry().state, rig.requests("POST")) == (State.HELD, [])


def test_one_403_in_twenty_leaves_the_connection_on(rig):
    listed = rig.drafted(20)
    rig.fail("POST", lambda _: rig.store.error(403, "Not for \x1b[2Jthis\0 review"))
    rig.post()
    [refused] = [one for one in listed if not one.posts]
    assert rig.ledger.reviews.counts()[State.POSTED] == 19
    assert "403: Not for [2Jthis review" in rig.note(refused.id)
    assert (rig.connection.posting, rig.alerts()) == (True, {})

    rig.ledger.queue.approve(rig.key(refused.id), actor="ada")
    rig.post()
    assert refused.posts == ["Thank you!"]


def test_a_500_with_no_message_is_retried_within_bounds(play):
    play.drafted()
    attempts = play.fail("POST", lambda _: play.store.error(500, None), times=1_000)
    for _ in range(play.settings.ledger.delivery_attempts + 1):
        play.post()
        play.skip(DAY)
    assert len(attempts) == play.settings.ledger.delivery_attempts
    assert play.entry().state is State.HELD
    assert "500: Internal Server Error" in play.note()


@pytest.mark.parametrize("ending", [None, Answer(502, b"<html>Bad gateway</html>")])
def test_a_saved_reply_whose_answer_is_lost_is_read_back(rig, ending):
    [listed] = rig.drafted()
    rig.fail("POST", lambda serve: serve() and ending)
    rig.post()
    [wait] = rig.waits()
    assert wait > rig.settings.stores.timeout_seconds
    rig.skip(wait + 1)
    rig.post()
    assert (listed.posts, rig.entry().state) == (["Thank you!"], State.POSTED)


def test_nothing_is_posted_while_the_check_fails(rig):
    listed = rig.drafted(5)
    rig.fail("GET", lambda _: None, times=1_000)
    rig.post()
    assert rig.requests("POST") == []
    rig.fail("GET", None, times=0)
    rig.skip(600)
    rig.post()
    assert all(len(one.posts) == 1 for one in listed)


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_an_expired_token_is_replaced(play, method):
    [listed] = play.drafted()
    play.fail(method, lambda serve: play.store.tokens.clear() or serve())
    play.post()
    play.skip(2)
    play.post()
    assert 401 in [answer.status for _, answer in play.store.exchanges]
    assert (listed.posts, play.alerts()) == (["Thank you!"], {})


def test_replies_wait_for_a_working_key_without_using_up_attempts(rig):
    [listed] = rig.drafted()
    rig.store.key_is_valid = False
    for _ in range(rig.settings.ledger.delivery_attempts):
        rig.post()
        assert rig.waits()[0] > 0
        rig.skip(300)
    assert list(rig.alerts()) == ["store_key_rejected"]
    rig.store.key_is_valid = True
    rig.post()
    assert listed.posts == ["Thank you!"]


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [
        (429, "900", 900),
        (503, "date", 900),
        (429, "soon", 60),
        (403, "", 60),
        (429, "9" * 400, DAY),
    ],
    ids=["seconds", "date", "unreadable", "quota as 403", "endless"],
)
def test_a_demand_to_wait_holds_back_the_apps_other_replies(play, status, header, seconds):
    listed = play.drafted(3)
    if header == "date":
        header = format_datetime(datetime.now(UTC) + timedelta(seconds=seconds), usegmt=True)
    refusal = play.store.error(status, "Quota exceeded")._replace(headers={"Retry-After": header})
    play.fail("POST", lambda _: refusal)
    play.post()
    assert play.requests("POST") == []
    assert play.waits() == pytest.approx([seconds] * 3, abs=30)
    play.skip(seconds + 1)
    play.post()
    assert all(len(one.posts) == 1 for one in listed)


def test_apple_is_left_alone_once_it_says_that_nothing_is_left(apple):
    apple.drafted(3)
    apple.store.requests_per_hour = 3
    apple.post()
    assert (len(apple.requests("POST")), apple.store.over_quota) == (1, 0)


@on_both_databases
def test_when_the_days_quota_is_spent_the_most_urgent_go_first(play):
    play.configure(play_replies_per_day=2)
    play.store.replies_per_day = 2
    [approved] = play.drafted(decision=hold())
    by_stars = {stars: play.add(f"stars{stars}", rating=stars) for stars in (5, 1, 4, 2)}
    play.sync()
    play.decide()
    play.ledger.queue.approve(play.key(), actor="ada")
    in_order = [approved, *(by_stars[stars] for stars in (1, 2, 4, 5))]

    play.post()
    assert [len(one.posts) for one in in_order] == [1, 1, 0, 0, 0]
    assert play.waits() == pytest.approx([DAY] * 3, abs=120)
    play.skip(DAY + 120)
    play.store.refill_quotas()
    play.post()
    assert [len(one.posts) for one in in_order] == [1, 1, 1, 1, 0]
    assert play.store.over_quota == 0


def test_checks_leave_reads_for_polling(play):
    play.configure(play_reads_per_hour=10)
    play.store.reads_per_hour = 10
    play.drafted(10, hold())
    for number in range(1, 11):
        play.ledger.queue.approve(play.key(f"r{number}"), actor="ada")
        play.post()
    assert len(play.requests("POST")) == 7
    assert (play.sync().error, play.store.over_quota) == (None, 0)


@on_both_databases
def test_workers_share_one_quota(settings, ledger):
    quota = Quota("shared", 15, timedelta(hours=1))
    with Ledger(settings) as other, ThreadPoolExecutor(4) as pool:
        waits = list(pool.map(lambda one: one.quotas.spend(quota), [ledger, other] * 15))
    assert waits.count(None) == 15


def test_an_app_whose_store_hangs_does_not_delay_another(play, settings, ledger):
    other = Rig(play.store, settings, ledger, "com.example.stopwise")
    [stuck] = play.drafted()
    release, hanging = threading.Event(), []

    def hang(request, serve):
        if play.app_id in request.path:
            hanging.append(request)
            release.wait(60)
        return serve()

    play.store.fault = hang
    free = other.add("free")
    with serving(settings, ledger, "poll", "post"):
        eventually(lambda: len(hanging) == 2 and other.entry("free"))  # Its poll and its check.
        other.decide()
        eventually(lambda: free.posts)
        assert stuck.posts == []
        release.set()
        eventually(lambda: stuck.posts)
