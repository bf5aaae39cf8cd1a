"""A first day on the command line, with the real drafter and no model."""

import pytest

from nn.drafting.drafter import Drafter

CRASH = {"text": "The app crashes when I open it", "rating": 1}


@pytest.mark.usefixtures("encoder")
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


@pytest.mark.usefixtures("encoder")
@pytest.mark.parametrize(
    ("text", "reasons"),
    [
        ("The checkout shows an error", []),
        ("The checkout took my money twice", ["sensitive", "money"]),
    ],
)
def test_a_pins_preview_reads_as_the_drafter_does(
    rejoinder, reviews_file, monkeypatch, text, reasons
):
    monkeypatch.setattr("workers.models.live_drafter.load_drafter", Drafter.load)
    rows = reviews_file({"review_id": "new", "text": text, "rating": 2})
    rejoinder("answer", rows)
    pin = ("pin", "add", "app", "A fix is on its way.", "--phrase", "checkout", "--json")
    [previewed] = rejoinder(*pin, "--preview").lines
    rejoinder(*pin)
    [real] = rejoinder("answer", rows, "--json").lines
    assert (previewed["reasons"], previewed["draft"]) == (reasons, "A fix is on its way.")
    assert previewed == real
