import html
import re

from ops.actions.erase import erase
from rejoinder.ledger import Arrival, DeadLetter, Filter, Reject
from rejoinder.ledger.desk.alert_rules import watch_sensitive_reviews
from rejoinder.ledger.schema.reviews import metadata
from rejoinder.reasons import Reason
from tests.ops.admin import on_both_databases
from tests.support.builders import ScriptedDrafter, hold, outbox_lines, post, publish_model, review
from workers.models.live_drafter import LiveDrafter

HERS = review("gp:hers-1", "Zanzibar first words " * 400, title="Zanzibar", author="Wilhelmina Q")
TRACES = re.compile(b"Zanzibar|Wilhelmina")


def everything(site):
    with site.ledger.database.read() as transaction:
        rows = [transaction.execute(table.select()).all() for table in metadata.sorted_tables]
    files = [path.read_bytes() for path in site.settings.home.rglob("*") if path.is_file()]
    return b"".join([*files, *(repr(tuple(row)).encode() for table in rows for row in table)])


@on_both_databases
def test_no_trace_is_left_and_no_copy_brings_it_back(site, ledger):
    site.decide(HERS, hold(text="Hi Wilhelmina"))
    ledger.queue.approve(HERS.key, "Dear Wilhelmina", actor="ada", wrong=True)
    site.decide(review("other", "Stays", author="Bo"), post("Hi Bo"))
    site.deliver()
    edited = HERS.model_copy(update={"text": "Zanzibar again"})
    site.decide(edited, hold(Reason.SENSITIVE, text="Sorry, Wilhelmina"))
    watch_sensitive_reviews(ledger)
    rows = [b"gp:hers-1,Wilhelmina,7 stars", b"gp:hers-12,Bo,7 stars"]
    ledger.rejects.keep([Reject("f.csv", "line 1", "rating", row) for row in rows])
    ledger.dead_letters.keep([DeadLetter("t", 0, 0, 0, None, b'{"gp:hers-1" Zanzibar', "not JSON")])
    size = site.settings.outbox_file.stat().st_size
    assert TRACES.search(everything(site))

    admin = site.program("root", "admin")
    erased = admin.delete("/api/reviews/app/gp:hers-1").json()
    assert erased == {"reviews": 1, "unreadable": 2, "still_public": 0}
    assert ledger.intake.receive([HERS, edited]) == [Arrival.DUPLICATE] * 2
    answered = HERS.model_copy(update={"reply": "Wilhelmina!"})
    assert ledger.intake.import_history([answered]) == [Arrival.DUPLICATE]

    assert not TRACES.search(everything(site))
    assert [line["reply"] for line in outbox_lines(site.settings)] == [None, "Hi Bo"]
    assert site.settings.outbox_file.stat().st_size == size
    assert admin.get("/api/reviews/app/gp:hers-1").status_code == 410
    assert [one["text"] for one in admin.get("/api/reviews").json()["reviews"]] == ["Stays"]
    assert (ledger.rejects.count(), ledger.browse.count(Filter())) == (1, 0)


@on_both_databases
def test_work_in_hand_cannot_write_it_back(site, ledger):
    site.decide(HERS, post("Hi Wilhelmina"))
    second = HERS.model_copy(update={"review_id": "second"})
    ledger.intake.receive([second])
    drafting, sending = ledger.drafting.lease(), ledger.deliveries.lease("outbox")
    erase(site.settings, ledger, [HERS.key, second.key], actor="ada")
    ledger.drafting.decide(drafting, [post("Hello Wilhelmina")])
    assert not ledger.deliveries.renew(sending)
    site.deliver()
    assert not TRACES.search(everything(site))


def test_a_model_from_before_the_erasure_drops_the_example(site, ledger):
    ledger.intake.import_history([HERS.model_copy(update={"reply": "Thanks"})])
    publish_model(site.settings, history_cursor=ledger.history.all()[1])
    erase(site.settings, ledger, [HERS.key], actor="ada")
    drafter = LiveDrafter(site.settings, ledger, ScriptedDrafter).refresh()
    assert drafter.changes == [([], [HERS.key])]
    assert ledger.history.all()[0] == []


def test_the_page_erases_only_what_is_ticked(site, ledger):
    ledger.intake.import_history([review(n, author="Sam Lee") for n in ('a"<b>', "namesake")])
    admin = site.person("ada", "admin")
    page = admin.post("/admin/erase/find", data={"wanted": "sam lee"}).text
    first, _ = map(html.unescape, re.findall(r'name="chosen" value="([^"]*)"', page))
    assert admin.post("/admin/erase").status_code == 303
    assert admin.post("/admin/erase", data={"chosen": first}).status_code == 303
    assert [found.review_id for found in ledger.erasure.find("Sam Lee")] == ["namesake"]


def test_the_command_lists_before_it_erases(site, ledger, rejoinder):
    ledger.intake.import_history([HERS, review("nameless")])
    asked = rejoinder("erase", "Wilhelmina Q")
    assert (asked.status, "gp:hers-1" in asked.out, "--yes" in asked.err) == (2, True, True)
    assert rejoinder("erase", " ", "--yes").status == 2
    assert "Erased 1 review." in rejoinder("erase", "Wilhelmina Q", "--yes").out
    assert "Erased 0 reviews." in rejoinder("erase", "gp:hers-1").out
    assert not TRACES.search(everything(site))
