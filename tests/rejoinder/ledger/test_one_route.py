"""Previews, drafting and the last check agree, and every way out checks a reply's text."""

from dataclasses import replace

import pytest
import sqlalchemy as sa

from ops.actions.preview import Preview
from ops.actions.voice import VoiceEditor
from rejoinder.errors import UserError
from rejoinder.evidence import Outcome
from rejoinder.ledger import Origin, State
from rejoinder.ledger.trust.audits import read_audits
from rejoinder.reasons import Reason
from rejoinder.records import App, Candidate, Choice, Source
from rejoinder.routing import Mode
from rejoinder.settings import Settings
from rejoinder.voice import Action
from tests.support.builders import ScriptedDrafter, hold, post, review
from workers.models.live_drafter import LiveDrafter
from workers.stages.draft import draft_batch

OLD, NEW = "old@example.com", "new@example.com"
WITH_OLD = f"Please write to {OLD}."
SWITCHES = {
    Reason.PAUSED: lambda ledger: ledger.pause.set("ada"),
    Reason.SHADOW: lambda ledger: ledger.trust.set("app", actor="ada", mode=Mode.SHADOW),
    Reason.NOT_PRAISE: lambda ledger: ledger.trust.set("app", actor="ada", mode=Mode.PRAISE),
}


@pytest.fixture
def editor(ledger, tmp_path):
    return VoiceEditor(Settings(home=tmp_path, apps={"app": {}}), ledger, "app", "ada")


@pytest.mark.parametrize("reason", [Reason.AUDIT, *SWITCHES])
def test_a_preview_is_the_real_decision(open_ledger, tmp_path, monkeypatch, reason):
    monkeypatch.setattr("workers.models.live_drafter.load_drafter", ScriptedDrafter)
    monkeypatch.setenv("REJOINDER_TRUST__AUDIT_SHARE", "0.1")
    ledger, settings = open_ledger(), Settings(home=tmp_path)
    SWITCHES.get(reason, id)(ledger)
    reviews = [review(f"r{n}", "fine" if n % 5 else "broken") for n in range(80)]
    ledger.intake.receive(reviews)
    previewed = Preview(settings, ledger).decide(reviews, as_stored=True)
    draft_batch(ledger, LiveDrafter(settings, ledger))
    assert previewed == [ledger.reviews.get(one.key).decision for one in reviews]
    assert any(reason in decision.reasons for decision in previewed)


@pytest.mark.parametrize("reason", SWITCHES)
def test_a_switch_takes_back_the_automatic_replies_that_it_forbids(ledger, decide, deliver, reason):
    automatic, by_a_person = decide(review("a"), post()), decide(review("b"), hold())
    ledger.queue.approve(by_a_person, actor="ada")
    assert SWITCHES[reason](ledger) == 1
    held = ledger.reviews.get(automatic)
    assert (held.reasons, held.undelivered.text) == ((reason,), "Thank you!")
    assert [sent.review.key for sent in deliver()] == [by_a_person]


def test_praise_mode_lets_a_reply_to_praise_go_on(ledger, decide, deliver):
    decide(review(rating=5), replace(post(), is_praise=True))
    assert SWITCHES[Reason.NOT_PRAISE](ledger) == 0
    assert len(deliver()) == 1


def test_the_last_check_needs_no_switch_to_have_run(ledger, decide, deliver):
    key = decide(review(), post())
    with ledger.database.write() as transaction:
        transaction.execute(sa.text("UPDATE pause SET actor = 'ada'"))
    assert deliver() == []
    assert ledger.reviews.get(key).reasons == (Reason.PAUSED,)


def test_a_contact_retired_on_the_way_out_stops_its_replies(ledger, decide, editor):
    automatic, approved = decide(review("a"), post(WITH_OLD)), decide(review("b"), hold())
    ledger.queue.approve(approved, WITH_OLD, actor="ada")
    other = decide(review("c"), post())
    lease = ledger.deliveries.lease("outbox")
    editor.edit_contact(OLD, Action.RETIRE)
    allowed = ledger.deliveries.renew(lease)
    assert [sent.review.key for sent in lease.deliveries if sent.id in allowed] == [other]
    for key in (automatic, approved):
        assert ledger.reviews.get(key).reasons == (Reason.UNKNOWN_CONTACT,)


