"""The pieces in which reviews go through drafting: some of one app's at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil

from nn.core.engine import Decoded, Prompt, shown_to_core
from nn.drafting.context import ReviewContext
from nn.history.app_history import AppHistory
from nn.history.openings import Opening, Openings
from nn.history.past_replies import Query
from nn.history.retrieval import Retrieved
from nn.reading.reader import ScoredReading
from rejoinder.records import Review
from rejoinder.settings.sections import TrainingSettings

# Larger groups share more work. Smaller ones leave CoRe's thread and the caller's less idle.
_REVIEWS_AT_A_TIME = 128
_Identity = tuple[bytes, int, bool]


class SearchedGroup:
    """A group that awaits CoRe. Reviews with the same words and stars share all the work."""

    def __init__(
        self,
        readings: Sequence[ScoredReading],
        history: AppHistory,
        settings: TrainingSettings | None,
        openings: Openings | None,
    ) -> None:
        """`settings` are CoRe's, if there is one."""
        self.history = history
        self._readings = readings
        queries = {_identity(reading.query): reading.query for reading in readings}
        hits = history.retriever.search(list(queries.values()))
        on_topic = history.replies_about([query.terms for query in queries.values()])
        self._found = dict(zip(queries, zip(hits, on_topic, strict=True), strict=True))
        self._prompts: dict[tuple[_Identity, Opening | None], Prompt] = {}
        self._shown: dict[_Identity, Sequence[Retrieved]] = {}
        self._openings = [self._ask(r, settings, openings) if settings else [] for r in readings]

    @property
    def prompts(self) -> list[Prompt]:
        return list(self._prompts.values())

    def contexts(self, decoded: Sequence[Decoded | None] = ()) -> list[ReviewContext]:
        """`decoded` is for `prompts`."""
        written = dict(zip(self._prompts, decoded, strict=True))
        contexts = []
        for reading, openings in zip(self._readings, self._openings, strict=True):
            identity = _identity(reading.query)
            hits, on_topic = self._found[identity]
            read = [hit.past_reply for hit in self._shown.get(identity, ())]
            joined = {
                one.template: (opening.past_reply, *read)
                for opening in openings
                if (one := written[identity, opening]) and one.finished
            }
            plain = written.get((identity, None))
            drew_on = ({plain.template: tuple(read)} if plain else {}) | joined
            contexts.append(ReviewContext(reading, self.history, hits, plain, on_topic, drew_on))
        return contexts

    def _ask(
        self, reading: ScoredReading, settings: TrainingSettings, openings: Openings | None
    ) -> list[Opening]:
        identity = _identity(reading.query)
        if identity not in self._shown:
            self._shown[identity] = shown_to_core(self._found[identity][0], settings)
            self._prompts[identity, None] = Prompt.of(reading.query, self._shown[identity])
        found = openings.of(reading, self._shown[identity]) if openings else []
        for opening in found:
            self._prompts[identity, opening] = self._prompts[identity, None].opening_with(
                opening.text
            )
        return found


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


def _identity(query: Query) -> _Identity:
    return query.terms.tobytes(), query.stars, query.named
