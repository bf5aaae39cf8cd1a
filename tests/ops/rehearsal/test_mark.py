"""No copy, file or message parts a review from its `synthetic` mark."""

import gzip
import json
from datetime import timedelta

import pytest
import sqlalchemy as sa

from ingest.files import read_reviews
from ingest.kafka.dead_letters import replay
from ingest.kafka.messages import decode_review, encode_review
from rejoinder.ledger import Arrival, DeadLetter, Filter, State
from rejoinder.ledger.schema.reviews import metadata
from rejoinder.reasons import Reason
from rejoinder.settings.sections import KafkaSettings
from tests.ingest.test_file_formats import workbook
from tests.support.builders import hold, post, review
from workers.stages.sweep import sweep

HEADER = ["app_id", "review_id", "text", "Synthetic"]
ROWS = [["a", "r1", "Hi", True], ["a", "synthetic:x:1", "Hi", False], ["a", "r2", "Hi", False]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CSV = "\n".join(",".join(map(str, row)) for row in [HEADER, *ROWS])
FILES = {
    "csv": CSV.encode(),
    "tsv": CSV.replace(",", "\t").replace("True", "TRUE").encode("utf-16"),
    "csv.gz": gzip.compress(CSV.replace("True", "1").replace("False", "").encode()),
    "json": json.dumps({"reviews": RECORDS}).encode(),
    "jsonl": "\n".join(map(json.dumps, RECORDS)).encode(),
    "xlsx": workbook([HEADER, *ROWS]),
}

on_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)


def everything_stored(ledger):
    with ledger.database.read() as transaction:
        return str([transaction.execute(sa.select(t)).all() for t in metadata.sorted_tables])


@pytest.mark.parametrize("kind", FILES)
def test_every_format_keeps_it_all_the_way_to_a_message(kind, tmp_path):
    (file := tmp_path / f"reviews.{kind}").write_bytes(FILES[kind])
    messages = [encode_review(one, "topic").value for one in read_reviews(file).reviews]
    assert [decode_review(body, 1_000).synthetic for body in messages] == [True, True, False]


@on_sqlite
def test_a_generated_review_stays_synthetic_without_its_field(ledger, decide, deliver):
    key = decide(review("synthetic:x:1", synthetic=True), post())
    assert ledger.intake.receive([review(key.review_id)]) == [Arrival.DUPLICATE]
    decide(review(key.review_id, "Edited", synthetic=False), post())
    ledger.intake.receive([review(key.review_id, "Edited", reply="Thanks")])
    assert ledger.reviews.get(key).review.synthetic
    assert (deliver(), ledger.browse.page(Filter()), ledger.history.all()) == ([], [], ([], 0))


@pytest.mark.parametrize("together", [False, True])
def test_an_unmarked_copy_inherits_nothing_and_goes_to_a_person(ledger, decide, deliver, together):
    marked, unmarked = review(text="canary", author="canary", synthetic=True), review()
    if together:
        ledger.intake.receive([marked, unmarked, marked])
    else:
        decide(marked, post("canary"))
    entry = ledger.reviews.get(decide(unmarked, post()))
    assert (entry.review, entry.revision, entry.reasons) == (unmarked, 1, (Reason.WAS_SYNTHETIC,))
    assert ledger.intake.receive([marked]) == [Arrival.DUPLICATE]
    assert deliver() == []
    assert "canary" not in everything_stored(ledger)


@on_sqlite
def test_import_keeps_nothing_marked_and_queues_nothing_in_its_place(ledger, decide):
    decide(review(synthetic=True), hold())
    ledger.intake.import_history([review("b", "canary", reply="Hi", synthetic=True), review()])
    assert ledger.reviews.get(review().key).state is State.IMPORTED
    assert "canary" not in everything_stored(ledger)


def test_real_reviews_are_drafted_first_and_by_themselves(ledger):
    ledger.intake.receive([review(f"synthetic:x:{number}") for number in range(3)])
    ledger.intake.receive([review()])
    assert (ledger.drafting.backlog(), ledger.drafting.backlog(real_only=True)) == (4, 1)
    assert [len(ledger.drafting.lease().reviews) for _ in range(2)] == [1, 3]


@on_sqlite
def test_one_whose_leases_run_out_is_not_escalated(open_ledger):
    ledger = open_ledger(lambda _kind, _app: ["webhook"], draft_attempts=1)
    ledger.intake.receive([review("synthetic:x:1"), review()])
    assert [ledger.drafting.lease().reviews[0].synthetic for _ in range(2)] == [False, True]
    ledger.drafting.expire_leases(ledger.holder)
    assert sweep(ledger) == 2
    assert (ledger.deliveries.backlog(), ledger.browse.count(Filter())) == ({"webhook": 1}, 1)


def test_they_are_swept_away_after_a_day_and_nothing_else_is(ledger, decide):
    real, erased = decide(review("real"), hold()), decide(review("erased"), hold())
    ledger.erasure.erase([erased], actor="ada")
    decide(review("synthetic:old:1", "canary"), post("canary"))
    with ledger.database.write() as transaction:
        earlier = transaction.now - timedelta(hours=25)
        transaction.execute(metadata.tables["review"].update().values(queued_at=earlier))
    decide(review("synthetic:new:1"), hold())
    sweep(ledger)
    assert "canary" not in everything_stored(ledger)
    assert [test.run for test in ledger.load_tests.load_tests()] == ["new"]
    assert ledger.reviews.get(real)
    assert ledger.erasure.is_erased(erased)


@pytest.mark.parametrize("mark", ['"synthetic": true', '"review_id":"synthetic:x:1"'])
@on_sqlite
def test_correcting_a_dead_letter_keeps_it(ledger, mark):
    ledger.dead_letters.keep([DeadLetter("t", 0, 0, 0, None, f"{{{mark},".encode(), "not JSON")])
    [letter] = ledger.dead_letters.all()
    replay(ledger, letter, encode_review(review(), "t").value, KafkaSettings())
    assert ledger.reviews.get(review().key).review.synthetic
