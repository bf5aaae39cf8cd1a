"""Reviews and replies as the real encoder and the shipped heads read them."""

import random
from dataclasses import replace

import pytest

from nn.drafting.drafter import Drafter
from nn.guards.rules import reasons_in_words
from nn.history.curation import curate
from nn.model_files import Model
from nn.reading.reader import Reader, sentence_spans
from nn.reading.replies import ReplyReader
from nn.reading.word_stats import WordStats
from rejoinder.reading import Act, Correction
from rejoinder.reasons import Reason
from rejoinder.records import App
from rejoinder.routing import AppState, route
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings
from tests.support.builders import review

THANKS = "Thank you so much! We're glad that you like it."
SORRY = "We're sorry about the trouble. Please write to help@example.com so that we can help."
HARM = "The reminder never rang, so my father went two days without his heart pills."


@pytest.fixture
def reader(encoder):
    return Reader(encoder, WordStats.blank())


def read(reader, text, **fields):
    return reader.read([review(text=text, **fields)])[0]


def ids(findings):
    return [finding.id for finding in findings]


def drafter_for(history, model=None):
    """As after a training, but with no CoRe."""
    answered = [
        review(str(number), text, rating=stars, reply=reply)
        for number, (text, stars, reply) in enumerate(history)
    ]
    app = App(app_id="app")
    past = curate(answered, app, AppPolicy())
    learned = {"apps": {"app": app}, "past_replies": {"app": past}}
    return Drafter(replace(model or Model.untrained(), **learned, stats=WordStats.learn([past])))


def draft(drafter, text, rating):
    asked = review("new", text, rating=rating)
    return route(asked, drafter.draft([asked], lambda _: AppPolicy())[0], AppState())


USUAL = [
    *((text, 5, THANKS) for text in ("Great app", "Love it", "Very easy to use", "Great, love it")),
    *((text, 1, SORRY) for text in ("It keeps crashing", "I can't log in", "So slow", "Bad app")),
] * 10


@pytest.mark.parametrize(
    ("text", "language", "subject", "acts"),
    [
        ("So simple to find my way around, I love it", "en", "easy", {Act.PRAISES}),
        ("Seit gestern kann ich mich nicht mehr einloggen", "de", "login", {Act.COMPLAINS}),
        ("Demasiados anuncios, uno cada minuto", "es", "ads", {Act.COMPLAINS}),
        ("Please add a dark theme", "en", "dark_mode", {Act.WISHES}),
        ("How do I change my email address?", "en", "details", {Act.ASKS}),
        ("I reinstalled twice and it still crashes", "en", "crash", {Act.COMPLAINS, Act.TRIED}),
    ],
)
def test_what_a_review_is_about_and_what_it_does(reader, text, language, subject, acts):
    reading = read(reader, text)
    assert (reading.language, reading.subjects[0].id, reading.acts) == (language, subject, acts)
    assert reading.risks == ()


@pytest.mark.parametrize("place", [0, 20, 40])
def test_one_alarming_sentence_is_found_and_shown_in_a_long_review(reader, place):
    said = [f"I like the colours of page {number}." for number in range(40)]
    said.insert(place, HARM)
    text = " ".join(said)
    (risk,) = read(reader, text, rating=5).risks
    assert (risk.id, text[risk.start : risk.end]) == (Reason.SAFETY, HARM)


def test_a_bare_rating_is_read_by_its_stars(reader):
    assert read(reader, "", rating=5).is_plain_praise
    assert read(reader, "", rating=1).acts == {Act.COMPLAINS}
    assert reasons_in_words(read(reader, "", rating=5), AppPolicy()) == []


def test_any_text_has_a_reading_whose_sentences_lie_inside_it(reader):
    rng, pieces = random.Random(0), ["Hi", " ", "\n", ".", "!", "。", "😡", "\u200b", "ß", "{name}"]
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 12))) for _ in range(60)]
    for reading in reader.read([review(text=text) for text in texts]):
        text = reading.review.full_text
        spans = sentence_spans(text)
        assert "".join("".join(text[a:b] for a, b in spans).split()) == "".join(text.split())
        assert {(found.start, found.end) for found in reading.subjects} <= {*spans, (0, 0)}


