from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from rejoinder.errors import NoSuchError, NotAllowedError, UserError
from rejoinder.ledger import Filter, Origin, State
from rejoinder.ledger.desk.alert_rules import watch_sensitive_reviews
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.schema.team import activities
from rejoinder.ledger.team.bulk import Selection, Ticked
from rejoinder.ledger.team.work import Work, assign_reviews, checked_tag, tag_reviews
from rejoinder.reasons import Reason
from rejoinder.records import Role
from rejoinder.text.folding import words_key
from tests.support.builders import hold, post, read_as, review

KEY = review().key


def later(**length):
    return datetime.now(UTC) + timedelta(**length)


@pytest.fixture
def people(ledger):
    return [ledger.accounts.add(name, Role.AGENT) for name in ("ada", "ben")]


@pytest.fixture
def listed(ledger):
    return lambda **filters: [e.review.review_id for e in ledger.browse.page(Filter(**filters))]


def work(ledger, key=KEY):
    return ledger.team.of([key])[key]


def ticked(*keys, **options):
    return Selection([Ticked(key) for key in keys], "ada", undo_seconds=600, **options)


def undo(ledger):
    return ledger.undo.take_back(ledger.undo.latest("ada").token, "ada")


def test_a_review_is_only_ever_with_someone_who_may_answer_it(ledger, decide, people):
    keys = [decide(review(app_id=app_id), hold()) for app_id in ("app", "other")]

    def assigned_after(change):
        ledger.accounts.set_role("ben", Role.AGENT)
        ledger.accounts.set_apps("ben", None)
        assert ledger.bulk.assign(ticked(*keys), "ben")
        change()
        return [work(ledger, key).assignee for key in keys]

    assert assigned_after(lambda: ledger.accounts.set_apps("ben", ["app"])) == ["ben", None]
    with pytest.raises(UserError, match="Nobody of that name"):
        ledger.team.assign(keys[1], "ben", actor="ada")
    assert assigned_after(lambda: ledger.accounts.set_role("ben", Role.VIEWER)) == [None, None]
    assert ledger.bulk.assign(ticked(*keys), "ben") == 0
    assert assigned_after(lambda: ledger.accounts.remove("ben")) == [None, None]


def test_rules_assign_and_tag_without_overruling_a_person(ledger, decide, people):
    taken, free = (decide(review(name), hold()) for name in "ab")
    ledger.team.assign(taken, "ada", actor="ada")
    with ledger.database.write() as transaction:
        ids = transaction.connection.scalars(sa.select(reviews.c.id)).all()
        for name in ("gone", "ben"):
            assign_reviews(transaction, ids, name, "a rule")
            tag_reviews(transaction, ids, " #Big  Spender", "a rule")
    assert [work(ledger, key).assignee for key in (taken, free)] == ["ada", "ben"]
    assert work(ledger, free).tags == ("big spender",)


@pytest.mark.parametrize("bad", ["", " \0", "a,b", "x" * 31])
def test_a_bad_tag_is_refused(bad):
    with pytest.raises(UserError, match="tag"):
        checked_tag(bad)


def test_starting_takes_ones_own_first_and_never_a_colleagues(ledger, decide, people):
    bens, free, own = (decide(review(f"r{n}", rating=n), hold()) for n in (1, 2, 3))
    ledger.team.assign(bens, "ben", actor="ada")
    ledger.team.assign(own, "ada", actor="ada")
    for expected in (own, free):
        assert ledger.claims.take_next(Filter(), "ada") == expected
        ledger.queue.dismiss(expected, actor="ada")
    assert ledger.claims.take_next(Filter(), "ada") is None


def test_a_snooze_hides_a_review_until_its_time_or_an_edit(ledger, decide, listed):
    decide(review(), hold(Reason.SENSITIVE, Reason.MONEY))
    ledger.team.snooze(KEY, later(hours=1), actor="ada")
    assert (listed(), ledger.browse.count(Filter()), listed(snoozed=True)) == ([], 0, ["r1"])
    assert ledger.claims.take_next(Filter(), "ada") is None
    watch_sensitive_reviews(ledger)
    assert len(ledger.alerts.open()) == 1

    decide(review(text="Worse"), hold())
    assert listed() == ["r1"]
    ledger.team.snooze(KEY, later(hours=1), actor="ada")
    ledger.database.change(reviews.update().values(snoozed_until=later(seconds=-1)))
    assert (listed(), work(ledger).snoozed_until) == (["r1"], None)
    with pytest.raises(UserError, match="in the future"):
        ledger.team.snooze(KEY, later(hours=-1), actor="ada")


