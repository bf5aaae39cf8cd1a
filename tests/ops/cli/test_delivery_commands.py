import json

import pytest


@pytest.fixture
def refused(rejoinder, reviews_file, receiver, monkeypatch):
    """The webhook has refused a reply and an escalation."""
    for name, value in receiver.settings.items():
        monkeypatch.setenv(f"REJOINDER_WEBHOOK__{name.upper()}", value)
    receiver.status_for = lambda _: 400
    file = reviews_file({"review_id": "a", "text": "Lovely"}, {"review_id": "b", "text": "broken"})
    assert [line["route"] for line in rejoinder("answer", file, "--json").lines] == ["post", "hold"]


def alerts(rejoinder):
    return rejoinder("status", "--json").lines[0]["alerts"]


@pytest.mark.usefixtures("refused")
def test_what_the_webhook_refused_is_shown_and_sent_again(rejoinder, receiver):
    problem = "The webhook answered 400."
    assert f"Alert    webhook lacks 2 deliveries. {problem}" in rejoinder("status").out
    assert rejoinder("deliveries", "--json").lines == [
        {"destination": "webhook", "waiting": 0, "failed": 2, "problem": problem}
    ]
    assert f"still lacks 2. {problem}" in rejoinder("deliveries", "retry", "webhook").err
    receiver.status_for = lambda _: 204
    assert rejoinder("deliveries", "retry", "webhook").status == 0
    assert len({message["idempotency_key"] for message in receiver.received}) == 2
    assert (len(receiver.received), alerts(rejoinder)) == (6, [])


@pytest.mark.usefixtures("refused")
def test_what_a_removed_webhook_lacks_can_only_be_dropped(rejoinder, monkeypatch):
    monkeypatch.delenv("REJOINDER_WEBHOOK__URL")
    [alert] = alerts(rejoinder)
    assert (alert["key"], "no longer in the settings" in alert["text"]) == ("webhook", True)
    assert "isn't in the settings" in rejoinder("deliveries", "retry", "webhook").err
    assert "Nothing is unsent to hook" in rejoinder("deliveries", "drop", "hook").err
    assert rejoinder("deliveries", "drop", "webhook").out == "Dropped 2 deliveries to webhook.\n"
    assert alerts(rejoinder) == []


@pytest.mark.slow
@pytest.mark.usefixtures("refused")
def test_the_doctor_finds_a_failing_destination_broken(rejoinder):
    ran = rejoinder("doctor", "--json")
    [broken] = [one for one in json.loads(ran.out)["checks"] if one["verdict"] == "broken"]
    assert (ran.status, "deliveries retry webhook" in broken["detail"]) == (2, True)
