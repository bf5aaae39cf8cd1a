"""Twitter-LDA, and the topics that are made from it."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nn.capsule.aspects import fit_aspects
from nn.topics.corpus import read_corpus
from nn.topics.learning import learn_wordings
from rejoinder.errors import UserError
from rejoinder.topics import Tagger, Topic, resolve
from rejoinder.topics.terms import telling_words, term_of
from tests.support.builders import review
from tests.support.planted_topics import SUBJECTS, about, history


def learn(reviews):
    wordings = learn_wordings(read_corpus(reviews, 3))
    return [Topic("app", wording, id_) for id_, wording in enumerate(wordings, 1)]


@pytest.fixture(scope="module")
def topics():
    return learn(history(400))


def test_planted_aspects_background_and_mixtures_are_recovered():
    rng, common = random.Random(0), ["the", "and", "is"]
    planted = list(SUBJECTS.values())
    favourites = [rng.randrange(4) for _ in range(300)]
    documents = [
        [rng.choices(planted[favourite], k=3) + rng.choices(common, k=3) for _ in range(3)]
        for favourite in favourites
    ]
    aspects = fit_aspects(documents, 8)  # With none to spare, the sampler can get stuck.
    assert set().union(*aspects.keywords(70)) == set().union(*planted)
    assert sum(aspects.in_background[aspects.words.index(word)] for word in common) > 0.95
    assert aspects.switch == pytest.approx(0.5, abs=0.05)
    subjects = [
        next(n for n, words in enumerate(planted) if set(words) >= set(keywords))
        for keywords in aspects.keywords(70)
    ]
    tagged = aspects.tag([["unknown", "the", *words[:3]] for words in planted])
    assert [subjects[aspect] for aspect in tagged] == [0, 1, 2, 3]
    assert [subjects[aspect] for aspect in aspects.mixtures.argmax(axis=1)] == favourites
    assert np.array_equal(aspects.in_aspect, fit_aspects(documents, 8).in_aspect)


def test_planted_topics_are_recovered_once_each_and_tag_new_reviews(topics):
    assert sorted(topic.keywords[0] for topic in topics) == sorted(SUBJECTS)
    tagger, rng = Tagger(topics), random.Random(1)
    ids = {topic.keywords[0]: topic.id for topic in topics}
    for subject, words in SUBJECTS.items():
        assert set(tagger.topics[ids[subject]].keywords) == set(words)
        assert {tagger.tag(about(subject, rng)) for _ in range(20)} == {(ids[subject],)}
    both = "Battery is bad. I can't log in, and my password reset failed!"
    assert tagger.tag(both) == (ids["login"], ids["battery"])
    assert tagger.tag("Lovely, thank you") == ()


@pytest.mark.parametrize(
    ("text", "is_sure"),
    [
        ("Can't log in", True),
        ("Login is locked and the password reset fails", True),
        ("Login is locked. The driver was late, the pizza cold and the courier rude.", False),
        ("After login my saved recipes, photos and shopping lists had vanished", False),
        ("Worst app ever", False),
    ],
)
def test_a_pin_needs_a_review_that_is_about_the_topic_and_little_else(topics, text, is_sure):
    assert resolve(topics, "login").is_all_of(text) is is_sure


def test_a_topic_is_found_by_id_name_or_keyword(topics):
    login = resolve(topics, "Passwords")
    assert resolve(topics, str(login.id)) == resolve(topics, login.name.upper()) == login
    with pytest.raises(UserError, match="no topic"):
        resolve(topics, "the")
    with pytest.raises(UserError, match="could be topic"):
        resolve([login, Topic("other", login.wording, 99)], "login")


def test_no_name_contact_or_foreign_function_word_can_be_a_keyword():
    said = (
        "Rahul Venkatraman: my bill is paid {}. Zorblat, jo@larder.example, 0207 946 0000",
        "Die Anmeldung geht nicht und ich habe auch keine Antwort bekommen {}",
    )
    reviews = [review(text=t.format(n), author="Zorblat") for t in said for n in range(5)]
    reviews.append(review(text="A unicorn", author="Priya Venkatraman"))
    fit = read_corpus(reviews, 3).spellings.values()
    assert sorted(fit) == ["anmeldung", "antwort", "bekommen", "bill", "paid"]


def test_too_few_reviews_that_say_something_give_no_topics():
    assert learn([*history(30), *(review(text=f"Good app {n}") for n in range(100))]) == []


@given(st.text() | st.lists(st.sampled_from(["not", "log", "in", "up", ".", "is"])).map(" ".join))
def test_any_text_gives_sentences_of_terms(text):
    assert all(sentence and all(map(term_of, sentence)) for sentence in telling_words(text))
