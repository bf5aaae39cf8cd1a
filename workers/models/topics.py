"""Learning each app's topics when that is due, and letting held topics go again."""

import math
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

import structlog

from rejoinder.ledger import Ledger
from rejoinder.ledger.topics.learned import Freshness
from rejoinder.reasons import Reason
from rejoinder.topics import FEWEST_REVIEWS, Tagger, Topic

_log = structlog.get_logger()
_MOST_LEARNED, _MOST_COMPARED = 100_000, 10_000
_SECONDS_TO_START, _REVIEWS_A_SECOND = 5, 2_000  # On one slow core.
_GROWTH, _STALE = 0.2, timedelta(days=7)


def topics_of(ledger: Ledger, app_id: str) -> list[Topic]:
    """Learned first if that is due. An app with few reviews has none."""
    learn_topics(ledger, apps_due(ledger, app_id))
    return ledger.topics.all(app_id)


def apps_due(ledger: Ledger, app_id: str | None = None, *, force: bool = False) -> list[str]:
    """The longest overdue first."""
    never = datetime.min.replace(tzinfo=UTC)
    apps = ledger.topics.freshness(app_id)
    due = [app for app, fresh in apps.items() if force or _is_due(fresh)]
    return sorted(due, key=lambda app: (apps[app].learned_at or never, app))


def learn_topics(
    ledger: Ledger,
    app_ids: Sequence[str],
    on_learned: Callable[[int], object] = lambda _count: None,
    seconds: float = math.inf,
) -> None:
    """An app that would take more than is left of `seconds` waits for another time."""
    deadline = time.monotonic() + seconds - _SECONDS_TO_START
    for app_id in app_ids:
        before = ledger.topics.freshness(app_id).get(app_id)
        if before and time.monotonic() + before.reviews / _REVIEWS_A_SECOND < deadline:
            _learn(ledger, app_id, before)
            ledger.tags.catch_up(app_id)
        on_learned(1)


def redraft_held(ledger: Ledger, topic: Topic, reason: Reason) -> int:
    """Have the reviews that wait for this reason of the topic's decided again; says how many."""
    tagger, waiting = Tagger([topic]), ledger.redrafting.entries(topic.app_id, reason)
    about_it = [entry for entry in waiting if tagger.tag(entry.review.full_text)]
    return ledger.redrafting.redraft(about_it, f"Topic {topic.id} is no longer held.")


def _is_due(fresh: Freshness) -> bool:
    new = fresh.reviews - fresh.reviews_then
    is_stale = fresh.learned_at is None or datetime.now(UTC) - fresh.learned_at >= _STALE
    return new >= FEWEST_REVIEWS and (is_stale or new >= _GROWTH * fresh.reviews_then)


def _learn(ledger: Ledger, app_id: str, before: Freshness) -> None:
    from nn.topics.corpus import read_corpus
    from nn.topics.learning import FEWEST_USES, learn_wordings, successors

    reviews = ledger.tags.reviews_of(app_id, _MOST_LEARNED)
    old = ledger.topics.all(app_id)
    wordings = learn_wordings(read_corpus(reviews, FEWEST_USES, ledger.voices.of(app_id).name))
    texts = [review.full_text for review in reviews[-_MOST_COMPARED:]]
    following = successors(old, wordings, texts)
    new = [wording for wording in wordings if wording not in following.values()]
    ledger.topics.replace(app_id, following, new, before)
    _log.debug("topics_learned", app_id=app_id, reviews=len(reviews), new=len(new))
