import csv
import html
import io
import json
import random
import re
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from statistics import fmean, median
from urllib.parse import parse_qsl, urlsplit

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from ops.actions.filters import Chosen
from ops.desk.insights.charts import Chart, Series, Stack
from rejoinder.ledger.schema.reports import fact_blocks
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.schema.topics import subjects
from rejoinder.reading import Act, Finding, Reading
from rejoinder.records import Candidate, Source
from rejoinder.reports.facts import Facts
from rejoinder.reports.period import Period, Scope
from tests.ops.admin import on_both_databases
from tests.support.builders import day, hold, post, read_as, review
from workers.stages.read import HistoryReader

JANUARY = Scope(period=Period(date(2025, 1, 11), date(2025, 1, 20)))


def figures(ledger, scope=JANUARY):
    return ledger.reports.report(scope).model_dump(exclude={"longest_wait_seconds"})


def count_all(ledger):
    while ledger.facts.count_next():
        pass


@on_both_databases
def test_reviews_count_by_their_own_dates_and_no_edit_or_correction_moves_them(site, ledger):
    now = datetime.now(UTC)
    week, ago = Scope(period=Period.of(None, None, 30)), lambda days: now - timedelta(days)
    automatic = site.decide(review("auto", rating=5, created_at=ago(3)), post())
    ledger.queue.approve(site.decide(review("same", created_at=ago(5)), hold()), actor="ada")
    site.decide(review("held", rating=1, updated_at=ago(19)), hold())  # As Google Play dates it.
    site.decide(review("probe", synthetic=True), post())
    past = review("past", rating=3, created_at=ago(9), reply="Thanks", replied_at=ago(8))
    ledger.intake.import_history([past, review("undated"), review("old", created_at=ago(45))])
    site.deliver()

    found = ledger.reports.report(week)
    assert [one.first for one in found.timeline if one.reviews] == [
        ago(days).date() for days in (19, 9, 5, 3)
    ]
    assert (found.reviews, found.before.reviews, found.undated) == (4, 1, 1)
    assert (found.mean_stars, found.reply_rate, found.posted_unread) == (3, 0.75, 1)
    assert found.median_reply_seconds == pytest.approx(3 * 86_400, rel=0.01)
    assert found.by_agent["ada"].median_reply_seconds == pytest.approx(5 * 86_400, rel=0.01)
    assert ledger.reports.report(Scope()).reviews == 6
    before = figures(ledger, week)

    site.decide(review("held", "Still broken", rating=1, updated_at=now), hold())
    ledger.posted.correct(automatic, "Better.", actor="ada")
    assert figures(ledger, week) == before
    site.deliver()
    assert figures(ledger, week) == before
    waited = ledger.reports.report(week).longest_wait_seconds
    assert waited == pytest.approx(19 * 86_400, rel=0.01)


@on_both_databases
def test_stars_after_a_reply_by_answer_source_and_agent(site, ledger):
    answer = Candidate("Please update.", Source.SAVED, answer="Update")
    offered = replace(hold(), candidates=(*hold().candidates, answer))
    for name, text in ("a", answer.text), ("b", answer.text), ("c", None), ("d", "Mine."):
        key = site.decide(review(name, rating=2, created_at=day(12)), offered)
        ledger.queue.approve(key, text, actor="ada" if text == answer.text else "bo")
    site.decide(review("e", rating=5, created_at=day(12)), post())
    site.decide(review("f", rating=1, created_at=day(12)), hold())
    site.deliver()
    edits = {"a": 5, "d": 1, "f": 2}
    ledger.intake.import_history(
        [review(n, rating=s, updated_at=day(25)) for n, s in edits.items()]
    )

    found = ledger.reports.report(JANUARY)

    def told(effects):
        return {name: (one.reviews, one.raised, one.lowered) for name, one in effects.items()}

    assert told(found.effect_by_answer) == {"Update": (2, 1, 0)}
    assert told(found.effect_by_source) == {
        "saved": (2, 1, 0),
        "retrieved": (1, 0, 0),
        "person": (1, 0, 1),
        "core": (1, 0, 0),
    }
    by_agent = {name: one.effect for name, one in found.by_agent.items()}
    assert told(by_agent) == {"ada": (2, 1, 0), "bo": (2, 0, 1)}
    assert (found.effect.could_rise, found.effect.mean_change) == (4, 0.4)
    assert found.effect.raised_interval == pytest.approx((0.0456, 0.6994), abs=1e-4)
    assert found.effect_of_no_reply.raised == 1