def test_each_app_has_its_own_reply_time(ledger, decide, listed):
    for app_id in ("quick", "usual"):
        decide(review(app_id, app_id=app_id), hold())
    ledger.app_settings.change("quick", {"reply_hours": 2}, actor="ada")
    for hours, overdue in ((1, []), (3, ["quick"]), (25, ["quick", "usual"])):
        ledger.database.change(reviews.update().values(queued_at=later(hours=-hours)))
        assert listed(overdue=ledger.team.targets()) == overdue
        assert work(ledger, review("quick", app_id="quick").key).is_overdue == bool(overdue)


def test_filters_find_reviews_in_and_out_of_the_queue(ledger, decide, listed):
    decide(review("a", "Log in fails", app_version="2.1.3"), read_as(hold(), "login", "", "de"))
    decide(review("b", "It fails to log in", app_version="2.10"), read_as(post(), "login"))
    ledger.intake.import_history([review("c", "Old", reply="Clear the cache")])
    ledger.team.tag(review("a").key, add=["100%"], actor="ada")
    assert (listed(subject="login"), listed(subject="login", state=None)) == (["a"], ["b", "a"])
    for filters in ({"language": "de"}, {"version": "2.1"}, {"tag": "100%"}):
        assert listed(**filters) == listed(**filters, state=None) == ["a"]
    assert listed(tag="1%") == []
    assert listed(search="log fails", state=None) == ["b", "a"]
    assert listed(search="“log in fails”", state=None) == ["a"]
    assert listed(search='"the cache" "', state=State.POSTED, or_answered=True) == ["c"]
    ledger.corrections.correct(review("a").key, actor="ada", subjects=[])
    assert listed(subject="login") == []


@pytest.mark.parametrize("state", [State.HELD, None])
def test_a_detail_is_found_or_lacking_alike_in_and_out_of_the_queue(decide, listed, state):
    details = {"app_version": "2.1", "device": "Pixel 8", "os_version": "14", "country": "CH"}
    decide(review("told", language="fr", **details), read_as(hold(), "login", "", "de"))
    decide(review("read"), read_as(hold(), "login", "", "de"))
    decide(review("bare"), hold())

    def found(**filters):
        return sorted(listed(state=state, **filters))

    assert (found(language="French"), found(language="de")) == (["told"], ["read"])
    assert found(lacks="language") == ["bare"]
    assert found(country="Switzerland", device="pixel", exact_version="2.1") == ["told"]
    assert found(country="DE", device="pixel") == found(country="CH", device="iPhone") == []
    for detail in ("version", "device", "os_version", "country"):
        assert found(lacks=detail) == ["bare", "read"]


def test_the_queue_is_searched_beyond_what_its_index_holds(ledger, decide, deliver, listed):
    decide(review("replied"), post("We will mend the zebra."))
    deliver()
    for name, text in {"replied": "Edited", "long": "я" * 3_000 + " zebra", "id": "Zebra"}.items():
        decide(review(name, text), hold())
    decide(review("zebra"), hold())
    decide(review("other"), hold())
    assert set(listed(search="zebra")) == {"replied", "long", "id", "zebra"}


def test_bulk_approval_sends_only_what_is_safe_and_judges_nothing(ledger, decide, deliver):
    def held(name, *reasons, text="Thanks."):
        return decide(review(name, name), hold(*reasons, text=text))

    safe = [held("shadow", Reason.SHADOW, text="One."), held("unsure", text="Two.")]
    wrong, taken = held("wrong"), held("taken")
    ledger.queue.mark(wrong, wrong=True, actor="ben")
    ledger.claims.take(taken, "ben")
    unsafe = [held("risk", Reason.SENSITIVE), held("audit", Reason.AUDIT), held("no", text=None)]
    unsafe += [held("long", text="x" * 999), decide(review(app_id="hidden"), hold()), wrong, taken]
    chosen = ticked(*safe, *unsafe, within={"app"})
    stale = [Ticked(held("edited"), revision=7), Ticked(held("redrafted"), 1, words_key("Old"))]
    chosen = replace(chosen, ticked=[*chosen.ticked, *stale])

    assert ledger.bulk.approve(chosen) == 2
    assert (deliver(), set(undo(ledger))) == ([], set(safe))
    assert ledger.bulk.approve(replace(chosen, undo_seconds=0)) == 2
    assert len(deliver()) == 2
    replies = [ledger.reviews.get(key).reply for key in safe]
    assert [(r.text, r.origin) for r in replies] == [(t, Origin.APPROVED) for t in ("One.", "Two.")]
    assert [verdict.good for verdict in ledger.verdicts.all()] == [False]