@pytest.mark.parametrize(
    ("text", "error", "reason"),
    [
        (WITH_OLD, f"no longer gives {OLD}. Give {NEW} instead", Reason.UNKNOWN_CONTACT),
        ("About {order}", "{order}", Reason.LEFTOVER_SLOT),
        ("About {order number}", "slot {order number}", Reason.LEFTOVER_SLOT),
        ("Hi {{name}}", "slot {{name}}", Reason.LEFTOVER_SLOT),
        ("Write to {contact}", "slot {contact}", Reason.LEFTOVER_SLOT),
        ("Sorry. " * 51, "the store takes 350", Reason.TOO_LONG),
    ],
)
def test_every_way_out_refuses_the_same_text(ledger, decide, deliver, editor, text, error, reason):
    posted = decide(review("posted"), post())
    deliver()
    held = [decide(review(name, "Crashes"), hold()) for name in "ab"]
    editor.edit_contact(OLD, Action.REPLACE, NEW)
    group = ledger.groups.of(held[0]).duplicate_key, {"a": 1, "b": 1}
    for send in (
        lambda: ledger.queue.approve(held[0], text, actor="ada"),
        lambda: ledger.groups.approve(*group, lambda _: text, origin=Origin.WRITTEN, actor="ada"),
        lambda: ledger.posted.correct(posted, text, actor="ada"),
    ):
        with pytest.raises(UserError, match=error):
            send()
    assert ledger.reviews.get(decide(review("automatic"), post(text))).reasons == (reason,)
    assert deliver() == []


def test_every_way_out_fills_the_same_slots(ledger, decide, deliver):
    ledger.apps.store([App(app_id="app", name="Larder")])
    posted = decide(review("posted", author="Maria Lopez"), post())
    deliver()
    alone = decide(review("alone", author="John Smith"), hold())
    member, _ = (decide(review(name, "Crashes"), hold()) for name in "ab")
    text, group = "Hi {name}, thanks for using {app}. Best", ledger.groups.of(member).duplicate_key
    ledger.queue.approve(alone, text, actor="ada")
    ledger.groups.approve(group, {"a": 1}, lambda _: text, origin=Origin.WRITTEN, actor="ada")
    ledger.posted.correct(posted, text, actor="ada")
    assert [sent.text for sent in deliver()] == [
        f"Hi {name}, thanks for using Larder. Best" for name in ("John", "there", "Maria")
    ]


def test_a_draft_that_is_marked_wrong_goes_out_by_no_path(ledger, decide, deliver):
    marked, other, _ = (decide(review(name, "Crashes"), hold()) for name in "abc")
    ledger.queue.mark(marked, wrong=True, actor="ada")
    with pytest.raises(UserError, match="marked as wrong"):
        ledger.queue.approve(marked, actor="ben")
    group = ledger.groups.of(other)
    assert (group.size, ledger.groups.of(marked)) == (2, None)
    seen, draft = {"a": 1, "b": 1}, hold().draft.text
    ledger.groups.approve(
        group.duplicate_key, seen, lambda _: draft, origin=Origin.APPROVED, actor="ada"
    )
    ledger.redrafting.redraft([ledger.reviews.get(marked)], "Again.", even_if_open=True)
    ledger.drafting.decide(ledger.drafting.lease(), [post(draft)])
    assert [sent.review.key for sent in deliver()] == [other]
    assert ledger.reviews.get(marked).reasons == (Reason.MARKED_WRONG,)


def outcomes(ledger):
    with ledger.database.read() as transaction:
        return [audit.outcome for audit in read_audits(transaction)]


@pytest.fixture
def audited(open_ledger, decide, monkeypatch):
    monkeypatch.setenv("REJOINDER_TRUST__AUDIT_SHARE", "1")
    candidates = Candidate(WITH_OLD, Source.CORE), Candidate("Sorry!", Source.RETRIEVED)
    return decide(review(), Choice(candidates), open_ledger())


def test_a_verdict_stays_with_its_candidate_when_another_moves_up(ledger, audited, editor):
    draft, other = ledger.reviews.get(audited).candidates
    ledger.queue.mark(audited, wrong=True, actor="ada")
    editor.edit_contact(OLD, Action.RETIRE)
    ledger.queue.approve(audited, actor="ada", wrong=False)
    said = {verdict.draft.id: verdict.good for verdict in ledger.verdicts.all()}
    assert said == {draft.id: False, other.id: True}
    assert outcomes(ledger) == [Outcome.FAILED]


def test_an_audit_goes_on_counting_with_a_new_contact(ledger, audited, editor):
    editor.edit_contact(OLD, Action.REPLACE, NEW)
    assert outcomes(ledger) == [Outcome.WAITING]
    ledger.queue.approve(audited, actor="ada")
    entry = ledger.reviews.get(audited)
    assert (entry.state, entry.reply.text) == (State.APPROVED, f"Please write to {NEW}.")
    assert outcomes(ledger) == [Outcome.PASSED]