def _work_at_random(site, chance, steps):
    ledger = site.ledger
    for step in range(steps):
        one = review(
            f"r{chance.randrange(steps // 2)}",
            chance.choice(["", f"It fails, time {step}", f"Nothing works on try number {step}"]),
            app_id=chance.choice("aab"),
            rating=chance.choice([None, 1, 2, 3, 4, 5]),
            created_at=day(chance.randint(1, 22)),
            updated_at=day(25) + timedelta(minutes=step),
            app_version=chance.choice(["", "2.1", "2.1.3", "2.10"]),
            country=chance.choice(["", "DE", "IN"]),
            language=chance.choice(["", "de"]),
        )
        about = chance.sample(["crash", "freeze", "easy", "ads", "wish"], 2)
        acts = frozenset(chance.sample([Act.COMPLAINS, Act.WISHES, Act.PRAISES], 2))
        reading = Reading("en", tuple(map(Finding, about)), (), acts)
        match chance.randrange(6):
            case 0:
                ledger.intake.import_history([one.model_copy(update={"reply": f"Thanks {step}"})])
            case 1:
                ledger.facts.count_next()
            case 2:
                site.deliver()
            case _:
                ledger.intake.receive([one])
                if lease := ledger.drafting.lease():
                    ledger.drafting.decide(lease, [chance.choice([post(), hold()]).of(reading)])
                if ledger.reviews.get(one.key).state != "held":
                    continue
                if (luck := chance.random()) < 0.5:
                    text = chance.choice([None, "My own words."])
                    ledger.queue.approve(one.key, text, actor=chance.choice(["ada", "bo"]))
                elif luck < 0.7:
                    count_all(ledger)
                    ledger.corrections.correct(one.key, actor="ada", subjects=["slow"], risks=None)


@on_both_databases
def test_every_figure_is_the_length_of_its_list_however_far_behind_the_blocks_are(
    site, ledger, monkeypatch
):
    monkeypatch.setattr("rejoinder.ledger.reports.facts._BLOCK", 8)
    _work_at_random(site, random.Random(1), 120)
    ledger.database.change(subjects.insert().values(app_id="a", id="freeze", merged_into="crash"))
    behind = figures(ledger)
    count_all(ledger)
    assert figures(ledger) == behind
    ledger.database.change(fact_blocks.delete())
    ledger.database.change(reviews.update().values(is_counted=False))
    assert figures(ledger) == behind

    viewer, checked = site.person(role="viewer"), set()
    account = ledger.accounts.all()[0]
    for query in ("from=2025-01-11&to=2025-01-20", "app=a&from="):
        page = viewer.get(f"/report?{query}").text
        for address, count in re.findall(r'href="(/reviews[^"]*)">(?:[\w ]+ \()?(\d+)\)?<', page):
            filters = dict(parse_qsl(urlsplit(html.unescape(address)).query))
            chosen = Chosen.model_validate({"state": "any", **filters})
            assert ledger.browse.count(chosen.filter_for(ledger, account)) == int(count), address
            if not checked.issuperset(filters):
                assert f">{count} review" in viewer.get(html.unescape(address)).text
            checked.update(filters)
    assert checked >= {"subject", "exact_version", "country", "replied_by", "source", "stars_went"}


def test_counting_rests_although_reviews_keep_coming(site, ledger):
    site.decide(review("first"), hold())
    assert ledger.facts.count_next()
    site.decide(review("second"), hold())
    assert not ledger.facts.count_next()
    assert ledger.facts.count_next()
    [content] = ledger.database.fetch(sa.select(fact_blocks.c.content)).scalars()
    assert len(Facts.load(content)) == 2


def test_counting_leaves_a_new_review_to_its_drafter(ledger):
    ledger.intake.receive([review()])
    assert not ledger.facts.count_next()
    assert ledger.reports.report(Scope()).reviews == 1
    ledger.database.change(reviews.update().values(queued_at=day(1)))
    assert ledger.facts.count_next()


@on_both_databases
def test_erasing_a_review_takes_it_out_of_the_stored_facts(site, ledger):
    key = site.decide(review(app_version="7.7", created_at=day(12)), hold())
    count_all(ledger)
    ledger.erasure.erase([key], actor="ada")
    [block] = ledger.database.fetch(fact_blocks.select()).all()
    assert Facts.load(block.content).version.names == []


@on_both_databases
def test_the_queue_and_the_search_filter_by_a_reviews_details(site, ledger):
    details = {"device": "Pixel 8", "os_version": "14", "country": "DE", "language": "de"}
    site.decide(review("one", "First", app_version="2.1.3", **details), read_as(hold()))
    site.decide(review("other", "Second"), read_as(hold()))
    viewer, program = site.person(role="viewer"), site.program()
    typed = details | {"version": "2.1"}
    for name, value in [*typed.items(), ("device", "pixel 8"), ("country", "Germany")]:
        for path in ("/", "/reviews"):
            page = viewer.get(path, params={name: value}).text
            assert ("First" in page, "Second" in page) == (True, False)
        assert program.get("/api/queue", params={name: value}).json()["total"] == 1
    assert "Second" in viewer.get("/?language=en").text


