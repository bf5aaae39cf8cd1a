"""A first day on the command line, with the real drafter and no model."""

import pytest

from nn.drafting.drafter import Drafter
from nn.guards.rules import reasons_in_words
from nn.reading.reader import read
from nn.reading.word_stats import WordStats
from rejoinder.reasons import Reason
from rejoinder.settings.policy import AppPolicy
from tests.support.builders import review

CRASH = {"text": "The app crashes when I open it", "rating": 1}


def test_from_no_history_to_a_changed_voice(rejoinder, reviews_file, monkeypatch):
    monkeypatch.setattr("workers.models.live_drafter.load_drafter", Drafter.load)

    def run(command, review_id, **fields):
        rows = reviews_file({"review_id": review_id, **CRASH, **fields})
        return rejoinder(command, rows, "--json").lines[0]

    first = run("answer", "first")
    assert (first["route"], first["source"]) == ("hold", "saved")
    assert (
        "1 waiting review" in rejoinder("starters", "approve", "app", "fault-low", "--waiting").out
    )
    assert rejoinder("queue", "--json").lines == []
    assert run("draft", "second")["route"] == "post"

    run("import", "old", reply="Sorry about that. Please write to jo@example.com.")
    [shown] = rejoinder("voice", "show", "app", "--json").lines
    assert [(c["text"], c["uses"]) for c in shown["contacts"]] == [("jo@example.com", 1)]
    rejoinder("voice", "replace", "app", "jo@example.com", "care@example.org")
    assert run("draft", "third")["draft"].endswith("write to care@example.org.")
    rejoinder("voice", "replace", "app", shown["replies"][0]["key"], "We are so sorry.")
    assert run("answer", "fourth")["draft"] == "We are so sorry."
    assert "replaced by care@example.org" in rejoinder("voice", "show", "app").out

    retire = ("voice", "retire", "app", shown["replies"][0]["key"])
    assert "This would change 1 waiting review." in rejoinder(*retire, "--preview").out
    assert run("answer", "fourth")["draft"] == "We are so sorry."

    pin = ("pin", "add", "app", "A fix is on its way.", "--phrase", "crashes", "--json")
    assert [line["review_id"] for line in rejoinder(*pin, "--preview").lines] == ["fourth"]
    [added] = rejoinder(*pin).lines
    assert run("answer", "fourth")["draft"] == "A fix is on its way."
    assert rejoinder("pin", "end", added["id"]).status == 0
    assert [line["in_force"] for line in rejoinder("pin", "list", "--json").lines] == [False]
    assert run("draft", "fifth")["draft"] == "We are so sorry."
    assert rejoinder("voice", "show", "misspelt").status == 2


def test_draft_holds_while_paused(rejoinder, reviews_file):
    rows = reviews_file({"review_id": "a", "text": "Lovely"})
    assert rejoinder("draft", rows, "--json").lines[0]["route"] == "post"
    rejoinder("pause")
    [drafted] = rejoinder("draft", rows, "--json").lines
    assert (drafted["route"], drafted["reasons"]) == ("hold", ["paused"])


@pytest.mark.slow
def test_a_pins_preview_reads_five_stars_as_the_model_does(rejoinder, reviews_file, monkeypatch):
    """To the word lists alone, a complaint with five stars is at odds with itself."""
    monkeypatch.setattr("workers.models.live_drafter.load_drafter", Drafter.load)
    for size in ("EMBEDDING_SIZE", "HIDDEN_SIZE"):
        monkeypatch.setenv(f"REJOINDER_TRAINING__{size}", "16")
    glad = {
        "text": "Shopping lists and recipes, every day",
        "rating": 5,
        "reply": "Thank you!",
    }
    history = [glad, CRASH | {"reply": "Sorry about that."}] * 30
    rejoinder("import", reviews_file(*({"review_id": n} | row for n, row in enumerate(history))))
    assert rejoinder("train").status == 0
    rejoinder("pause")
    five_stars = {"review_id": "new", "text": f"{glad['text']} with a checkout error", "rating": 5}
    rejoinder("answer", reviews_file(five_stars))
    [untrained] = read([review(**five_stars)], WordStats.blank())
    assert reasons_in_words(untrained, AppPolicy()) == [Reason.MIXED_SIGNALS]
    rejoinder("resume")
    pin = ("pin", "add", "app", "A fix is on its way.", "--phrase", "checkout", "--json")
    [previewed] = rejoinder(*pin, "--preview").lines
    rejoinder(*pin)
    [real] = rejoinder("answer", reviews_file(five_stars), "--json").lines
    assert (previewed["route"], previewed["draft"]) == ("post", "A fix is on its way.")
    assert previewed == real
