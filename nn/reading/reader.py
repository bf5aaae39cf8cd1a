"""What can be told about a review from its own words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from scipy.special import expit

from index.terms import terms_of
from nn.history.past_replies import Query
from nn.reading.concerns import COMPLAINT, PRAISE, REASSURANCE, WISH
from nn.reading.word_stats import WordStats
from rejoinder.records import Review
from rejoinder.text.language import language_of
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
    languages: frozenset[str]  # Those that it may be in.

    @property
    def is_plain_praise(self) -> bool:
        return bool(
            self.mood > 0.6 and self.lowest_mood > 0.2 and not self.complaints + self.wishes
        )


def read(reviews: Sequence[Review], stats: WordStats) -> list[Reading]:
    queries = [Query.of(review) for review in reviews]
    texts = [review.full_text for review in reviews]
    parts = [sentences(text) for text in texts]
    moods = stats.moods([query.terms for query in queries]).tolist()
    several = [terms_of(part) for of_text in parts if len(of_text) > 1 for part in of_text]
    part_moods = iter(stats.moods(several).tolist())
    readings = []
    for review, query, text, learned, of_text in zip(
        reviews, queries, texts, moods, parts, strict=True
    ):
        complaints = COMPLAINT.count_in(REASSURANCE.removed_from(text))
        praises = PRAISE.count_in(text)
        # The word lists carry a short history, from which little mood can be learned.
        listed = 0.8 * min(praises, 2) - min(complaints, 3)
        lowest = min(islice(part_moods, len(of_text))) if len(of_text) > 1 else learned
        readings.append(
            Reading(
                review,
                query,
                complaints,
                praises,
                WISH.count_in(text),
                mood=float(expit(learned + listed)),
                lowest_mood=float(expit(lowest)),
                languages=language_of(text).possible,
            )
        )
    return readings