def test_the_report_equals_a_count_of_the_play_console_files(rejoinder, real_data):
    files = sorted((real_data / "formats").glob("reviews_*.csv"))
    rows = [row for f in files for row in csv.DictReader(io.StringIO(f.read_text("utf-16")))]
    rows.sort(key=lambda row: int(row["Review Last Update Millis Since Epoch"]))
    worded = [row for row in rows if (row["Review Title"] + row["Review Text"]).strip()]
    latest = {row["Review Submit Millis Since Epoch"]: row for row in worded}.values()
    rejoinder("import", *files)

    for first, last in ("2000-01-01", "2020-01-01"), ("2016-07-01", "2016-07-31"):
        ours = [row for row in latest if first <= row["Review Submit Date and Time"][:10] <= last]
        replied = [row for row in ours if row["Developer Reply Text"]]
        waits = [
            int(row["Developer Reply Millis Since Epoch"])
            - int(row["Review Submit Millis Since Epoch"])
            for row in replied
        ]
        asked = "report", "--from", first, "--to", last, "--json", "--read", "0"
        found = json.loads(rejoinder(*asked).out)
        assert found["reviews"] == len(ours) > 100
        assert found["mean_stars"] == pytest.approx(fmean(int(r["Star Rating"]) for r in ours))
        assert found["reply_rate"] == pytest.approx(len(replied) / len(ours))
        assert found["median_reply_seconds"] == pytest.approx(median(waits) / 1000, abs=1)
        for by, header in ("version", "App Version Name"), ("language", "Reviewer Language"):
            counted = Counter(row[header].split("-")[0] for row in ours if row[header])
            counted += Counter(he=counted.pop("iw", 0))  # Android's old code for Hebrew.
            assert {name: one["reviews"] for name, one in found[f"by_{by}"].items()} == counted


@pytest.mark.slow
def test_history_is_read_for_its_subjects_and_quoted(site, ledger, rejoinder, encoder):
    said = ["The app crashes every time that I open my shopping list.", "Please add a dark mode."]
    past = [review(f"r{n}", text, rating=2, created_at=day(12)) for n, text in enumerate(said)]
    ledger.intake.import_history(past[:1])
    count_all(ledger)
    assert "1 review is still to be read" in site.person().get("/report?from=").text
    reader = HistoryReader(site.settings, ledger)
    assert reader.read_when_idle()
    assert not reader.read_when_idle()

    ledger.intake.import_history(past[1:])
    told = rejoinder("report").out
    assert f"Crashes: 1 (50%)\n    “{said[0]}”" in told
    assert "Wishes\n  Dark mode or themes: 1" in told


def test_reviewers_text_stays_text_on_the_page_and_in_the_figures(site, ledger):
    one = review(text="<b>Broken</b> again", created_at=day(12), app_version="=1+1")
    site.decide(one, read_as(hold(), "crash"))
    viewer = site.person(role="viewer")
    assert "&lt;b&gt;Broken" in viewer.get("/overview?from=").text
    rows = list(csv.DictReader(io.StringIO(viewer.get("/report.csv").content.decode("utf-8-sig"))))
    told = {(row["by"], row["name"]): row["reviews"] for row in rows}
    assert told["version", "'=1+1"] == told["complaint", "Crashes"] == "1"


@pytest.mark.parametrize(
    ("query", "status", "said"),
    [
        ("from=2025-02-01&to=2025-01-01", 400, "before it starts"),
        ("from=0001-01-01", 400, "between 1970"),
        ("to=0001-01-01&days=9", 400, "between 1970"),
        ("from=soon", 422, "valid date"),
        ("from=1970-01-01&to=9998-12-31", 200, "Reviews"),
        ("from=9998-12-31", 200, "No review was written"),
    ],
)
def test_any_period_gives_a_report_or_the_cause(site, query, status, said):
    site.decide(review(created_at=day(12)), hold())
    response = site.person().get(f"/report?{query}")
    assert (response.status_code, said in response.text) == (status, True)


@given(st.dates(date(1970, 1, 2), date(2100, 1, 1)), st.integers(0, 5_000))
def test_the_period_before_ends_the_day_before(first, length):
    before = Period(first, first + timedelta(length)).before
    assert before.last == first - timedelta(1)
    assert before.first == date(1970, 1, 1) or abs((before.last - before.first).days - length) <= 4


def test_a_month_is_compared_with_the_month_before():
    march = Period(date(2025, 3, 1), date(2025, 3, 31))
    assert march.before == Period(date(2025, 2, 1), date(2025, 2, 28))


@given(st.lists(st.integers(0, 10**7), min_size=1, max_size=5))
def test_bars_stay_inside_a_chart_with_whole_ticks(counts):
    chart = Chart([Series("A", "main")], [Stack("", [count]) for count in counts])
    assert chart.top % 2 == 0
    assert all(high <= 1 for bar in chart.bars() for _, _, high in bar.pieces)
