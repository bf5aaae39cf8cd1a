"""The voice and the pins, in a browser."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from ops.desk.rendering import review_link
from rejoinder.ledger import State
from rejoinder.ledger.database import Transaction
from tests.support.builders import outbox_lines, review
from workers.models.live_drafter import LiveDrafter
from workers.runtime.one_process import run_stages

CRASH = {"text": "The app crashes when I open it", "rating": 1, "author": "John Smith"}


@pytest.fixture
def arrive(settings, ledger):
    drafter = LiveDrafter(settings, ledger)

    def arriving(*reviews):
        ledger.intake.receive(reviews)
        run_stages(settings, ledger, drafter)

    return arriving


def test_a_replaced_contact_reaches_waiting_and_later_drafts(visit, ledger, arrive):
    reply = "Hi John, we're sorry about that. Please write to jo@example.com for help."
    ledger.intake.import_history([review(f"old {n}", **CRASH, reply=reply) for n in range(9)])
    waiting, later = review("waiting", **CRASH), review("later", **CRASH)
    arrive(waiting)
    page = visit()
    page.get_by_role("link", name="Voice").click()
    for typed in ("not an address", "care@example.org"):
        row = page.get_by_role("row").filter(has_text="jo@example.com")
        expect(row).to_contain_text("9 of 9")
        row.get_by_role("textbox").fill(typed)
        row.get_by_role("button", name="Replace everywhere").click()
        if typed == "not an address":
            expect(page.get_by_role("alert")).to_contain_text("isn't one e-mail address")
            expect(row.get_by_role("textbox")).to_have_value(typed)
    expect(page.get_by_role("status")).to_have_text("This would change 1 waiting review.")
    assert ledger.voices.of("app").contacts == {}
    page.get_by_role("button", name="Replace it").click()
    expect(page.get_by_role("status")).to_contain_text("changed for 1 waiting review")
    arrive(later)
    for held in (waiting, later):
        page.goto(review_link(held.key))
        expect(page.locator("#reply")).to_have_value(reply.replace("jo@example.com", typed))


def test_a_pinned_answer_is_posted_until_it_expires(visit, settings, ledger, arrive, monkeypatch):
    pinned = "Payments are down just now, and a fix is coming."
    waiting = review("waiting", "The checkout won't open", rating=2)
    grave = review("grave", "The checkout charged me twice", rating=1)
    arrive(waiting, grave, review("other", **CRASH))
    page = visit()
    page.get_by_role("link", name="Pins").click()
    page.get_by_label("The answer").fill(pinned)
    page.get_by_label("any of these phrases").fill("checkout")
    page.get_by_label("Ends after").fill("1h")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("1 would be posted and 1 held")
    assert ledger.pins.recent() == []
    page.get_by_role("button", name="Pin it").click()
    expect(page.get_by_role("status")).to_contain_text("2 waiting reviews")
    arrive(review("arriving", "Checkout is broken", rating=1))
    assert [line["reply"] for line in outbox_lines(settings)] == [pinned] * 2
    page.goto(review_link(grave.key))
    expect(page.locator("#reply")).to_have_value(pinned)

    monkeypatch.setattr(Transaction, "now", datetime.now(UTC) + timedelta(minutes=61))
    late = review("late", "Checkout is broken", rating=1)
    arrive(late)
    assert ledger.reviews.get(late.key).state is State.HELD
    assert len(outbox_lines(settings)) == 2
    page.reload()
    expect(page.locator("#reply")).to_have_value(re.compile("^Hi there, we're sorry"))


def test_a_pin_from_an_open_review_gives_it_the_words_on_screen(visit, settings, ledger, arrive):
    opened = review(**CRASH)
    arrive(opened)
    page = visit()
    page.goto(review_link(opened.key))
    page.get_by_role("link", name="Pin an answer").click()
    page.get_by_label("The answer").fill("A fix is comming.")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("1 would be posted and 0 held")
    page.get_by_label("any of these phrases").fill("checkout")
    page.get_by_role("button", name="Pin it").click()
    expect(page.get_by_role("alert")).to_contain_text("other reviews than the preview showed")
    page.wait_for_load_state()
    page.get_by_label("The answer").fill("A fix is coming.")
    expect(page.locator("#preview")).not_to_contain_text("comming")
    page.get_by_role("button", name="Pin it").click()
    expect(page.get_by_role("status")).to_contain_text("1 waiting review")
    arrive()
    assert [line["reply"] for line in outbox_lines(settings)] == ["A fix is coming."]


def test_a_starter_is_not_approved_over_unsaved_words(visit, ledger):
    page = visit()
    page.goto("/voice")
    card = page.locator("#fault-low")
    card.get_by_text("Edit").click()
    card.get_by_role("textbox").fill("Sorry, {name}.")
    card.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("Save them")
    assert ledger.voices.of("app").approved == set()
    card.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    card.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_contain_text("Approved")
    assert ledger.voices.of("app").approved == {"Sorry, {name}."}


def test_a_starter_is_edited_approved_and_given_to_the_waiting(client, settings, arrive):
    arrive(review(**CRASH))
    ada, words = client(), "Sorry, {name}. Write to {contact}."
    starter = {"what": "fault-low", "text": words}
    assert ada.post("/voice/starter?app=app", data=starter | {"action": "approve"}).is_client_error
    ada.post("/voice/starter?app=app", data=starter | {"action": "save"})
    shown = ada.post("/voice/starter?app=app", data=starter | {"action": "approve"})
    assert "1 review in the queue can now get" in shown.text
    ada.post("/voice/release?app=app")
    arrive()
    assert outbox_lines(settings)[0]["reply"] == "Sorry, John. Write to help@example.com."
