import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops.desk.overview.panels import Chart, Series, panels
from rejoinder.ledger.desk.figures import read_figures
from rejoinder.ledger.schema.reviews import events, reviews
from rejoinder.text.spreadsheet import as_text
from tests.ops.admin import on_both_databases
from tests.support.builders import hold, post, review


def shown(ledger, days=7, app_id=None):
    return [panel.figure for panel in panels(read_figures(ledger.database, days, app_id))]


@on_both_databases
def test_the_figures_count_only_real_work(site, ledger):
    assert shown(ledger) == ["0", "–", "–", "–", "–", "–"]
    site.decide(review("auto", rating=5), post())
    ledger.queue.approve(site.decide(review("same", rating=2), hold()), actor="ada")
    for name in ("edit1", "edit2", "edit3"):
        ledger.queue.approve(site.decide(review(name, rating=1), hold()), "Mine.", actor="ada")
    for name in ("held1", "held2", "held3"):
        site.decide(review(name), hold())
    with ledger.database.write() as transaction:
        arrived = datetime.now(UTC) - timedelta(days=3)
        transaction.execute(events.update().values(at=arrived))
        transaction.execute(reviews.update().values(queued_at=arrived))
    site.deliver()
    ledger.intake.import_history([review("same", rating=5), review("edit1", rating=2)])
    expected = ["8", "12%", "3 days", "3 days", "25%", "+2.0"]
    assert shown(ledger) == expected

    site.decide(review("probe1", synthetic=True), post())
    site.decide(review("probe2", synthetic=True), hold())
    ledger.intake.import_history([review("old1", reply="Thanks"), review("old2")])
    ledger.intake.receive([review("old3", reply="Thanks")])
    ledger.posted.correct(review("auto").key, "Better.", actor="ada")
    site.deliver()
    assert shown(ledger) == expected
    assert shown(ledger, days=2) == ["0", "–", "–", "3 days", "–", "–"]
    assert shown(ledger, app_id="other")[0] == "0"
    assert site.person().get("/overview?days=7").text.count("<svg") >= 6


@given(st.lists(st.integers(0, 10**7), min_size=1, max_size=5))
def test_bars_stay_inside_a_chart_with_whole_ticks(counts):
    chart = Chart([Series("A", "main")], {str(at): [count] for at, count in enumerate(counts)})
    assert chart.top % 2 == 0
    assert all(high <= 1 for bar in chart.bars() for _, _, high in bar.pieces)


@pytest.mark.parametrize(
    "text", ["=1+1", " +A1", "-A1", "@SUM(A1)", "\tx", "＝1", "10/10", "007", "123456789012345678"]
)
def test_what_a_spreadsheet_would_change_is_marked_as_text(text):
    assert as_text(text) == f"'{text}"


@on_both_databases
def test_the_export_has_every_real_review(site, ledger, monkeypatch):
    monkeypatch.setattr("rejoinder.ledger.desk.export._AT_ONCE", 2)
    texts = ['Say "hi",\nمرحبا 😀', "5 stars", "10"]
    ledger.intake.import_history([review(f"r{n}", text) for n, text in enumerate(texts)])
    site.decide(review("bad", "=1+1", author="@me", rating=2), post("-ish"))
    site.decide(review("probe", synthetic=True), post())
    content = site.person(role="viewer").get("/export.csv?app_id=&days=7").content
    assert content.startswith(b"\xef\xbb\xbf")
    *plain, bad = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert [row["text"] for row in plain] == texts
    assert [bad[n] for n in ("text", "author", "reply", "rating")] == [
        "'=1+1",
        "'@me",
        "'-ish",
        "2",
    ]


def test_the_export_command(site, rejoinder):
    site.decide(review(), post())
    assert '"Lovely app"' in rejoinder("export").out
    assert '"Lovely app"' not in rejoinder("export", "--app", "other").out
