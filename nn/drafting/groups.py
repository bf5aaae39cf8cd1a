"""The pieces in which reviews go through drafting: some of one app's at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import ceil

from nn.core.engine import Decoded, Prompt
from nn.drafting.context import ReviewContext
from nn.history.app_history import AppHistory
from nn.history.past_replies import Query
from nn.reading.reader import ScoredReading
from rejoinder.records import Review

# Larger groups share more work. Smaller ones leave CoRe's thread and the caller's less idle.
_REVIEWS_AT_A_TIME = 128


class SearchedGroup:
    """A group that awaits CoRe. Reviews with the same words and stars share all the work."""

    def __init__(self, readings: Sequence[ScoredReading], history: AppHistory) -> None:
        self.history = history
        self._readings = readings
        self.queries = {_identity(reading.query): reading.query for reading in readings}
        self._hits = history.retriever.search(list(self.queries.values()))

    def prompts(self, replies: int) -> list[Prompt]:
        found = zip(self.queries.values(), self._hits, strict=True)
        return [Prompt.of(query, hits[:replies]) for query, hits in found]

    def contexts(self, decoded: Sequence[Decoded | None]) -> list[ReviewContext]:
        on_topic = self.history.replies_about([query.terms for query in self.queries.values()])
        found = zip(self._hits, decoded, on_topic, strict=True)
        shared = dict(zip(self.queries, found, strict=True))
        return [ReviewContext(r, self.history, *shared[_identity(r.query)]) for r in self._readings]


def in_decoder_batches(
    groups: Iterable[SearchedGroup], preferred_batch: int
) -> Iterator[list[SearchedGroup]]:
    """As many groups at a time as hold `preferred_batch` distinct reviews."""
    batch: list[SearchedGroup] = []
    for group in groups:
        batch.append(group)
        if sum(len(searched.queries) for searched in batch) >= preferred_batch:
            yield batch
            batch = []
    if batch:
        yield batch


def rows_by_app(reviews: Sequence[Review]) -> Iterator[tuple[str, list[int]]]:
    """Each app, with the positions of its reviews."""
    rows = defaultdict(list)
    for row, review in enumerate(reviews):
        rows[review.app_id].append(row)
    return iter(rows.items())


def rows_in_groups(reviews: Sequence[Review]) -> Iterator[tuple[str, list[int]]]:
    """As `rows_by_app`, in groups of even size. Twins lie side by side, to share their work."""
    for app_id, rows in rows_by_app(reviews):
        rows.sort(key=lambda row: (len(reviews[row].text), reviews[row].text.casefold()))
        size = ceil(len(rows) / ceil(len(rows) / _REVIEWS_AT_A_TIME))
        for start in range(0, len(rows), size):
            yield app_id, rows[start : start + size]


def _identity(query: Query) -> tuple[bytes, int, bool]:
    return query.terms.tobytes(), query.stars, query.named
