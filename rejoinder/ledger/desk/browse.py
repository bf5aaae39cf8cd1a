"""Finding reviews by what they say and where they stand."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from rejoinder.ledger.database import LedgerPart
from rejoinder.ledger.reports import columns
from rejoinder.ledger.reviews.entries import Entry
from rejoinder.ledger.reviews.lookup import read_entry, select_entries
from rejoinder.ledger.schema.desk import flags
from rejoinder.ledger.schema.reviews import (
    IN_QUEUE,
    ITS_READING,
    LATEST_REPLY,
    LONG_IN_QUEUE,
    TAGGED,
    readings,
    replies,
    reviews,
)
from rejoinder.ledger.schema.states import State
from rejoinder.reading import Act
from rejoinder.reasons import Reason
from rejoinder.records import Origin, storable
from rejoinder.reports.facts import Wording
from rejoinder.reports.period import Period
from rejoinder.subjects import SubjectList, topic_of_subject
from rejoinder.text.country_names import country_code
from rejoinder.text.folding import folded
from rejoinder.text.language_names import language_code

QUEUE_ORDER = (reviews.c.urgency, reviews.c.written_at, reviews.c.id)
# All the reasons of a review whose draft would have gone out, had the app been posting.
READY_REASONS = (
    *(Reason.PAUSED, Reason.SHADOW, Reason.NOT_PRAISE, Reason.SUSPENDED),
    f"{Reason.SHADOW} {Reason.SUSPENDED}",
)
_SEARCH_TERMS = 10
_TERM = re.compile(r'["“”„«»]([^"“”„«»]*)["“”„«»]|([^\s"“”„«»]+)')
_Condition = sa.ColumnElement[bool]
_DETAILS = {
    "version": reviews.c.app_version,
    "device": reviews.c.device,
    "os_version": reviews.c.os_version,
}
_LANGUAGE_IN_QUEUE = sa.func.coalesce(
    sa.func.nullif(reviews.c.language, ""), reviews.c.held_language, ""
)


class _Unindexed(FunctionElement[str]):
    """A column that SQLite won't choose an index by.

    It doesn't know how many match, so it would sort all the reviews of a large app rather than keep
    to the index that has a list's order. PostgreSQL does know, and chooses well.
    """

    type = sa.String()
    inherit_cache = True


@compiles(_Unindexed)
def _unindexed(element: _Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    sign = "+" if compiler.dialect.name == "sqlite" else ""
    return sign + compiler.process(element.clauses, **options)


APP_UNINDEXED = _Unindexed(reviews.c.app_id)


@dataclass(frozen=True)
class ReplyTargets:
    """How many hours a review may wait before it is overdue."""

    usual: float
    by_app: Mapping[str, float]

    def of(self, app_id: str) -> timedelta:
        return timedelta(hours=self.by_app.get(app_id, self.usual))

    def is_overdue(self) -> _Condition:
        now, apps = datetime.now(UTC), defaultdict(list)
        for app_id, hours in sorted(self.by_app.items()):
            if hours != self.usual:
                apps[hours].append(app_id)

        def older(hours: float) -> _Condition:
            return reviews.c.queued_at < now - timedelta(hours=hours)

        unusual = [(reviews.c.app_id.in_(ids), older(hours)) for hours, ids in apps.items()]
        return sa.case(*unusual, else_=older(self.usual)) if unusual else older(self.usual)


@dataclass(frozen=True)
class Filter:
    """None means any.

    Every word or "quoted phrase" of `search` must be in the review, its author, id or reply.
    """

    app_id: str | None = None
    rating: int | None = None
    reason: Reason | None = None
    state: State | None = State.HELD
    or_answered: bool = False  # Beside `state`, those that were answered elsewhere.
    search: str | None = None
    origin: Origin | None = None
    flagged: bool = False
    topic: int | None = None
    subject: str | None = None
    language: str | None = None
    version: str | None = None
    exact_version: str | None = None
    device: str | None = None
    os_version: str | None = None
    country: str | None = None
    lacks: str | None = None  # "language", "country" or one of `_DETAILS`.
    act: Act | None = None
    subject_lists: Mapping[str, SubjectList] = field(default_factory=dict)  # For `subject`.
    period: Period | None = None  # With one, only what its report counts.
    has_text: bool | None = None
    replied: bool | None = None
    first_origin: Origin | None = None  # These five are of its first reply.
    replied_by: str | None = None
    source: Wording | None = None
    answer: str | None = None
    stars_went: Literal["up", "down"] | None = None
    tag: str | None = None
    assignee: str | None = None
    unassigned: bool = False
    snoozed: bool | None = False  # Only the queue leaves them out.
    overdue: ReplyTargets | None = None
    ready: bool = False
    within: frozenset[str] | None = None  # The apps that the asker may see.

    def condition(self) -> _Condition:
        mentions = _mentions_in_queue if self.state is State.HELD else _mentions
        words = map(mentions, search_terms(self.search or ""))
        of_the_review = *self._standing(), *self._about(), *self._locale(), *self._details()
        return sa.and_(*of_the_review, *self._outcome(), *self._with_the_team(), *words)

    def _standing(self) -> Iterator[Any]:
        if self.state is State.HELD or self.overdue or self.snoozed:
            yield IN_QUEUE
        else:
            yield ~reviews.c.synthetic
        if self.state not in (None, State.HELD):
            yield reviews.c.state.in_([self.state, *[State.ANSWERED] * self.or_answered])
        if self.reason:
            yield _lists(reviews.c.reasons, self.reason)
        if self.ready:
            yield reviews.c.reasons.in_(READY_REASONS)
        if self.origin:
            yield _has_reply(replies.c.origin == self.origin)
        if self.flagged:
            yield reviews.c.id.in_(sa.select(flags.c.review_pk))

    def _about(self) -> Iterator[_Condition]:
        is_queue = self.state is State.HELD
        yield of_apps(self.app_id, self.within, APP_UNINDEXED if is_queue else reviews.c.app_id)
        if self.rating:
            yield reviews.c.rating == self.rating
        if self.topic:
            yield _lists(reviews.c.topics, str(self.topic))
        if self.subject:
            yield self._has_subject(self.subject)
        if self.act:
            yield _was_read(_lists(readings.c.acts, self.act))
        if self.has_text is not None:
            yield columns.HAS_TEXT if self.has_text else ~columns.HAS_TEXT
        if self.period is not None:
            yield columns.written_during(self.period)

    def _has_subject(self, subject: str) -> _Condition:
        def has(member: str) -> _Condition:
            if topic := topic_of_subject(member):
                return _lists(reviews.c.topics, str(topic))
            if self.state is State.HELD:  # Its index has a copy.
                return _lists(reviews.c.held_subjects, member)
            return _was_read(_lists(readings.c.subjects, member))

        changed = [
            (reviews.c.app_id == app_id, sa.or_(sa.false(), *map(has, sorted(members))))
            for app_id, listed in self.subject_lists.items()
            if (members := listed.members(subject)) != {subject}
        ]
        return sa.case(*changed, else_=has(subject)) if changed else has(subject)

    def _locale(self) -> Iterator[_Condition]:
        language = _LANGUAGE_IN_QUEUE if self.state is State.HELD else columns.LANGUAGE
        for name, column, asked, code_of in (
            ("language", language, self.language, language_code),
            ("country", reviews.c.country, self.country, country_code),
        ):
            if asked:
                yield column == storable(code_of(asked) or asked)
            if self.lacks == name:
                yield column == ""

    def _details(self) -> Iterator[_Condition]:
        found = []
        if self.exact_version:
            found.append(reviews.c.app_version == storable(self.exact_version))
        if self.device:
            found.append(reviews.c.device.icontains(storable(self.device), autoescape=True))
        if self.os_version:  # "14" finds "Android 14" and "iOS 14.2", and "ios" every iOS.
            words, wanted = " " + reviews.c.os_version + " ", storable(self.os_version)
            found.append(
                sa.or_(*(words.icontains(f" {wanted}{end}", autoescape=True) for end in " ."))
            )
        if self.lacks in _DETAILS:
            found.append(_DETAILS[self.lacks] == "")
        if self.version:
            version = storable(self.version)
            its_patch = reviews.c.app_version.startswith(f"{version}.", autoescape=True)
            found.append((reviews.c.app_version == version) | its_patch)
        if found and self.state is State.HELD:
            # They have an index of their own. With no offset, PostgreSQL 18 merges the two queries.
            ids = sa.select(reviews.c.id).where(IN_QUEUE, *found).offset(0)
            yield _Unindexed(reviews.c.id).in_(ids.correlate(None))
        else:
            yield from found

    def _outcome(self) -> Iterator[_Condition]:
        if self.replied is not None:
            yield columns.IS_REPLIED if self.replied else ~columns.IS_REPLIED
        asked = (
            (replies.c.origin, self.first_origin),
            (columns.AGENT, self.replied_by),
            (columns.WORDING, self.source),
            (columns.ANSWER, self.answer),
        )
        if found := [column == storable(value) for column, value in asked if value]:
            yield sa.exists().where(columns.FIRST_REPLY, *found).correlate(reviews)
        if self.stars_went:
            change = reviews.c.rating - columns.STARS_THEN
            yield (reviews.c.revision > 1) & (change > 0 if self.stars_went == "up" else change < 0)

    def _with_the_team(self) -> Iterator[Any]:
        if self.assignee:
            yield reviews.c.assignee == storable(self.assignee)
        if self.unassigned:
            yield reviews.c.assignee.is_(None)
        if self.tag and self.state is not State.HELD:
            yield TAGGED
        if self.tag:
            yield reviews.c.team_tags.contains(f",{storable(self.tag).lower()},", autoescape=True)
        if self.snoozed:
            yield is_snoozed()
        elif self.snoozed is not None and self.state is State.HELD:
            yield ~is_snoozed()
        if self.overdue:
            yield self.overdue.is_overdue()


class Found(NamedTuple):
    entries: list[Entry]
    total: int


class Browse(LedgerPart):
    def page(self, among: Filter, limit: int = 50, offset: int = 0) -> list[Entry]:
        """Held: most urgent first. Posted: latest reply first. Any other: latest stored first."""
        ids, order = _in_order(among)
        chosen = reviews.c.id.in_(ids.limit(limit).offset(offset).correlate(None))
        rows = self._database.fetch(select_entries().where(chosen).order_by(*order)).all()
        return list(map(read_entry, rows))

    def counted_page(self, among: Filter, limit: int, offset: int, at_most: int) -> Found:
        """`page` and `count` in one pass, which halves a search with few matches."""
        ids, order = _in_order(among)
        with self._database.read() as transaction:
            found = transaction.connection.scalars(ids.limit(at_most)).all()
            shown = transaction.among(reviews.c.id, found[offset : offset + limit])
            rows = transaction.execute(select_entries().where(shown).order_by(*order)).all()
        return Found(list(map(read_entry, rows)), len(found))

    def counts(self, each: Mapping[str, Filter], at_most: int) -> dict[str, int]:
        """`count` for parts of the queue that `review_counted` can tell, with one statement."""
        counted = (
            _count(
                among.condition() & of_apps(among.app_id, among.within), at_most, reviews.c.app_id
            ).scalar_subquery()
            for among in each.values()
        )
        return dict(zip(each, self._database.fetch(sa.select(*counted)).one(), strict=True))

    def latest(
        self, app_id: str, limit: int, *, waiting: bool, also: Collection[str] = ()
    ) -> list[Entry]:
        """The newest with words, of those in the queue or of the others. `also` are more ids."""
        is_held, has_words = reviews.c.state == State.HELD, columns.HAS_TEXT
        chosen = sa.and_(reviews.c.app_id == app_id, ~reviews.c.synthetic, has_words)
        chosen &= is_held if waiting else ~is_held
        order = reviews.c.written_at.desc(), reviews.c.id.desc()
        newest = sa.select(reviews.c.id).where(chosen).order_by(*order).limit(limit).correlate(None)
        with self._database.read() as transaction:
            wanted = reviews.c.id.in_(newest) | chosen & transaction.among(
                reviews.c.review_id, also
            )
            rows = transaction.execute(select_entries().where(wanted).order_by(*order)).all()
        return list(map(read_entry, rows))

    def count(self, among: Filter, at_most: int | None = None) -> int:
        """With `at_most`, it stops counting there."""
        order = QUEUE_ORDER if at_most and among.state is State.HELD else ()
        return self._database.fetch(_count(among.condition(), at_most, *order)).scalar_one()


def of_apps(
    app_id: str | None,
    within: Collection[str] | None,
    column: sa.ColumnElement[str] = reviews.c.app_id,
) -> _Condition:
    """Reviews of the one app, or of any, but never of one outside `within`."""
    chosen = column == storable(app_id) if app_id else sa.true()
    return chosen if within is None else sa.and_(chosen, column.in_(sorted(within)))


def is_snoozed() -> _Condition:
    until = reviews.c.snoozed_until
    return until.is_not(None) & (until > datetime.now(UTC))


def search_terms(search: str) -> list[str]:
    terms = (phrase.strip() or word for phrase, word in _TERM.findall(storable(search)))
    return list(filter(None, terms))[:_SEARCH_TERMS]


def _in_order(among: Filter) -> tuple[sa.Select[int], tuple[sa.ColumnElement[Any], ...]]:
    ids = sa.select(reviews.c.id).where(among.condition())
    order: tuple[sa.ColumnElement[Any], ...] = (reviews.c.id.desc(),)
    if among.state is State.HELD:
        order = QUEUE_ORDER
    elif among.state is State.POSTED and not among.or_answered:
        ids, order = ids.join(replies, LATEST_REPLY), (replies.c.replied_at.desc(), *order)
    return ids.order_by(*order), order


def _count(
    condition: _Condition, at_most: int | None, *order: sa.ColumnElement[Any]
) -> sa.Select[int]:
    """`order` is an index's, or a planner may hope to find enough early in the table."""
    found = sa.select(reviews.c.app_id).where(condition).order_by(*order).limit(at_most)
    return sa.select(sa.func.count()).select_from(found.subquery())


