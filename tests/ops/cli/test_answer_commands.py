import json

import pytest

from nn.drafting.drafter import Drafter

pytestmark = pytest.mark.usefixtures("encoder")

EXPORT = {
    "title": "Export to PDF",
    "reply": "Hi {name}, open the menu and tap Export to get a PDF.",
    "examples": ["How do I export a PDF?", "I wish I could save it as a PDF"],
}
ASKED = {"review_id": "a", "text": "Is there a way to export to PDF?", "rating": 3}


@pytest.fixture(autouse=True)
def _real_drafter(rejoinder, monkeypatch):
    monkeypatch.setattr("workers.models.live_drafter.load_drafter", Drafter.load)


def test_a_file_is_imported_once_and_its_bad_rows_named(rejoinder, reviews_file, tmp_path):
    def imported(*rows, post=()):
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return rejoinder("answers", "import", "a.jsonl", "--app", "app", "--json", *post)

    def drafted():
        [line] = rejoinder("draft", reviews_file(ASKED), "--json").lines
        return line["answer"], line["reasons"]

    bad = [EXPORT, EXPORT | {"title": "Long", "reply": "word " * 99}, {"title": "No reply"}]
    first = imported(EXPORT, *bad, EXPORT | {"title": "Slot", "reply": "See {version}"})
    assert (first.lines[0]["added"], first.lines[0]["rejected"]) == (1, 4)
    for said in (
        "2: has the same title as line 1",
        "3: The reply has",
        "4: has no reply",
        "5: Nothing",
    ):
        assert f"line {said}" in first.err
    assert drafted() == ("Export to PDF", ["suggested_answer"])
    assert imported(EXPORT).lines[0]["unchanged"] == 1
    assert imported(EXPORT, post=["--post"]).lines[0]["changed"] == 1
    assert imported(EXPORT).lines[0]["unchanged"] == 1
    assert drafted() == ("Export to PDF", [])
    assert imported(EXPORT | {"reply": "Tap Export for a PDF."}).lines[0]["changed"] == 1
    [listed] = rejoinder("answers", "list", "--json").lines
    assert (listed["status"], listed["examples"]) == ("suggested", EXPORT["examples"])
    assert imported(listed).lines[0]["unchanged"] == 1
    assert imported(bad[2], EXPORT | {"fixed_in": "soon"}).status == 2


def test_an_article_is_proposed_and_used_once_approved(rejoinder, reviews_file, tmp_path):
    link = '<link rel="canonical" href="https://example.com/pdf">'
    steps = f"<p>Open the menu and tap Export to get a PDF.</p><p>{'It is very simple. ' * 40}</p>"
    (tmp_path / "pdf.html").write_text(f"{link}<h1>How do I export to PDF?</h1>{steps}")
    rejoinder("answer", reviews_file(ASKED))
    propose = ("answers", "propose", "pdf.html", "--app", "app", "--json")
    [proposed] = rejoinder(*propose).lines
    assert proposed["reply"].startswith("Hi {name}! Open the menu")
    assert proposed["reply"].endswith("simple. More: https://example.com/pdf")
    assert rejoinder(*propose).lines == []
    assert rejoinder("queue", "--json").lines[0]["answer"] is None
    assert rejoinder("answers", "approve", proposed["id"]).status == 0
    [waiting] = rejoinder("queue", "--json").lines
    assert (waiting["answer"], "too_long" in waiting["reasons"]) == (proposed["title"], False)


def test_an_incident_covers_the_waiting_and_ends_with_an_offer(rejoinder, reviews_file, settings):
    texts = ["I can't log in today", "Login fails with an error", "Unable to sign in to my account"]
    rows = [{"review_id": str(n), "text": text, "rating": 1} for n, text in enumerate(texts)]
    rejoinder("answer", reviews_file(*rows, ASKED))
    [group] = rejoinder("answers", "next", "--app", "app", "--json").lines
    assert (group["reviews"], group["waiting"]) == (3, 3)
    pin = ("pin", "add", "app", "Sorry, signing in is down just now.", "--like", 0, "--like", 1)
    [added] = rejoinder(*pin, "--json").lines
    assert added["decided_again"] == 3
    assert f"answers mended {added['id']}" in rejoinder("pin", "end", added["id"]).out
    assert "3 reviewers" in rejoinder("answers", "mended", added["id"]).out
    assert settings.outbox_file.read_text().count("is now fixed") == 3


def test_an_app_store_apps_answers_reach_it_under_either_id(rejoinder, reviews_file, tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps(EXPORT))
    for app_id, added in (("123", 1), ("ios:123", 0)):
        [done] = rejoinder("answers", "import", "a.jsonl", "--app", app_id, "--json").lines
        assert done["added"] == added
    [line] = rejoinder("draft", reviews_file(ASKED | {"app_id": "ios:123"}), "--json").lines
    assert line["answer"] == EXPORT["title"]
