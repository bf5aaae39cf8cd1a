"""Readings and alert terms through the API, the pages and the commands."""

import csv
from pathlib import Path

from ingest.files import read_reviews
from rejoinder.ledger import Ledger, State
from rejoinder.reasons import Reason
from rejoinder.settings import Settings
from tests.ops.admin import on_both_databases
from tests.support.builders import ScriptedDrafter, hold, outbox_lines, post, read_as, review

KEY = review().key
PAGE = "/review?app_id=app&review_id=r1"
FORM = "/review/reading?app_id=app&review_id=r1"


def reading_in(fields):
    return fields["subjects"], fields["risks"], fields["language"]


@on_both_databases
def test_a_program_corrects_a_reading(site):
    site.decide(review("a/b"), read_as(post(), "crash slow", language="de"))
    program, address = site.program(), "/api/reviews/app/a%2Fb"
    assert reading_in(program.get(address).json()) == (["crash", "slow"], [], "de")
    for body, status in [
        ({"subjects": ["crash\0"]}, 400),
        ({"risks": ["audit"]}, 400),
        ({"risk": ["money"]}, 422),
        ({"risks": "money"}, 422),
        ({"risks": ["money"], "revision": 2}, 409),
    ]:
        assert program.patch(address, json=body).status_code == status
    assert site.program("eye", "viewer").patch(address, json={"risks": []}).status_code == 403

    corrected = program.patch(address, json={"risks": ["money", "safety"]}).json()
    assert reading_in(corrected) == (["crash", "slow"], ["safety", "money"], "de")
    assert corrected["reasons"] == ["sensitive", "safety", "money"]
    assert program.patch(address, json={"risks": []}).json()["reasons"] == ["risk_removed"]
    site.deliver()
    assert outbox_lines(site.settings) == []


def test_the_page_escapes_sentences_and_only_an_agent_corrects(site, ledger):
    site.decide(review(text="<b>Hi</b>"), read_as(hold(), "crash"))
    viewer, agent = site.person("eye", "viewer"), site.person()
    page = viewer.get(PAGE).text
    assert ("Crashes" in page, "&lt;b&gt;Hi&lt;</blockquote>" in page) == (True, True)
    assert "/review/reading" not in page
    assert viewer.post(FORM, data={"revision": 1}).status_code == 403
    assert agent.post(FORM, data={"revision": 2}).status_code == 409
    assert agent.post(FORM, data={"revision": 1, "subject": ["", "ads", "ads"]}).status_code == 303
    assert [subject.id for subject in ledger.reviews.get(KEY).reading.subjects] == ["ads"]


def test_a_review_with_no_reading_shows_the_risk_that_held_it(site, ledger):
    site.decide(review(), hold(Reason.SENSITIVE, Reason.MONEY))
    agent = site.person()
    assert 'value="money" checked' in agent.get(PAGE).text
    assert reading_in(agent.get("/api/reviews/app/r1").json()) == ([], ["money"], None)
    ledger.intake.receive([review(text="Edited")])
    assert "What it is about" not in agent.get(PAGE).text


def test_the_commands_name_the_subjects(site, rejoinder, reviews_file, monkeypatch):
    choice = read_as(post(), "charged cancel", "money")
    monkeypatch.setattr(ScriptedDrafter, "draft", lambda _, reviews, __: [choice] * len(reviews))
    path = reviews_file({"review_id": "r1", "text": "Billed again"})
    assert "About   Unwanted charge; Can't cancel" in rejoinder("draft", path).out
    for command in (("draft", path), ("answer", path), ("queue",)):
        [line] = rejoinder(*command, "--json").lines
        assert reading_in(line) == (["charged", "cancel"], ["money"], "en")
        assert line["reasons"] == ["sensitive", "money"]
    assert "Money taken or lost" in rejoinder("queue", "show", "r1").out


def test_an_export_and_a_backup_have_the_reading(site, ledger, rejoinder, tmp_path):
    site.decide(review(), read_as(hold(), "charged cancel"))
    ledger.corrections.correct(KEY, actor="ada", risks=["money"])
    exported = rejoinder("export").out
    [row] = csv.DictReader(exported.splitlines())
    assert (row["subject_ids"], row["risks"], row["language"]) == ("charged cancel", "money", "en")
    Path("export.csv").write_bytes(exported.encode())
    assert [one.full_text for one in read_reviews(Path("export.csv")).reviews] == ["Lovely app"]

    rejoinder("backup", "saved.zip")
    rejoinder("restore", "saved.zip", "--home", "new")
    with Ledger(Settings(home=tmp_path / "new")) as restored:
        assert restored.reviews.get(KEY) == ledger.reviews.get(KEY)


def test_alert_terms_from_the_file_and_the_command_line(site, ledger, rejoinder, reviews_file):
    (site.settings.home / "rejoinder.toml").write_text('[apps.app]\nalert_terms = ["press"]')
    site.decide(review(text="Mein Anwalt"), post())
    assert "Stopped 1 reply" in rejoinder("alert-terms", "add", "app", "anwalt").out
    assert rejoinder("alert-terms", "show", "app", "--json").lines == [
        {"term": "press", "in_settings": True},
        {"term": "anwalt", "in_settings": False},
    ]
    path = reviews_file(*({"review_id": t, "text": t} for t in ("PRESS", "Anwalt", "impressed")))
    reasons = [line["reasons"] for line in rejoinder("draft", path, "--json").lines]
    assert reasons == [["alert_term"], ["alert_term"], []]
    assert rejoinder("alert-terms", "add", "misspelt", "anwalt").status == 2
    assert rejoinder("alert-terms", "remove", "app", "anwalt").status == 0
    assert ledger.reviews.get(KEY).state is State.HELD
