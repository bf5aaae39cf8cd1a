"""Which reviews a pin is for."""

import math
from functools import lru_cache

from rejoinder.reading import Act, Reading
from rejoinder.records import Review
from rejoinder.text.phrases import mentions_any
from rejoinder.text.tokens import stem, words
from rejoinder.voice import Pin

_LIKENESS = 0.5
_SHARED_WORDS = 2
_LETTERS = 5
# Words that any complaint may have, whatever it is about.
_ANY_REVIEWS = frozenset(
    words(
        "a after again all also always am an and any anymore app application are as at bad be been "
        "but by can cannot cant could did didnt do does doesnt dont even every fix for from get "
        "got had has have hi how i if im in is isnt issue it its ive just keep keeps me more much "
        "my no not now of on or our out please pls problem really since so some still that the "
        "their then there they this time to today too try up us use using very was we were what "
        "when whenever why will with wont work working works worst would you your"
    )
)


def is_pinned(review: Review, reading: Reading, pin: Pin) -> bool:
    # "Payments are so easy" must not hear that payments are down.
    is_content = reading.acts <= {Act.PRAISES} and bool(reading.acts or (review.rating or 0) >= 4)
    is_wanted = pin.praise_too or not is_content or _is_example(review, pin)
    return is_wanted and is_about(review, pin)


def is_about(review: Review, pin: Pin) -> bool:
    text = review.full_text
    return (
        _is_example(review, pin)
        or mentions_any(text, pin.phrases)
        or any(_are_alike(text, example.full_text) for example in pin.examples)
        or (pin.topic is not None and pin.topic.is_all_of(text))
    )


def _is_example(review: Review, pin: Pin) -> bool:
    return any(review.key == example.key for example in pin.examples)


def _are_alike(text: str, example: str) -> bool:
    ours, theirs = _topic(text), _topic(example)
    needed = max(min(_SHARED_WORDS, len(theirs)), _LIKENESS * math.sqrt(len(ours) * len(theirs)))
    return len(ours & theirs) >= needed > 0


@lru_cache(maxsize=10_000)
def _topic(text: str) -> frozenset[str]:
    telling = set(words(text)) - _ANY_REVIEWS
    return frozenset(stem(word)[:_LETTERS] for word in telling)
