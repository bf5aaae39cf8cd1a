"""An app's reviews as terms, without what must never be a keyword."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wordfreq import available_languages, top_n_list, zipf_frequency

from rejoinder.records import Review
from rejoinder.text.language import language_of
from rejoinder.text.names import could_be_a_name, is_given_name
from rejoinder.text.tokens import words
from rejoinder.topics.terms import telling_words, term_of

_SAMPLED_FOR_LANGUAGES = 150
_SHARE_OF_A_LANGUAGE = 0.04
_COMMONEST_WORDS = 250
_EVERYDAY = 4.3  # As a Zipf frequency: twice in 100,000 words.
_CAPITALISED = re.compile(r"\b[A-ZÀ-ÞА-Я]\w+")


@dataclass(frozen=True)
class Corpus:
    documents: list[list[set[str]]]  # Each review's sentences, as a tagger reads them.
    spellings: dict[str, str]  # Of the terms that may be keywords.


def read_corpus(reviews: Sequence[Review], fewest_reviews: int, app_name: str = "") -> Corpus:
    """A text counts once, however often it was pasted."""
    distinct = {review.full_text: review for review in reviews}
    documents, in_reviews = [], Counter[str]()
    for text, review in distinct.items():
        if sentences := telling_words(text):
            documents.append([set(map(term_of, sentence)) for sentence in sentences])
            # People sign their reviews.
            in_reviews.update(set().union(*sentences).difference(words(review.author)))

    forms = defaultdict(list)
    for word, _ in sorted(in_reviews.items(), key=lambda counted: (-counted[1], counted[0])):
        forms[term_of(word)].append(word)
    common = {
        term: spelt[0]
        for term, spelt in forms.items()
        if sum(in_reviews[word] for word in spelt) >= fewest_reviews
    }
    unfit = _names(common.values(), in_reviews, distinct.values()) | _function_words(list(distinct))
    unfit.update(words(app_name)[:1])
    return Corpus(documents, {term: word for term, word in common.items() if word not in unfit})


def _names(
    candidates: Collection[str], in_reviews: Counter[str], reviews: Collection[Review]
) -> set[str]:
    """A word such as "bill" is a name too, so the way that people write it decides."""
    authors = {word for review in reviews for word in words(review.author)}
    capitalised = Counter(
        word.lower() for review in reviews for word in set(_CAPITALISED.findall(review.full_text))
    )
    return {
        word
        for word in candidates
        if (is_given_name(word) or (word in authors and could_be_a_name(word)))
        and (2 * capitalised[word] > in_reviews[word] or _is_only_a_name(word))
    }


def _is_only_a_name(word: str) -> bool:
    return is_given_name(word) and zipf_frequency(word, "en") < _EVERYDAY


def _function_words(texts: Sequence[str]) -> set[str]:
    """The commonest words of each other language that the reviews are written in."""
    long_enough = [text for text in texts if len(text) > 30]
    sample = long_enough[:: len(long_enough) // _SAMPLED_FOR_LANGUAGES + 1]
    languages = Counter(language_of(text).likeliest for text in sample)
    return {
        word.replace("'", "")
        for language, count in languages.items()
        if language != "en"
        and language in available_languages()
        and count >= _SHARE_OF_A_LANGUAGE * len(sample)
        for word in top_n_list(language, _COMMONEST_WORDS)
    }