def _lists(column: sa.ColumnElement[str], word: str) -> _Condition:
    word = storable(word)
    may_have_it = column.contains(word, autoescape=True)  # Spares most rows the joining below.
    return may_have_it & (" " + column + " ").contains(f" {word} ", autoescape=True)


def _was_read(condition: _Condition) -> _Condition:
    return sa.exists().where(ITS_READING, condition).correlate(reviews)


def _has_reply(condition: _Condition) -> _Condition:
    found = sa.exists().where(LATEST_REPLY, condition).correlate(reviews)
    return (reviews.c.last_reply > 0) & found


def _mentions(word: str) -> _Condition:
    in_review, in_reply = (
        table.c.search_text.contains(folded(word), autoescape=True) for table in (reviews, replies)
    )
    return in_review | (reviews.c.review_id == word) | _has_reply(in_reply)


def _mentions_in_queue(word: str) -> _Condition:
    """As `_mentions`. The queue's index has the words of most, so only the rest are read."""
    reply = sa.select(replies.c.search_text).where(LATEST_REPLY).correlate(reviews)
    in_index, in_review, in_reply = (
        text.contains(folded(word), autoescape=True)
        for text in (reviews.c.held_text, reviews.c.search_text, reply.scalar_subquery())
    )
    ids = sa.select(reviews.c.id).correlate(None)
    the_rest = ids.where(LONG_IN_QUEUE, in_review | in_reply)
    return in_index | reviews.c.id.in_(the_rest.union_all(ids.where(reviews.c.review_id == word)))
