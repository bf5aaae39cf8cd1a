"""What can be told about a review from its own words."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import expit

from index.terms import terms_of
from nn.examples import Query
from nn.guards.concerns import COMPLAINT, PRAISE, REASSURANCE, WISH
from nn.word_stats import WordStats
from rejoinder.records import Review
from rejoinder.text.tokens import sentences


@dataclass(frozen=True, slots=True)
class Reading:
    review: Review
    query: Query
    complaints: int
    praises: int
    wishes: int
    mood: float  # From 0, a complaint, to 1, praise.
    lowest_mood: float  # Of any one sentence.

    @property
    def is_plain_praise(self) -> bool:
        return bool(
            self.mood > 0.6 and self.lowest_mood > 0.2 and not self.complaints + self.wishes
        )


def read(reviews: Sequence[Review], stats: WordStats) -> list[Reading]:
    queries = [Query.of(review) for review in reviews]
    moods = stats.moods([query.terms for query in queries])
    parts = [sentences(review.full_text) for review in reviews]
    part_moods = iter(stats.moods([terms_of(part) for of_review in parts for part in of_review]))
    readings = []
    for review, query, learned, of_review in zip(reviews, queries, moods, parts, strict=True):
        text = review.full_text
        complaints = COMPLAINT.count_in(REASSURANCE.removed_from(text))
        praises = PRAISE.count_in(text)
        # The word lists carry a short history, from which little mood can be learned.
        listed = 0.8 * min(praises, 2) - min(complaints, 3)
        lowest = min((next(part_moods) for _ in of_review), default=0.0)
        mood, lowest_mood = float(expit(learned + listed)), float(expit(lowest))
        readings.append(
            Reading(review, query, complaints, praises, WISH.count_in(text), mood, lowest_mood)
        )
    return readings