def test_each_bulk_action_is_undone(ledger, decide, people, listed):
    keys = [decide(review(name), hold()) for name in "ab"]
    ledger.team.assign(keys[0], "ada", actor="ada")
    ledger.team.tag(keys[0], add=["vip"], actor="ada")
    before, chosen = ledger.team.of(keys), ticked(*keys)
    for act, count in (
        (lambda: ledger.bulk.assign(chosen, "ben"), 2),
        (lambda: ledger.bulk.tag(chosen, "vip"), 1),
        (lambda: ledger.bulk.untag(chosen, "vip"), 1),
        (lambda: ledger.bulk.snooze(chosen, later(days=1)), 2),
        (lambda: ledger.bulk.dismiss(chosen), 2),
    ):
        assert (act(), ledger.team.of(keys) == before) == (count, False)
        assert (len(undo(ledger)), ledger.team.of(keys), listed()) == (count, before, ["a", "b"])


def test_an_undo_leaves_a_colleagues_later_change(ledger, decide, people):
    decide(review(), hold())
    ledger.bulk.assign(ticked(KEY), "ada")
    token = ledger.undo.latest("ada").token
    ledger.team.assign(KEY, "ben", actor="ben")
    assert (ledger.undo.take_back(token, "ada"), work(ledger).assignee) == ({}, "ben")


def test_what_only_a_pause_held_is_released_later(ledger, decide, listed):
    ledger.pause.set("ada")
    decide(review(), post())
    decide(review("unsure"), hold())
    ledger.pause.lift("ada")
    assert listed(ready=True) == ["r1"]
    assert ledger.bulk.redraft_all(Filter(ready=True), actor="ada") == 1
    ledger.drafting.decide(ledger.drafting.lease(), [post()])
    assert ledger.reviews.get(KEY).state is State.APPROVED


def test_the_story_tells_everything_in_order(ledger, decide, deliver, people):
    decide(review(text="Broken", rating=1), hold())
    ledger.team.assign(KEY, "ben", actor="ada")
    ledger.team.add_note(KEY, "Known bug", actor="ada")
    ledger.queue.approve(KEY, "Fixed in 2.1.", actor="ben")
    deliver()
    ledger.intake.receive([review(text="Works now", rating=5)])
    story = ledger.team.story(KEY)
    assert [(moment.summary, moment.actor, moment.text) for moment in story][:9] == [
        ("The review arrived", None, "Broken"),
        ("Drafted", None, "Sorry about that."),
        ("Put in the inbox", None, None),
        ("Assigned to ben", "ada", None),
        ("Note", "ada", "Known bug"),
        ("Edited", "ben", "Fixed in 2.1."),
        ("The reply reached the outbox", None, None),
        ("Posted", None, None),
        ("After the reply, the reviewer raised the stars from 1 to 5", None, "Works now"),
    ]
    assert story[2].reasons == (Reason.LOW_CONFIDENCE,)
    with pytest.raises(NoSuchError):
        ledger.team.delete_note(KEY, story[4].note_id, author="ben")


def test_erasing_a_review_erases_the_teams_work_on_it(ledger, decide, people):
    decide(review(), read_as(hold(), "login"))
    ledger.team.assign(KEY, "ben", actor="ada")
    ledger.team.tag(KEY, add=["maria"], actor="ada")
    ledger.team.add_note(KEY, "Maria's order is 123", actor="ada")
    ledger.team.snooze(KEY, later(days=1), actor="ada")
    ledger.erasure.erase([KEY], actor="root")
    left = ledger.database.fetch(sa.select(reviews.c.snoozed_until, reviews.c.held_text)).one()
    assert (work(ledger), tuple(left)) == (Work(), (None, None))
    assert ledger.database.fetch(sa.select(activities)).all() == []


def test_a_view_is_its_owners_or_the_teams_and_keeps_to_its_app(ledger, people):
    ada, ben = people
    ledger.views.save(ada, "Own", None, {"stars": 1}, shared=False)
    shared = ledger.views.save(ada, "Shared", "app", {}, shared=True)
    assert [view.name for view in ledger.views.all(ada)] == ["Own", "Shared"]
    assert ledger.views.all(replace(ben, apps=frozenset({"other"}))) == []
    with pytest.raises(NotAllowedError):
        ledger.views.delete(ben, shared.id)
    ledger.accounts.remove("ada")
    assert ledger.views.all(ledger.accounts.add("ada", Role.AGENT)) == [shared]


def test_reads_together_share_one_connection_and_see_what_is_written_meanwhile(ledger):
    pool = ledger.database.engine.pool
    with ledger.database.reading_together():
        assert ledger.reviews.app_ids() == []
        ledger.intake.receive([review(app_id=app) for app in "ba"] + [review(synthetic=True)])
        with ledger.database.read():
            assert (ledger.reviews.app_ids(), pool.checkedout()) == (["a", "b"], 1)
    assert pool.checkedout() == 0