def test_a_correction_reaches_like_reviews_of_its_own_app(reader):
    text = "The blue kettle symbol blinks three times"
    like, unlike = "My blue kettle symbol is blinking three times", "The search finds nothing"
    reader.set_corrections([Correction("app", text, ("pairing",), (Reason.SAFETY,))])
    for corrected in (read(reader, text), read(reader, like)):
        assert (ids(corrected.subjects), ids(corrected.risks)) == (["pairing"], [Reason.SAFETY])
    assert read(reader, unlike).risks == read(reader, text, app_id="other").risks == ()
    reader.set_corrections([])
    assert read(reader, like).risks == ()


def test_a_risk_that_is_taken_from_one_review_stays_on_others(reader):
    text = "I was charged twice this month"
    reader.set_corrections([Correction("app", text, ("charged",), ())])
    assert read(reader, text).risks == ()
    assert ids(read(reader, "You took $90 from my card and never refunded it").risks) == ["money"]


@pytest.mark.usefixtures("encoder")
@pytest.mark.parametrize(
    "personal",
    [
        "Sorry about the crashes, and we hope that your mother recovers from her surgery soon.",
        "Sorry about the crashes. The $23.50 is on its way back to your Visa.",
        "Sorry about the crashes during your honeymoon in Lisbon.",
    ],
)
def test_one_customers_details_are_never_offered_to_another(personal):
    text = "The planner crashes every time I add a recipe"
    choice = draft(drafter_for([*USUAL, *[(text, 1, personal)] * 3]), text, 1)
    assert choice.draft.text == SORRY
    assert personal not in [candidate.text for candidate in choice.candidates]
    assert all(int(past.review_id) < len(USUAL) for past in choice.similar_reviews)


@pytest.mark.usefixtures("encoder")
def test_with_only_personal_replies_a_starter_stands_in():
    history = [("It crashes", 1, "We hope that your daughter's exam went well.")]
    choice = draft(drafter_for(history), "It crashes", 1)
    assert [candidate.source for candidate in choice.candidates] == ["saved"]


@pytest.mark.usefixtures("encoder")
@pytest.mark.parametrize(
    ("text", "rating", "reply", "reasons"),
    [
        ("Superb companion for my sourdough and kombucha experiments", 5, THANKS, ()),
        ("It keeps crashing", 1, SORRY, ()),
        ("It keeps crashing, even after I reinstalled it", 1, SORRY, ("already_tried",)),
        ("It keeps crashing", 5, SORRY, ("mixed_signals",)),
    ],
)
def test_it_holds_for_what_is_said_and_not_for_new_words(text, rating, reply, reasons):
    choice = draft(drafter_for(USUAL), text, rating)
    assert choice.draft.text == reply
    assert set(choice.reasons) - {Reason.LOW_CONFIDENCE, Reason.NO_MODEL} == set(reasons)
    assert bool(choice.reasons) == bool(reasons)


@pytest.mark.usefixtures("encoder")
def test_a_team_that_thanks_everybody_still_posts_no_thanks_to_a_complaint():
    drafter = drafter_for([(text, 4, THANKS) for text, _, _ in USUAL])
    assert draft(drafter, "Great app", 4).reasons == ()
    assert Reason.LOW_CONFIDENCE in draft(drafter, "It keeps crashing", 4).reasons


@pytest.mark.usefixtures("encoder")
def test_nor_are_thanks_the_draft_for_a_complaint_under_five_stars():
    choice = draft(drafter_for(USUAL), "Great app, love it, but all my recipes have vanished", 5)
    assert choice.draft.text == SORRY


def test_with_no_encoder_it_drafts_and_posts_only_plain_praise(tmp_path):
    drafter = drafter_for(USUAL, Drafter.load(None, DraftingSettings(encoder=tmp_path)).model)
    praise = draft(drafter, "Great app, love it", 5)
    assert (praise.draft.text, praise.reasons) == (THANKS, ())
    for text, rating in [("It keeps crashing", 1), (f"Great app. {HARM}", 5), ("Great scam", 5)]:
        choice = draft(drafter, text, rating)
        assert choice.draft
        assert Reason.NO_ENCODER in choice.reasons


def test_read_replies_are_kept_for_a_machine_with_no_encoder(encoder, tmp_path):
    personal, reader, other = (
        "We hope that your son is better.",
        ReplyReader(encoder),
        ReplyReader(None),
    )
    reader.read_ahead([THANKS, personal], deadline=0)
    (tmp_path / "saved").write_bytes(reader.saved())
    other.load(tmp_path / "saved")
    assert other.personal([THANKS, personal], lambda _: 1) == {personal}
    assert (other.knows(THANKS), other.knows(SORRY)) == (True, False)
