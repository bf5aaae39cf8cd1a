"""A first day on the command line, with the real drafter and no model."""

from nn.drafting.drafter import Drafter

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

    pin = ("pin", "add", "app", "A fix is on its way.", "--phrase", "crashes", "--json")
    assert [line["review_id"] for line in rejoinder(*pin, "--preview").lines] == ["fourth"]
    [added] = rejoinder(*pin).lines
    assert run("answer", "fourth")["draft"] == "A fix is on its way."
    assert rejoinder("pin", "end", added["id"]).status == 0
    assert [line["in_force"] for line in rejoinder("pin", "list", "--json").lines] == [False]
    assert run("draft", "fifth")["draft"] == "We are so sorry."
    assert rejoinder("voice", "show", "misspelt").status == 2
