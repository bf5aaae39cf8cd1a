"""What is posted, and what never is."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.connectors.stores.check import Action, action_for
from rejoinder.errors import UserError
from rejoinder.ledger import Ledger, Origin, State
from rejoinder.ledger.delivery.store_replies import OutgoingReply, store_destination
from rejoinder.reasons import Reason
from tests.support.builders import hold, outbox_lines, post, review
from tests.support.services import eventually
from tests.support.stores.rig import DAY, on_both_databases
from tests.support.stores.stand_in import Answer
from workers.runtime.one_process import run_stages


@on_both_databases
def test_a_reply_is_posted_once(rig):
    listed = rig.add("gp:AO/q 1")
    rig.sync()
    rig.decide(post("Danke, ありがとう 😀"))
    rig.post()
    rig.post()
    assert listed.posts == ["Danke, ありがとう 😀"]
    assert rig.entry(listed.id).state is State.POSTED


def test_switching_on_does_not_send_what_was_meant_for_the_outbox(play):
    play.ledger.connections.switch_posting(play.app_id, on=False)
    [earlier] = play.drafted()
    play.ledger.connections.switch_posting(play.app_id, on=True)
    later = play.add("r2")
    play.sync()
    play.decide()
    play.post()
    assert (earlier.posts, later.posts) == ([], ["Thank you!"])
    assert len(outbox_lines(play.settings)) == 2


@pytest.mark.parametrize(
    "stop",
    [
        lambda rig: rig.ledger.connections.switch_posting(rig.app_id, on=False),
        lambda rig: rig.ledger.pause.set("ada"),
    ],
    ids=["switch", "pause"],
)
def test_posting_stops_in_the_middle_of_a_batch(play, stop):
    listed = play.drafted(3)
    play.fail("POST", lambda serve: (stop(play), serve())[1])
    play.post()
    play.post()
    assert sum(len(one.posts) for one in listed) == 1
    assert {play.entry(one.id).state for one in listed if not one.posts} == {State.HELD}


def test_play_is_checked_with_list_pages(play):
    play.configure(check_seconds=3_600)  # On a slow machine the check would be made again.
    listed = play.drafted(103)
    before = len(play.requests("GET"))
    play.post()
    assert all(len(one.posts) == 1 for one in listed)
    assert len(play.requests("GET")) - before == 2


@pytest.mark.parametrize(
    ("reviews", "due", "reads"),
    [(7_000, slice(0, 6_900, 46), 69), (300, slice(0, 150), 3), (600, slice(597, 600), 3)],
    ids=["spread out", "all in front", "a few far back"],
)
def test_slow_requests_do_not_multiply_the_reads(play, monkeypatch, reviews, due, reads):
    listed = [play.add(f"r{n}", age=n + 10, reply="Theirs") for n in range(reviews)]
    for one in listed[due]:
        one.reply = None
    play.ledger.connections.answer_from(play.app_id, datetime.now(UTC) - timedelta(days=1))
    play.sync()
    play.decide()
    play.store.exchanges.clear()
    monkeypatch.setattr(  # Each request takes half a second.
        "rejoinder.connectors.stores.survey.monotonic", lambda: len(play.store.exchanges) / 2
    )
    play.post()
    assert {len(one.posts) for one in listed[due]} == {1}
    assert len(play.requests("GET")) <= reads + 1


def test_a_page_that_fails_is_read_again_in_its_place(play):
    listed = play.drafted(3)
    play.fail("GET", lambda _: Answer(200, b"<html>A proxy's page</html>"), times=2)
    play.post()
    assert [len(one.posts) for one in listed] == [1, 1, 1]


def test_a_reply_that_is_public_is_posted_whatever_the_webhook_says(play, receiver):
    play.settings = play.settings.overridden("webhook", **receiver.settings)
    receiver.status_for = lambda _: 400
    with Ledger(play.settings) as play.ledger:
        [listed] = play.drafted()
        play.post()
        assert (listed.posts, play.entry().state) == (["Thank you!"], State.POSTED)
        assert "The webhook answered 400" in play.alerts()["failing_destination"]


def test_a_reply_is_posted_before_the_rest_of_its_batch(play):
    play.drafted(3)
    counts = []
    play.fail("POST", lambda serve: counts.append(play.ledger.reviews.counts()) or serve(), times=3)
    play.post()
    assert [count[State.POSTED] for count in counts] == [0, 1, 2]


@on_both_databases
@pytest.mark.parametrize("confirmed", [True, False])
def test_a_reply_that_the_pause_stopped_too_late_is_posted(play, confirmed):
    play.drafted()
    play.fail("POST", lambda serve: (play.ledger.pause.set("ada"), None, serve())[1 + confirmed])
    play.post()
    assert play.entry().state is (State.POSTED if confirmed else State.HELD)
    play.sync()
    play.post()
    assert (play.entry().state, len(outbox_lines(play.settings))) == (State.POSTED, 1)


def test_a_check_that_has_grown_old_is_made_again(play, monkeypatch):
    listed = play.drafted(3)
    clock = [0.0]
    monkeypatch.setattr("rejoinder.connectors.stores.survey.monotonic", lambda: clock[0])

    def slowly(serve):
        answer = serve()
        clock[0] += 31
        for one in listed:
            one.reply = one.reply or "A colleague's words"
        return answer

    play.fail("POST", slowly)
    play.post()
    assert sorted(one.reply for one in listed) == [*["A colleague's words"] * 2, "Thank you!"]


def test_an_edit_between_draft_and_post_drops_the_draft(rig):
    [listed] = rig.drafted()
    listed.text, listed.rating = "Lost my data", 1
    rig.post()
    assert listed.posts == []
    [redrafted] = rig.decide(hold())
    assert (redrafted.text, redrafted.rating) == ("Lost my data", 1)


def test_a_return_to_earlier_words_goes_to_a_person(apple):
    listed = apple.add("r1", "Lost my data")
    apple.sync()
    listed.text = "Great"
    apple.sync()
    apple.decide()
    listed.text = "Lost my data"
    apple.post()
    assert (listed.posts, apple.entry().state) == ([], State.HELD)
    assert "other words" in apple.note()


def test_a_colleagues_reply_closes_the_item(rig):
    [listed] = rig.drafted(decision=hold())
    rig.ledger.queue.approve(rig.key(), "My words", actor="ada")
    listed.reply, listed.pending = "A colleague's words", True
    rig.post()
    assert listed.posts == []
    assert (rig.entry().state, rig.entry().reply.text) == (State.ANSWERED, "A colleague's words")


def test_a_correction_replaces_our_reply_and_never_a_colleagues(rig):
    ours, theirs = rig.drafted(2)
    rig.post()
    theirs.reply = "A colleague's words"
    for name in ("r1", "r2"):
        rig.ledger.posted.correct(rig.key(name), "Thank you.", actor="ada")
    rig.post()
    assert (ours.reply, theirs.reply) == ("Thank you.", "A colleague's words")
    assert (rig.entry("r1").state, rig.entry("r2").state) == (State.POSTED, State.ANSWERED)


@given(
    st.sampled_from(Origin),
    st.sampled_from([None, "Ours", "Ours.", "New", "Theirs"]),
    st.sampled_from(["Great", "Awful"]),
    st.integers(4, 5),
)
def test_only_an_unchanged_review_without_anothers_reply_is_posted_to(origin, there, text, stars):
    proposal = OutgoingReply(review(text="Great", rating=5), "New", origin)
    verdict = action_for(proposal, review(text=text, rating=stars, reply=there), ["Ours", "New"])
    free = there is None or (there == "Ours" and origin is not Origin.AUTOMATIC)
    assert (verdict in (Action.POST, Action.REPLACE)) == (free and (text, stars) == ("Great", 5))


def test_a_reply_that_apple_has_not_published_counts_as_answered(apple):
    [listed] = apple.drafted()
    apple.fail("POST", lambda serve: serve() and None)
    apple.post()
    apple.skip(DAY)
    apple.sync()
    apple.post()
    assert listed.pending
    assert (listed.posts, apple.entry().state) == (["Thank you!"], State.POSTED)


@pytest.mark.parametrize("filler", ["😀", "語"])
def test_the_desk_and_the_poster_have_one_length_rule(play, filler):
    def reply(length):
        start = f"Hi Mina, {filler * 100}"
        return start + "a" * (length - 9 - (200 if filler == "😀" else 100))

    listed = play.drafted(3, hold())
    play.ledger.queue.approve(play.key("r1"), reply(349), actor="ada")
    play.ledger.queue.approve(play.key("r2"), reply(350), actor="ada")
    with pytest.raises(UserError, match="351 characters"):
        play.ledger.queue.approve(play.key("r3"), reply(351), actor="ada")
    listed.append(play.add("r4"))
    play.sync()
    play.decide(post(reply(351)))
    play.post()
    assert [one.posts for one in listed] == [[reply(349)], [reply(350)], [], []]
    assert play.entry("r4").reasons == (Reason.TOO_LONG,)
    assert len(play.requests("POST")) == 2


def test_a_reply_that_play_would_strip_goes_to_a_person(play):
    [listed] = play.drafted(decision=post("Write to <help@example.com> <3"))
    play.post()
    assert listed.posts == []
    assert "remove <help@example.com>" in play.note()


@on_both_databases
def test_two_workers_with_the_same_task_make_one_post(play):
    [listed] = play.drafted()
    release = threading.Event()
    in_flight = play.fail("POST", lambda serve: release.wait(60) and serve())
    first = threading.Thread(target=play.post)
    first.start()
    eventually(lambda: in_flight)
    with Ledger(play.settings) as another:
        run_stages(play.settings, another)
    release.set()
    first.join()
    assert listed.posts == ["Thank you!"]


@pytest.mark.parametrize("arrived", [True, False])
def test_a_dead_workers_reply_is_looked_for_after_its_lease(play, arrived):
    [listed] = play.drafted()
    play.ledger.deliveries.lease(store_destination(play.app_id), request_seconds=30)
    play.post()
    listed.reply = "Thank you!" if arrived else None
    play.skip(700)
    play.post()
    assert (len(listed.posts), play.entry().state) == (int(not arrived), State.POSTED)


@on_both_databases
def test_a_new_reply_waits_for_a_withdrawn_one_that_may_be_in_flight(play):
    [listed] = play.drafted()
    play.ledger.deliveries.lease(store_destination(play.app_id), request_seconds=30)
    play.ledger.pause.set("ada")
    assert play.entry().reasons == (Reason.PAUSED,)
    play.ledger.queue.approve(play.key(), "Better words", actor="ada")
    play.post()
    assert listed.posts == []
    listed.reply = "Thank you!"
    play.skip(700)
    play.post()
    assert listed.reply == "Better words"
