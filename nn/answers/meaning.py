"""Which of a few rival answers a review means, and how surely."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from index.tfidf import Floats
from nn.answers.index import IndexedAnswer
from nn.answers.scoring import Asked, Scorer, Vectors
from nn.reading.reader import ScoredReading
from rejoinder.answers import Answer, AnswerKind
from rejoinder.reading import Act


class Certainty(IntEnum):
    POSSIBLE = 1  # Worth showing to a person who reads the review anyway.
    LIKELY = 2  # Worth holding the review for.
    SURE = 3


# The least chance for each. People describe one outage in more ways than they ask one question.
_LEAST = {AnswerKind.LASTING: (0.05, 0.35, 0.87), AnswerKind.INCIDENT: (0.2, 0.2, 0.7)}
MATCHED_KINDS = tuple(_LEAST)
# That its steps were tried: perhaps, and surely. A mere hint of trying anything settles a doubt.
_MAYBE_TRIED, _SURELY_TRIED, _HINT_OF_TRYING = 0.4, 0.95, 0.03
_CLEAR_LEAD = 0.05  # In cosine, over the nearest counter-example.
_PRAISES, _COMPLAINS = map(list(Act).index, (Act.PRAISES, Act.COMPLAINS))


class Match(NamedTuple):
    answer: Answer
    chance: float
    certainty: Certainty = Certainty.SURE
    was_tried: bool = False  # The reviewer has done what it says.


class Shortlist(NamedTuple):
    """A review, and rival answers of one kind."""

    reading: ScoredReading
    vectors: Vectors
    entries: Sequence[IndexedAnswer]


def by_meaning(shortlists: Sequence[Shortlist]) -> list[Match | None]:
    """Each answer is held against all its reviews at once."""
    asked = [
        Asked(vectors, reading.review.rating, _is_plainly_content(reading))
        for reading, vectors, _ in shortlists
    ]
    leads = [_leads(one, content=a.any_mood) for one, a in zip(shortlists, asked, strict=True)]
    numbers = defaultdict(list)
    for number, of_review in enumerate(leads):
        for entry in of_review:
            numbers[entry].append(number)
    odds: list[dict[IndexedAnswer, Floats]] = [{} for _ in shortlists]
    for entry, its_own in numbers.items():
        signals = entry.vectors.signals([asked[number] for number in its_own])
        for number, of_pair in zip(its_own, Scorer.shipped().odds(signals), strict=True):
            odds[number][entry] = of_pair
    return list(map(_best, shortlists, leads, odds))


def _leads(shortlist: Shortlist, *, content: bool) -> dict[IndexedAnswer, float]:
    """The answers worth scoring, each with its lead over its counter-examples."""
    reading, vectors, entries = shortlist
    text = reading.review.full_text
    if any(entry.examples.get(text) for entry in entries):  # A person has settled it.
        return {}
    return {
        entry: lead
        for entry in entries
        if text not in entry.examples
        and (not content or _is_for_praise(entry))
        and (lead := entry.lead_over_counter_examples(vectors)) > 0
    }


def _best(
    shortlist: Shortlist,
    leads: Mapping[IndexedAnswer, float],
    odds: Mapping[IndexedAnswer, Floats],
) -> Match | None:
    """Rivals share one chance, so two answers that both fit are each unsure."""
    reading = shortlist.reading
    if given := [one for one in shortlist.entries if one.examples.get(reading.review.full_text)]:
        return Match(given[0].answer, 1.0)
    if not leads:
        return None
    fits, tried = np.array([odds[entry] for entry in leads]).T
    best = int(fits.argmax())
    (entry, lead), chance = [*leads.items()][best], float(softmax(np.append(fits, 0))[best])
    answer = entry.answer
    if not (reached := bisect(_LEAST[answer.kind], chance)):
        return None
    # During an outage, nothing that a reviewer tries can help.
    of_steps = float(expit(tried[best])) if answer.kind is AnswerKind.LASTING else 0.0
    of_anything = reading.act_chances[Act.TRIED] + reading.act_chances[Act.CONTACTED]
    was_tried = of_steps >= (_MAYBE_TRIED if of_anything >= _HINT_OF_TRYING else _SURELY_TRIED)
    if lead < _CLEAR_LEAD or of_steps >= _MAYBE_TRIED:
        reached = min(reached, Certainty.LIKELY)
    return Match(answer, chance, Certainty(reached), was_tried)


def _is_plainly_content(reading: ScoredReading) -> bool:
    return reading.is_plain_praise and reading.review.rating not in (1, 2, 3)


def _is_for_praise(entry: IndexedAnswer) -> bool:
    acts = entry.vectors.acts
    return entry.answer.praise_too or bool(acts[_PRAISES] > 0.5 > 2 * acts[_COMPLAINS])
