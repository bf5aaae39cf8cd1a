from dataclasses import replace

from playwright.sync_api import expect

from ops.desk.rendering import review_link
from rejoinder.ledger import Origin, State
from rejoinder.reasons import Reason
from rejoinder.records import Candidate, Source
from tests.support.builders import hold, review
from tests.support.services import eventually


def go(page, key, to_review=None):
    """Press a key that leads to another page."""
    with page.expect_navigation(wait_until="load"):
        page.keyboard.press(key)
    page.wait_for_load_state()
    if to_review:
        expect(page.locator("#review")).to_have_text(to_review)


def reply_to(ledger, review_id):
    reply = ledger.reviews.get(review(review_id).key).reply
    return reply.text, reply.origin


def test_a_queue_is_cleared_by_keyboard_alone(visit, ledger, decide):
    two = replace(hold(), candidates=(hold().draft, Candidate("The other one.", Source.CORE)))
    decide(review("skip", "Later", rating=1), hold())
    decide(review("approve", "Charged twice", rating=5), hold(Reason.SENSITIVE, Reason.MONEY))
    decide(review("edit", "Crashes", rating=2), hold())
    decide(review("pick", "Slow", rating=3), two)
    decide(review("saved", "No sync", rating=4, author="Maria Lopez"), hold(text=None))
    for text in ("good", "Nice!"):
        decide(review(text, text, rating=5, author="John Smith"), hold(text="Thanks, John!"))
    ledger.saved.store("Hello", "Hello")
    ledger.saved.store("Sync", "Hi {name}, {version} mends it. Else write to {contact}.")
    page = visit()

    go(page, "n", "Charged twice")
    expect(page.locator(".why")).to_contain_text(Reason.MONEY.explanation)
    go(page, "a", "Later")
    go(page, "s", "Crashes")
    page.keyboard.press("e")
    page.keyboard.type(" A fix is due.")
    go(page, "Control+Enter", "Slow")
    go(page, "u", "Crashes")
    expect(page.locator("#reply")).to_have_value("Sorry about that. A fix is due.")
    go(page, "a", "Slow")
    page.keyboard.press("w")
    eventually(lambda: ledger.verdicts.all(review("pick").key))
    page.keyboard.press("2")
    go(page, "a", "No sync")
    page.keyboard.press("r")
    page.keyboard.type("sync\n2.1")
    go(page, "Control+Enter", "good")
    go(page, "g")
    expect(page.locator("#reply")).to_have_value("Thanks, {name}!")
    go(page, "a")
    go(page, "q")
    page.keyboard.press("j")
    go(page, "Enter", "Later")
    go(page, "d")
    expect(page.get_by_text("The queue is clear")).to_be_visible()

    assert [reply_to(ledger, name) for name in ("approve", "edit", "pick", "saved", "Nice!")] == [
        ("Sorry about that.", Origin.APPROVED),
        ("Sorry about that. A fix is due.", Origin.EDITED),
        ("The other one.", Origin.APPROVED),
        ("Hi Maria, 2.1 mends it. Else write to help@example.com.", Origin.WRITTEN),
        ("Thanks, John!", Origin.APPROVED),
    ]
    assert ledger.reviews.get(review("skip").key).state is State.DISMISSED
    labels = [(verdict.review.review_id, verdict.good) for verdict in ledger.verdicts.all()]
    assert labels == [("approve", True), ("pick", False), ("pick", True)]


def test_two_people_never_answer_the_same_review(visit, ledger, decide):
    first = decide(review("first", "First", rating=1), hold())
    decide(review("second", "Second", rating=2), hold())
    ada, ben = visit("ada"), visit("ben")
    go(ada, "n", "First")
    go(ben, "n", "Second")

    ben.goto(review_link(first))
    expect(ben.locator("#warning")).to_have_text("ada has this review open.")
    ben.fill("#reply", "Ben's words")
    go(ben, "Control+Enter")
    expect(ben.get_by_role("alert")).to_have_text("ada has review first open.")
    go(ada, "a", "Second")
    go(ben, "a")
    expect(ben.get_by_role("alert")).to_contain_text("isn't in the queue")
    ben.reload()
    expect(ben.get_by_label("What you typed")).to_be_visible()
    expect(ben.get_by_label("What you typed")).to_have_value("Ben's words")
    assert [past.reply.actor for past in ledger.posted.replies(first)] == ["ada"]


def test_markup_other_scripts_and_emoji_stay_text_and_arrive_live(visit, ledger, decide):
    page = visit()
    expect(page.get_by_text("The queue is clear")).to_be_visible()
    markup = "</textarea><script>document.title='run'</script><img src=x>\"'"
    text = f"التطبيق لا يعمل 😡👨‍👩‍👧\n{markup}"
    odd = review("a/b?c=&d#<e>", text, author=markup, title=markup)
    decide(odd, hold(text=markup))
    expect(page.locator(".rows li")).to_contain_text("<script>")
    expect(page.locator("main img, main script")).to_have_count(0)
    go(page, "n")
    words = page.locator("#review .words").last
    assert words.text_content() == text
    right_gap = """element => {
        const range = new Range();
        range.setStart(element.firstChild, 0);
        range.setEnd(element.firstChild, 1);
        return element.getBoundingClientRect().right - range.getBoundingClientRect().right }"""
    assert abs(words.evaluate(right_gap)) < 2
    expect(page.locator("main img, main script")).to_have_count(0)
    expect(page.locator("#reply")).to_have_value(markup)
    page.fill("#reply", "شكرا 🙏")
    expect(page.locator("#length")).to_have_text("7 / 350")
    go(page, "Control+Enter")
    assert reply_to(ledger, odd.review_id) == ("شكرا 🙏", Origin.EDITED)


def test_typed_text_outlives_a_refresh_a_pick_an_error_and_an_edit(visit, ledger, decide):
    key = decide(review(text="Bad"), hold())
    page = visit()
    go(page, "n")
    editor, typed = page.locator("#reply"), "x" * 351
    editor.fill(typed)
    page.reload()
    expect(editor).to_have_value(typed)
    page.keyboard.press("1")
    expect(editor).to_have_value("Sorry about that.")
    page.keyboard.press("0")
    go(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("Shorten it by 1")
    expect(editor).to_have_value(typed)

    editor.fill("Shorter")
    decide(review(text="Worse"), hold())
    go(page, "Control+Enter", "Worse")
    expect(page.get_by_role("alert")).to_contain_text("edited meanwhile")
    expect(editor).to_have_value("Shorter")
    assert ledger.reviews.get(key).state is State.HELD
