"""What the generator is given: an app's entities, and reviews that point at nobody."""

import pytest

from nn.capsule.data.apps import developer, features, triples
from nn.rehearsal.borrowing import borrowed
from nn.rehearsal.privacy import anonymous
from rejoinder.records import App
from tests.support.builders import review

PANTRY = App(
    app_id="com.acme.pantry",
    name="Pantry: recipes",
    category="Food",
    description="<b>Pantry</b> is the best app for your recipes &amp; more. Get a shopping list, "
    "quickly. Write to help@acme.example.com.",
)


def test_an_app_has_a_category_a_developer_and_features():
    assert sorted(features(PANTRY)) == ["list", "recipes", "shopping list"]
    assert [(t.relation, t.entity) for t in triples(PANTRY)][:3] == [
        ("category", "Food"),
        ("developer", "acme"),
        ("feature", "recipes"),
    ]
    assert developer(PANTRY.model_copy(update={"developer": "Acme Ltd"})) == "Acme Ltd"
    assert developer(App(app_id="uk.co.acme.pantry")) == "acme"
    assert triples(App(app_id="ios:123")) == []


@pytest.mark.parametrize(
    "private",
    [
        "Thanks to Rahul in support.",
        "thanks to rahul in support.",
        "Regards, Okonkwo.",
        "Write to me at sam@example.com please.",
        "My number is 98765 43210.",
        "Order 4417-22 never came.",
        "Find me as @swimmer or swim_fan.",
    ],
)
def test_a_sentence_with_a_name_or_contact_goes_however_often_it_is_written(private):
    authors = ["Ada Okonkwo", "Bo", "Cy", "Di"]
    reviews = [review(text=f"It crashes. {private}", author=author) for author in authors]
    assert {(r.text, r.author) for r in anonymous(reviews)} == {("It crashes.", "")}


def test_rare_words_go_but_not_everyday_or_public_ones():
    texts = ["I can't pay my bill."] * 3 + ["Zorblat syncs.", "I met Mr Whitfield.", "Xkqzt!"]
    reviews = [review(text=text, author=f"user{n}") for n, text in enumerate(texts)]
    assert [r.text for r in anonymous(reviews, "Zorblat syncs notes")] == texts[:4]


def test_borrowed_reviews_speak_of_this_app_only():
    texts = ["The timetable crashes.", "Busly is slow. Too many ads.", "Trams are never shown."]
    lender = App(app_id="bus", name="Busly")
    theirs = [review(text=text, app_id="bus", author=a) for text in texts for a in "abc"]
    made_over = borrowed(PANTRY, [], {lender: theirs}, 100)
    crashes = {f"The {feature} crashes." for feature in features(PANTRY)}
    assert {r.text for r in made_over} - crashes == {"Too many ads."}
    assert [r.app_id for r in made_over] == [PANTRY.app_id] * 6
