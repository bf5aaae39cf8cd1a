"""Watching for surges. Each batch is shown to the watch before any of it is decided."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from itertools import chain

import structlog

from rejoinder.ledger import Ledger, LedgerUnavailableError
from rejoinder.ledger.topics.surges import Written
from rejoinder.records import Review
from rejoinder.topics import Surge, Tagger, Topic
from rejoinder.topics.rises import (
    FEWEST_REVIEWS,
    LOW_STARS,
    Rise,
    Seen,
    Subject,
    Usual,
    find_rises,
    goes_on,
    is_over,
)
from rejoinder.topics.terms import terms_in

_log = structlog.get_logger()

_NEWS = timedelta(days=3)  # A store may show a review a day or two after it was written.
_DAY = timedelta(days=1)
_MOST_RECENT, _MOST_USUAL, _FEWEST_USUAL = 300, 600, 60
_READ_RECENT_EVERY, _READ_USUAL_EVERY = timedelta(seconds=5), timedelta(hours=6)
_SHORTLY = timedelta(minutes=10)
_EXPLAINED = 0.75
_TAGGED_AT_ONCE = 2_000


class SurgeWatch:
    """For one thread. All that it remembers is read from the ledger again and again."""

    def __init__(
        self, ledger: Ledger, clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> None:
        self._ledger = ledger
        self._clock = clock
        self._apps: dict[str, _AppWatch] = {}

    def see(self, reviews: Sequence[Review], arrivals: Sequence[datetime]) -> None:
        """Start, prolong or end surges, given a batch of stored reviews and when they arrived.

        A failure to watch one app stops neither drafting nor the watch of the others.
        """
        now, news = self._clock(), defaultdict(list)
        for review, arrived in zip(reviews, arrivals, strict=True):
            at = review.updated_at or review.created_at or arrived
            if not review.synthetic and now - _NEWS < at < now + _DAY:
                written = Written(
                    review.review_id, at, review.rating, review.full_text, review.author
                )
                news[review.app_id].append(written)
        taggers: Callable[[], Mapping[str, Tagger]] = cache(self._ledger.topics.taggers)
        for app_id, its_news in news.items():
            watch = self._apps.setdefault(app_id, _AppWatch(self._ledger, app_id))
            try:
                watch.add(its_news)
                if any(map(_is_low, its_news)):
                    watch.check(taggers().get(app_id) or Tagger(()), now)
            except LedgerUnavailableError:
                raise
            except Exception:
                _log.exception("surge_watch_failed", app_id=app_id)
                del self._apps[app_id]  # What it remembers may be the cause.


class _AppWatch:
    def __init__(self, ledger: Ledger, app_id: str) -> None:
        self._ledger = ledger
        self._app_id = app_id
        self._tagger = Tagger(())
        self._usual = Usual(0, Counter())
        self._low_only = True
        self._recent: dict[str, Written] = {}
        self._seen: dict[Written, Seen] = {}
        self._before: dict[Written, Seen] = {}
        self._unfit: set[Subject] = set()
        self._read_usual_at = self._read_recent_at = datetime.min.replace(tzinfo=UTC)

    def add(self, written: Sequence[Written]) -> None:
        self._recent |= {w.review_id: w for w in written if _is_low(w) or not self._low_only}
        if len(self._recent) > 2 * _MOST_RECENT:
            self._trim()

    def check(self, tagger: Tagger, now: datetime) -> None:
        if tagger is not self._tagger and _wordings(tagger) != _wordings(self._tagger):
            self._seen, self._before, self._read_usual_at = {}, {}, now
        self._tagger = tagger
        self._read_recent(now)
        written = self._trim()
        if sum(map(_is_low, written)) < FEWEST_REVIEWS and not any(
            topic.surge and topic.surge.until > now for topic in tagger.topics.values()
        ):
            return
        if now >= self._read_usual_at:
            self._read_usual(now)
            written = self._trim()
        new = [w for w in written if w not in self._seen]
        self._seen = {w: self._seen.get(w) or self._see(w) for w in written}
        recent = [self._seen[w] for w in written]
        # Only a subject of a review that is new here can have begun to rise.
        subjects = set().union(*(self._seen[w].subjects for w in new)) - self._unfit

        surging, after = set(), dict[Subject, datetime]()
        for topic in tagger.topics.values():
            if topic.surge and topic.surge.until > now:
                surging.add(topic.id)
                self._follow(topic, topic.surge, recent, now)
            elif topic.surge:
                after |= dict.fromkeys([topic.id, *topic.wording.weights], topic.surge.latest)
        rises = find_rises(self._usual, recent, subjects - surging, after)
        explained = {n for n, seen in enumerate(recent) if not surging.isdisjoint(seen.subjects)}
        for rise in sorted(rises, key=lambda rise: isinstance(rise.subject, str)):
            if isinstance(rise.subject, int):
                self._start(tagger.topics[rise.subject], rise, recent, now)
            elif len(explained.intersection(rise.positions)) >= _EXPLAINED * len(rise.positions):
                continue
            elif found := self._topic_for(rise, written):
                self._start(found, rise, recent, now)
            else:
                self._unfit.add(rise.subject)
                continue
            explained.update(rise.positions)

    def _read_recent(self, now: datetime) -> None:
        """The ledger also has what other workers took, and what nobody has taken yet."""
        if now >= self._read_recent_at:
            start, end = max(now - _NEWS, self._latest() or now - _NEWS) - _DAY, now + _DAY
            recent = self._ledger.surges.written_between(
                self._app_id, start, end, _MOST_RECENT, low_only=self._low_only
            )
            self._recent = {written.review_id: written for written in recent}
            self._read_recent_at = now + _READ_RECENT_EVERY

    def _read_usual(self, now: datetime) -> None:
        latest = self._latest() or now
        read = partial(self._ledger.surges.written_before, self._app_id, latest - _DAY, _MOST_USUAL)
        before = read(low_only=True)
        # A few complaints can't show what is usual, so a small app's shares are of all reviews.
        low_only = len(before) >= _FEWEST_USUAL
        before = before if low_only else read(low_only=False)
        self._before = {w: self._before.get(w) or self._see(w) for w in before}
        counts = Counter(chain.from_iterable(seen.subjects for seen in self._before.values()))
        self._usual = Usual(len(before), counts)
        is_settled = len(before) >= _FEWEST_USUAL  # Or its history may be yet to be imported.
        self._read_usual_at = now + (_READ_USUAL_EVERY if is_settled else _SHORTLY)
        if low_only != self._low_only:
            self._low_only, self._read_recent_at = low_only, now
            self._read_recent(now)

    def _latest(self) -> datetime | None:
        return max((w.at for w in self._recent.values() if _is_low(w)), default=None)

    def _trim(self) -> list[Written]:
        """Keep the day that ends with the latest low-star review, in order."""
        ordered = sorted(self._recent.values(), key=lambda w: w.at)[-_MOST_RECENT:]
        end = self._latest()
        kept = [w for w in ordered if end and w.at >= end - _DAY]
        self._recent = {w.review_id: w for w in kept}
        return kept

    def _see(self, written: Written) -> Seen:
        if not _is_low(written):
            return Seen(written.at, frozenset())
        subjects = frozenset[Subject](terms_in(written.text)).union(self._tagger.tag(written.text))
        return Seen(written.at, subjects)

    def _follow(self, topic: Topic, surge: Surge, recent: Sequence[Seen], now: datetime) -> None:
        latest = max((seen.at for seen in recent if topic.id in seen.subjects), default=None)
        if is_over(
            topic.id, surge.usual_share, [seen for seen in recent if seen.at > surge.latest]
        ):
            self._ledger.surges.prolong(topic, max(surge.latest, recent[-1].at), until=now, now=now)
        elif (
            latest
            and latest > surge.latest
            and now + _DAY - surge.until >= _SHORTLY
            and goes_on(topic.id, surge.usual_share, recent)
        ):
            self._ledger.surges.prolong(topic, latest, until=now + _DAY, now=now)

    def _topic_for(self, rise: Rise, written: Sequence[Written]) -> Topic | None:
        from nn.topics.new_complaint import outbreak_wording

        assert isinstance(rise.subject, str)
        reviews = [
            Review.model_construct(
                app_id=self._app_id, review_id=w.review_id, text=w.text, author=w.author
            )
            for w in (written[position] for position in rise.positions)
        ]
        wording = outbreak_wording(rise.subject, reviews, self._usual)
        return Topic(self._app_id, wording) if wording else None

    def _start(self, topic: Topic, rise: Rise, recent: Sequence[Seen], now: datetime) -> None:
        first, latest = recent[rise.positions[0]].at, recent[rise.positions[-1]].at
        kind = "low-star reviews" if self._low_only else "reviews"
        text = (
            f"{len(rise.positions)} of the {rise.among} {kind} since {first:%Y-%m-%d %H:%M} UTC "
            f"complain of it, against {rise.usual_share:.0%} before."
        )
        if self._ledger.surges.start(topic, Surge(text, rise.usual_share, latest, now + _DAY), now):
            _log.warning("topic_surge", app_id=self._app_id, topic=topic.name)
            if not topic.id:
                self._ledger.tags.catch_up(self._app_id, _TAGGED_AT_ONCE)


def _is_low(written: Written) -> bool:
    return written.rating is not None and written.rating <= LOW_STARS


def _wordings(tagger: Tagger) -> dict[int, object]:
    return {id_: topic.wording for id_, topic in tagger.topics.items()}
