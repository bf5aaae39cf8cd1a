"""The facts of stored reviews, kept ready in blocks so that a report needn't read every review.

Any change to a review clears its `is_counted`. Such reviews are read afresh and take the place of
what their block says, so a report is exact however far behind the blocks are.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from math import nan

import numpy as np
import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction
from rejoinder.ledger.desk.browse import APP_UNINDEXED, of_apps
from rejoinder.ledger.reports import columns
from rejoinder.ledger.reviews.entries import read_tags
from rejoinder.ledger.schema.reports import fact_blocks
from rejoinder.ledger.schema.reviews import ITS_READING, UNCOUNTED, readings, replies, reviews
from rejoinder.ledger.schema.states import FINISHED, State
from rejoinder.ledger.topics.subjects import Subjects
from rejoinder.ledger.trust.router import RoutedPart
from rejoinder.reports.facts import UNREAD, Fact, Facts, seconds_of
from rejoinder.reports.period import Scope
from rejoinder.subjects import subject_of_topic

_BLOCK = 4_096  # Review ids. Changing it takes a migration that clears `is_counted`.
_UNDER_WAY_FOR = timedelta(minutes=10)
_BLOCKS_KEPT = 400  # About 70 MB.
_BLOCKS_IN_A_PART = 8
_loaded: dict[str, Facts] = {}  # By digest.
_FACTS = sa.select(
    reviews.c.id,
    columns.COUNTS,
    columns.FIRST_WRITTEN,
    columns.REPLIED_AT,
    reviews.c.rating,
    columns.STARS_THEN,
    columns.HAS_TEXT,
    readings.c.subjects,
    reviews.c.topics,
    *reviews.c["app_id", "app_version", "country"],
    columns.LANGUAGE,
    reviews.c.state,
    sa.func.coalesce(readings.c.acts, UNREAD),
    replies.c.origin,
    columns.WORDING,
    columns.ANSWER,
    columns.AGENT,
).select_from(reviews.outerjoin(readings, ITS_READING).outerjoin(replies, columns.FIRST_REPLY))


class StoredFacts(RoutedPart):
    _next_block = 0  # In this process's round of counting.

    def of(self, scope: Scope) -> Facts:
        """With subjects as each app's list has them."""
        return self.around(scope).during(scope.period)

    def around(self, scope: Scope) -> Facts:
        """As `of`, but also with all that is waiting or undated, and some more."""
        start, end = (float(np.clip(at, -1e15, 1e15)) for at in seconds_of(scope.period))
        overlaps = (fact_blocks.c.latest >= start) & (fact_blocks.c.earliest < end)
        theirs = of_apps(scope.app_id, scope.within, APP_UNINDEXED)
        with self._database.read() as transaction:
            # In this order, one that is counted in between is found twice rather than never.
            changed = transaction.execute(_FACTS.where(UNCOUNTED, theirs)).all()
            parts = _blocks(transaction, overlaps | fact_blocks.c.in_every_report)
        kept = _updated(parts, changed, scope)
        return kept.as_listed(Subjects(self._router).all())

    def in_parts(self, scope: Scope) -> Iterator[Facts]:
        """For a worker, whose memory mustn't grow with the ledger: none of them is kept.

        They leave out what is under way, and their subjects are yet to be listed.
        """
        behind = _is_behind() & of_apps(scope.app_id, scope.within, APP_UNINDEXED)
        last = self._database.fetch(sa.select(sa.func.max(reviews.c.id))).scalar() or 0
        part = reviews.c.id // (_BLOCK * _BLOCKS_IN_A_PART)
        are_behind = set(self._database.fetch(sa.select(part).where(behind).distinct()).scalars())
        for number, first in enumerate(range(0, last // _BLOCK + 1, _BLOCKS_IN_A_PART)):
            with self._database.read() as transaction:
                query = _FACTS.where(behind, ids_of_block(first, _BLOCKS_IN_A_PART))
                changed = transaction.execute(query).all() if number in are_behind else []
                blocks = _load(transaction, first, _BLOCKS_IN_A_PART)
            yield _updated(blocks, changed, scope).during(scope.period)

    def count_next(self) -> bool:
        """Bring the next block that is behind up to date. False at the end of a round.

        While reviews stream in the newest block is always behind, so only rounds let it rest.
        """
        behind = sa.select(reviews.c.id).where(_is_behind()).order_by(reviews.c.id)
        later = behind.where(reviews.c.id >= self._next_block * _BLOCK)
        if (first := self._database.fetch(later.limit(1)).scalar()) is None:
            self._next_block = 0
            return False
        number = first // _BLOCK
        with self._database.write() as transaction:
            transaction.take_turn("facts")
            # One that is being changed is left for next time, so it never waits with a lock.
            behind = behind.where(ids_of_block(number))
            locked = behind.with_for_update(key_share=True, skip_locked=True)
            if ids := transaction.connection.scalars(locked).all():
                chosen = transaction.among(reviews.c.id, ids)
                changed = transaction.execute(_FACTS.where(chosen)).all()
                transaction.execute(reviews.update().where(chosen).values(is_counted=True))
                _store(transaction, number, _updated(_load(transaction, number), changed, Scope()))
        self._next_block = number + 1
        return True


def ids_of_block(number: int, blocks: int = 1) -> sa.ColumnElement[bool]:
    return reviews.c.id.between(number * _BLOCK, (number + blocks) * _BLOCK - 1)


def recount(transaction: Transaction, ids: Collection[int]) -> None:
    """Make their blocks again. Whatever deletes or erases a real review calls this, last of all."""
    transaction.take_turn("facts")
    for number in {id_ // _BLOCK for id_ in ids}:
        _store(transaction, number, _read(transaction.execute(_FACTS.where(ids_of_block(number)))))


def _is_behind() -> sa.ColumnElement[bool]:
    """Not one that is under way: a worker that found it locked would pass it over, and rest."""
    is_new = reviews.c.queued_at > datetime.now(UTC) - _UNDER_WAY_FOR
    return sa.and_(UNCOUNTED, ~(is_new & reviews.c.state.not_in([*FINISHED, State.HELD])))


def _updated(stored: Sequence[Facts], changed: Sequence[Row], scope: Scope) -> Facts:
    """Of the scope's apps, with the changed reviews in the place of what was stored of them."""
    facts = Facts.joined([*stored, _read(changed)])
    is_stale = np.isin(facts.id, [row.id for row in changed])
    is_stale[sum(map(len, stored)) :] = False
    return facts[facts.app.where(scope.has_app) & ~is_stale]


def _store(transaction: Transaction, number: int, facts: Facts) -> None:
    content = facts.dump()
    is_waiting = facts.state.having(State.HELD)
    is_unread = facts.has_text & ~facts.is_read & facts.state.where(FINISHED.__contains__)
    transaction.execute(fact_blocks.delete().filter_by(number=number))
    transaction.execute(
        fact_blocks.insert().values(
            number=number,
            earliest=float(np.fmin.reduce(facts.written, initial=1e15)),
            latest=float(np.fmax.reduce(facts.written, initial=0)),
            in_every_report=bool((is_waiting | np.isnan(facts.written)).any()),
            has_unread=bool(is_unread.any()),
            digest=hashlib.sha256(content).hexdigest(),
            content=content,
        )
    )


def _load(transaction: Transaction, number: int, blocks: int = 1) -> list[Facts]:
    wanted = fact_blocks.c.number.between(number, number + blocks - 1)
    contents = transaction.connection.scalars(sa.select(fact_blocks.c.content).where(wanted))
    return list(map(Facts.load, contents))


def _blocks(transaction: Transaction, wanted: sa.ColumnElement[bool]) -> list[Facts]:
    """Most never change, so only the content of those that aren't at hand is fetched."""
    at_hand = dict(_loaded)
    content = sa.case((~transaction.among(fact_blocks.c.digest, at_hand), fact_blocks.c.content))
    rows = transaction.execute(sa.select(fact_blocks.c.digest, content).where(wanted))
    found = [(digest, Facts.load(new) if new else at_hand[digest]) for digest, new in rows]
    _loaded.update(found)
    for oldest in list(_loaded)[:-_BLOCKS_KEPT]:
        _loaded.pop(oldest, None)
    return [facts for _, facts in found]


def _read(rows: Iterable[Row]) -> Facts:
    facts = []
    for id_, counts, written, replied, stars, then, has_text, subjects, tags, *words in rows:
        if not counts:
            continue
        wait = (replied - written).total_seconds() if replied and written else nan
        about = [*(subjects or "").split(), *map(subject_of_topic, read_tags(tags))]
        # A reply is before its review if only an edit's date is known.
        times = written.timestamp() // 1 if written else nan, wait // 1 if wait >= 0 else nan
        known = id_, *times, stars or 0, then or 0, has_text, *(word or "" for word in words)
        facts.append(Fact._make((*known, about if has_text else ())))
    return Facts.of(facts)
