"""Trying answers on an app's waiting and recent reviews, with the drafter's own matching."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from index.encoder import open_encoder
from nn.answers.gaps import find_gaps
from nn.answers.matching import Matcher
from nn.answers.meaning import Match
from nn.drafting.prewritten import from_answer
from nn.reading.reader import Reader, ScoredReading
from nn.reading.word_stats import WordStats
from ops.actions.preview import app_states
from rejoinder.answers import Answer, AnswerStatus
from rejoinder.ledger import Entry, Ledger, State
from rejoinder.reading import Correction
from rejoinder.records import Decision, Review
from rejoinder.routing import AppState, route
from rejoinder.settings import Settings
from workers.models.publishing import Models

# Each takes about a hundredth of a second to read.
_MOST_WAITING, _MOST_RECENT = 2_000, 300


@dataclass(frozen=True)
class Matched:
    entry: Entry
    decision: Decision  # What it would get.
    is_left_alone: bool = False

    @property
    def is_waiting(self) -> bool:
        return self.entry.state is State.HELD


@dataclass(frozen=True)
class Unanswered:
    """A group of reviews with no answer."""

    title: str
    examples: list[Review]
    reviews: int
    waiting: int
    would_clear: int


class Trial:
    """An answer's reply depends on the model only for the reading, so the rest isn't loaded."""

    def __init__(self, settings: Settings, ledger: Ledger, app_id: str) -> None:
        self._ledger, self._app_id = ledger, app_id
        self._app = app_states(settings, ledger, [app_id])[app_id]
        folder = Models(settings, ledger).current()
        stats = WordStats.load(folder) if folder else WordStats.blank()
        self._reader = Reader(open_encoder(settings.drafting.encoder), stats)
        corrections = tuple(one for one in ledger.corrections.all() if one.app_id == app_id)
        self._reader.set_corrections(corrections)
        self._known = _readings_of(app_id, corrections)

    def of_unsaved(self, answer: Answer, *, recent: bool = True) -> list[Matched]:
        """The reviews that it would win from the app's other answers, the waiting ones first."""
        answer = replace(answer, stamp=0)
        if answer.status is AnswerStatus.PROPOSED:
            answer = replace(answer, status=AnswerStatus.SUGGESTED)
        others = {key: one for key, one in self._app.voice.answers.items() if one.id != answer.id}
        return self._matched({answer.key: answer} | others, [answer], recent)

    def of_saved(self, saved: Sequence[Answer]) -> list[Matched]:
        return self._matched(self._app.voice.answers, saved, recent=False)

    def unanswered(self) -> list[Unanswered]:
        found = self._matches(self._app.voice.answers, self._entries(recent=True))
        entries = {reading: entry for entry, reading, match in found if match is None}
        groups = []
        for answer, matches in find_gaps(list(entries), self._reader, self._app.policy):
            app = self._with({answer.key: answer})
            waiting = [(r, match) for r, match in matches if entries[r].state is State.HELD]
            posted = [r for r, m in waiting if not _decide(entries[r], r, m, app).reasons]
            ids = {example.review_id for example in answer.examples}
            examples = [reading.review for reading, _ in matches if reading.review.review_id in ids]
            groups.append(
                Unanswered(answer.title, examples, len(matches), len(waiting), len(posted))
            )
        return groups

    def _matched(
        self, in_force: Mapping[str, Answer], wanted: Sequence[Answer], recent: bool
    ) -> list[Matched]:
        named = [e.review_id for one in wanted for e in one.examples if e.review_id and e.fits]
        free = self._ledger.redrafting.free(self._app_id, wanted[0].actor, named)
        app, ids, matched = self._with(in_force), {one.id for one in wanted}, []
        for entry, reading, match in self._matches(in_force, self._entries(recent, named)):
            if not match or match.answer.id not in ids:
                continue
            if entry.state is State.HELD and entry.review.review_id not in free:
                as_it_is = replace(entry.decision or Decision(), reasons=entry.reasons)
                matched.append(Matched(entry, as_it_is, is_left_alone=True))
            else:
                matched.append(Matched(entry, _decide(entry, reading, match, app)))
        return matched

    def _with(self, in_force: Mapping[str, Answer]) -> AppState:
        return replace(self._app, voice=replace(self._app.voice, answers=in_force))

    def _entries(self, recent: bool, named: Sequence[str] = ()) -> list[Entry]:
        browse, app_id = self._ledger.browse, self._app_id
        waiting = browse.latest(app_id, _MOST_WAITING, waiting=True, also=named)[::-1]
        return waiting + (browse.latest(app_id, _MOST_RECENT, waiting=False) if recent else [])

    def _matches(
        self, in_force: Mapping[str, Answer], entries: Sequence[Entry]
    ) -> list[tuple[Entry, ScoredReading, Match | None]]:
        matcher, reviews = Matcher(self._reader), [entry.review for entry in entries]
        matcher.set_answers(in_force, self._ledger.answers)
        known = dict(self._known)
        unread = [review for review in reviews if review not in known]
        known |= zip(unread, self._reader.read(unread, with_tokens=True), strict=True)
        readings = [known[review] for review in reviews]
        if len(known) > 2 * (_MOST_WAITING + _MOST_RECENT):
            self._known.clear()
        self._known.update(zip(reviews, readings, strict=True))
        return list(zip(entries, readings, matcher.match(readings, self._app.policy), strict=True))


def _decide(entry: Entry, reading: ScoredReading, match: Match, app: AppState) -> Decision:
    choice = from_answer(match, reading, app.voice, app.voice.over(app.policy))
    stored = entry.stored if entry.state is State.HELD else None
    return route(entry.review, choice.of(reading.stored()), app, stored)


@lru_cache(maxsize=1)
def _readings_of(_app_id: str, _corrections: tuple[Correction, ...]) -> dict[Review, ScoredReading]:
    """Kept from one preview to the next, while a person works on an app's answers."""
    return {}
