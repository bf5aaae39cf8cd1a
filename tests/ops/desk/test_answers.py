"""Answers and incidents, in a browser."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from ops.desk.rendering import review_link
from rejoinder.ledger import State
from tests.support.builders import outbox_lines, review
from workers.models.live_drafter import LiveDrafter
from workers.runtime.one_process import run_stages

pytestmark = pytest.mark.usefixtures("encoder")

LOGINS = ["I can't log in today", "Login fails with an error", "Unable to sign in to my account"]


@pytest.fixture
def arrive(settings, ledger):
    drafter = LiveDrafter(settings, ledger)

    def arriving(*texts, **fields):
        ledger.intake.receive([review(text, text, **{"rating": 2} | fields) for text in texts])
        run_stages(settings, ledger, drafter)

    return arriving


def posted(settings):
    return [line["reply"] for line in outbox_lines(settings)]


def test_a_typed_reply_becomes_an_answer(visit, settings, ledger, arrive):
    asked = "How do I export my notes to PDF?"
    arrive(asked, author="John Smith")
    arrive("Is there a way to export notes as a PDF?", "<b>Too many ads</b>")
    page = visit()
    page.goto(review_link(review(asked).key))
    page.locator("#reply").fill("Hi John, tap Exprot in the menu to get a PDF.")
    page.get_by_role("button", name="Make it an answer").click()
    expect(page.get_by_label("The reply")).to_have_value(
        "Hi {name}, tap Exprot in the menu to get a PDF."
    )
    expect(page.locator("#preview")).to_contain_text("It matches 2 waiting reviews")
    assert ledger.answers.listed() == []

    page.get_by_label("Examples in your own words").fill("I need a PDF")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("other reviews than the preview showed")
    page.wait_for_load_state()
    page.get_by_label("The reply").fill("Hi {name}, tap Export in the menu to get a PDF.")
    expect(page.locator("#preview")).not_to_contain_text("Exprot")
    page.get_by_label("Post it by itself").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("2 waiting reviews")
    arrive()
    assert posted(settings) == [
        f"Hi {n}, tap Export in the menu to get a PDF." for n in ("John", "there")
    ]


def test_an_incident_from_its_first_reviews_to_the_news(visit, settings, ledger, arrive):
    down, grave = "Signing in is down just now.", "I can't log in, my account was hacked"
    arrive(*LOGINS, grave, "Please add a dark mode")
    page = visit()
    page.get_by_role("link", name="Answers").click()
    page.get_by_role("link", name="New incident").click()
    page.get_by_label("The reply").fill(down)
    for text in LOGINS[:2]:
        page.get_by_label(text).check()
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("3 would be posted and 1 held")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("4 waiting reviews")
    arrive("Can't log in at all, just an error")
    assert posted(settings) == [down] * 4
    assert ledger.reviews.get(review(grave).key).draft_text == down

    page.get_by_role("button", name="End it now").click()
    expect(page.locator("#incidents")).to_contain_text("the reply to 4 reviewers")
    page.get_by_label("Is it fixed?").fill("Signing in works again.")
    page.get_by_role("button", name="Tell them").click()
    expect(page.get_by_role("status")).to_contain_text("4 reviewers")
    arrive()
    assert posted(settings)[4:] == ["Signing in works again."] * 4
    held = ledger.reviews.get(review(grave).key)
    assert (held.state, held.draft_text != down) == (State.HELD, True)


def test_a_group_is_answered_and_an_edit_keeps_every_field(visit, ledger, arrive):
    arrive(*LOGINS)
    page = visit()
    page.goto("/answers")
    page.get_by_role("link", name="What to answer next").click()
    expect(page.locator("article")).to_contain_text("3 reviews, 3 waiting")
    page.get_by_role("button", name="Write an answer").click()
    page.get_by_label("The reply").fill("Please update the app, and you can sign in again.")
    page.get_by_text("Translations").click()
    page.get_by_label("Language").fill("de")
    page.get_by_label("Translation").fill("Bitte aktualisiere die App, dann klappt die Anmeldung.")
    page.get_by_text("Version, platform").click()
    page.get_by_label("Fixed in version").fill("2.1")
    page.get_by_label("Platform", exact=True).select_option("play")
    page.get_by_label("Last day").fill("2099-03-31")
    for _ in range(2):
        page.get_by_role("button", name="Preview").click()
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#answers")).to_contain_text("Fixed in 2.1")
        [saved] = ledger.answers.listed()
        assert (saved.edition, len(saved.examples), [*saved.translations]) == (1, 3, ["de"])
        assert (saved.store, saved.until) == ("play", datetime(2099, 4, 1, tzinfo=UTC))
        page.locator("#answers").get_by_role("link", name="Edit").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#answers")).to_contain_text("None yet")
