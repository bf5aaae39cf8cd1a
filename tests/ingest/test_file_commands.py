"""What the commands that read files say about them, and when they stop."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.files import read_reviews
from rejoinder.ledger import Ledger
from rejoinder.records import Origin
from rejoinder.text.spreadsheet import as_text, as_written
from tests.support.builders import outbox_lines, publish_model, review

COMMANDS = ["import", "draft", "answer", "publish", "evaluate"]


@pytest.fixture
def run(rejoinder):
    def run(command, content, *options, encoding="utf-8"):
        Path("r.csv").write_text(content, encoding)
        return rejoinder(command, "r.csv", "--app", "app", *options)

    return run


def test_import_says_what_became_of_each_column(run):
    ran = run("import", "Comment,likes,Star\nLovely,3,5\n", "--json")
    assert ran.err == "Columns of r.csv: text=Comment, rating=Star. Ignored: likes.\n"
    columns = {"Comment": "text", "Star": "rating"}
    assert ran.lines[0]["files"] == [{"file": "r.csv", "columns": columns, "ignored": ["likes"]}]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_file_with_every_row_rejected_exits_with_2(run, command):
    ran = run(command, "text,score\nTrès bien,9\n", "--encoding", "cp1252", encoding="cp1252")
    columns, row, error = ran.err.splitlines()
    assert (ran.status, ran.out) == (2, "")
    assert "text=text, rating=score" in columns
    assert "line 2: rating" in row
    assert error.startswith("Error: Every row of r.csv was rejected.")


@pytest.mark.parametrize("command", ["answer", "publish"])
def test_a_doubt_stops_whatever_would_answer(run, rejoinder, command):
    ran = run(command, "text,Unsere Antwort\nLovely,Danke\n")
    assert ran.status == 2
    assert "--column 'reply=Unsere Antwort'" in ran.err
    assert "--column reply=none" in ran.err
    assert not any(rejoinder("status", "--json").lines[0]["states"].values())


@pytest.mark.parametrize(("column", "posted"), [("reply=Antwort", 0), ("reply=none", 1)])
def test_either_option_settles_a_doubt(run, settings, column, posted):
    publish_model(settings)
    ran = run("answer", "text,rating,Antwort\nLovely,5,Danke\n", "--column", column)
    assert (ran.status, len(outbox_lines(settings))) == (0, posted)


def test_import_only_warns_of_a_doubt(run):
    ran = run("import", "text,Sterne\nLovely,5\n")
    assert (ran.status, "--column rating=Sterne" in ran.err) == (0, True)


def test_encoding(run, rejoinder):
    content = "text\nTrès “bien”\n"
    assert "--encoding windows-1252" in run("import", content, encoding="cp1252").err
    assert "not a known encoding" in run("import", content, "--encoding", "base64").err
    assert run("import", content, "--encoding", "windows-1252", encoding="cp1252").status == 0
    assert "Très “bien”" in rejoinder("export").out


def test_an_export_reads_back_as_it_was(rejoinder, settings):
    texts = ["=1+1", "'=1+1", "'tis", "10/10", "nan", "-", "#NAME?", "a\r\nb", "e\u0301", "None"]
    reviews = [
        review(review_id, text, title=text, author=text, reply=text)
        for review_id, text in zip(["007", "1.0", "na", "1e+5", *"abcdef"], texts, strict=True)
    ]
    with Ledger(settings) as ledger:
        ledger.intake.import_history(reviews)
    Path("export.csv").write_bytes(rejoinder("export").out.encode())
    fields = {"app_id", "review_id", "text", "title", "author", "reply", "rating"}
    read = read_reviews(Path("export.csv")).reviews
    assert {r.key: r.model_dump(include=fields) for r in read} == {
        r.key: r.model_dump(include=fields) for r in reviews
    }


def test_an_export_keeps_each_replys_origin(run, rejoinder, settings):
    publish_model(settings)
    run("answer", "text,rating,reply\nLovely,5,\nNice,5,Thanks\nbroken,1,\n")
    Path("export.csv").write_bytes(rejoinder("export").out.encode())
    file = read_reviews(Path("export.csv"))
    origins = {r.text: r.reply_origin for r in file.reviews}
    assert origins == {"Lovely": Origin.AUTOMATIC, "Nice": Origin.IMPORTED, "broken": None}
    assert file.columns["export.csv"].doubts == []


@given(st.text("'=-1/0 a\t", max_size=6))
def test_the_exports_apostrophes_can_be_taken_off_again(text):
    assert as_written(as_text(text)) == text
