import re
import tomllib
from unittest.mock import ANY

import pytest

from rejoinder.settings import Settings
from tests.support.builders import outbox_lines, publish_model

GOOD = {"review_id": "good", "text": "Lovely", "rating": 5}
BAD = {"review_id": "bad", "text": "It is broken [bold]\x1b[2J", "rating": 1}
OLD = {"review_id": "old", "text": "Nice", "reply": "Thanks"}


@pytest.fixture
def answered(rejoinder, settings, reviews_file):
    publish_model(settings)
    return rejoinder("answer", reviews_file(GOOD, BAD, OLD, GOOD), "--json")


def test_import_counts_what_this_run_did(rejoinder, reviews_file):
    bare, invalid = {"review_id": "bare", "text": "", "rating": 4}, {**GOOD, "rating": 9}
    path = reviews_file(OLD, GOOD, GOOD, bare, invalid)
    first = rejoinder("import", path, "--json")
    skipped = {"rejected": 1, "without_text": 1, "filled_in": 0, "files": ANY}
    assert first.lines == [{"pairs": 1, "unanswered": 1, "duplicates": 1, **skipped}]
    assert "line 5" in first.err
    second = rejoinder("import", path, "--json")
    assert second.lines == [{"pairs": 0, "unanswered": 0, "duplicates": 3, **skipped}]
    assert [row["position"] for row in rejoinder("rejected", "--json").lines] == ["line 5"]
    assert rejoinder("queue").out == "The queue is empty.\n"


def test_import_of_real_console_exports(rejoinder, real_data):
    (counts,) = rejoinder(
        "import", *sorted(real_data.glob("formats/reviews_*.csv")), "--json"
    ).lines
    assert counts["pairs"] + counts["unanswered"] + counts["duplicates"] == 425
    (status,) = rejoinder("status", "--json").lines
    assert (sum(status["states"].values()), status["states"]["answered"]) == (423, 406)


def test_apps(rejoinder, reviews_file):
    rejoinder("import", reviews_file(OLD))
    rejoinder("apps", "import", reviews_file({"app_id": "other", "name": "[red]Other"}))
    listed = rejoinder("apps", "--json").lines
    assert [(app["app_id"], app["pairs"]) for app in listed] == [("app", 1), ("other", 0)]
    assert "[red]Other" in rejoinder("apps").out


def test_answer_prints_each_review_and_is_safe_to_run_twice(rejoinder, settings, answered):
    assert [line["route"] for line in answered.lines] == ["post", "hold", "answered", "post"]
    assert answered.lines[1] == {
        "app_id": "app",
        "review_id": "bad",
        "draft": "Sorry about that.",
        "route": "hold",
        "reasons": ["low_confidence"],
        "confidence": 0.2,
        "source": "retrieved",
        "answer": None,
        "subjects": [],
        "risks": [],
        "language": None,
    }
    assert rejoinder("answer", "reviews.jsonl", "--json").out == answered.out
    assert "1 posted, 1 held, 1 already answered" in rejoinder("answer", "reviews.jsonl").out
    assert [line["reply"] for line in outbox_lines(settings)] == ["Thanks, good!"]


def test_draft_stores_nothing_and_keeps_the_order(rejoinder, settings, reviews_file):
    publish_model(settings)
    path = reviews_file({**GOOD, "app_id": "z"}, BAD, OLD, {"review_id": "p", "text": "poison"})
    lines = rejoinder("draft", path, "--json").lines
    assert [line["route"] for line in lines] == ["post", "hold", "post", "hold"]
    assert (lines[3]["draft"], lines[3]["reasons"]) == (None, ["draft_failed"])
    assert not any(rejoinder("status", "--json").lines[0]["states"].values())
    assert outbox_lines(settings) == []


@pytest.mark.parametrize(
    ("action", "state", "reply"),
    [
        (["approve", "bad"], "posted", "Sorry about that."),
        (["edit", "bad", "My own words"], "posted", "My own words"),
        (["dismiss", "bad"], "dismissed", None),
    ],
)
def test_working_the_queue(rejoinder, settings, answered, action, state, reply):
    assert [line["review_id"] for line in rejoinder("queue", "--json").lines] == ["bad"]
    assert rejoinder("queue", *action).status == 0
    assert rejoinder("queue", *action).status == 2
    assert rejoinder("queue", "list", "--json").lines == []
    assert rejoinder("queue", "show", "bad", "--json").lines[0]["state"] == state
    assert [line["reply"] for line in outbox_lines(settings)[1:]] == ([reply] if reply else [])


def test_a_review_is_text_on_the_terminal(rejoinder, answered):
    for command in (["queue"], ["queue", "show", "bad"], ["draft", "reviews.jsonl"]):
        printed = rejoinder(*command).out
        assert "[bold]" in printed
        assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nonsense"], "nonsense"),
        (["import"], "Missing argument"),
        (["status", "--nope"], "--nope"),
        (["import", "absent.csv"], "absent.csv"),
        (["import", "reviews.jsonl", "--column", "text"], "FIELD=HEADER"),
        (["import", "reviews.jsonl", "--date-order", "ymd"], "dmy"),
        (["queue", "approve", "absent"], "no review absent"),
        (["queue", "edit", "good"], "Give the reply"),
        (["status", "--home", "reviews.jsonl"], "is a file"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(rejoinder, reviews_file, arguments, cause):
    reviews_file(GOOD)
    status, out, err = rejoinder(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_home_may_stand_anywhere(rejoinder, tmp_path, monkeypatch):
    monkeypatch.setenv("REJOINDER_HOME", "variable")
    rejoinder("status")
    rejoinder("--home", "before", "queue", "list")
    rejoinder("queue", "--home", "between", "list")
    rejoinder("--home", "overridden", "queue", "list", "--home", "after")
    homes = {path.parent.name for path in tmp_path.glob("*/ledger.db")}
    assert homes == {"variable", "before", "between", "after"}


def test_the_first_settings_are_valid_when_uncommented(rejoinder, settings):
    rejoinder("status")
    examples = (settings.home / "rejoinder.toml").read_text().partition("\n")[2]
    written = Settings(home=settings.home, **tomllib.loads(re.sub(r"(?m)^# ", "", examples)))
    assert written.fixed_policy("com.example.app").signature == "The Example team"


def test_doctor_names_each_fix(rejoinder, settings):
    fresh = rejoinder("doctor")
    assert fresh.status == 0
    assert "rejoinder train" in fresh.out
    assert all(f"{part} on the " in fresh.out for part in ("CoRe, runs", "It runs", "is searched"))
    (settings.models_folder / publish_model(settings) / "weights").unlink()
    (settings.home / "ledger.db").write_text("This is not a database, though it is long enough.")
    broken = rejoinder("doctor")
    assert (broken.status, broken.err) == (2, "Error: Broken: ledger, model.\n")
