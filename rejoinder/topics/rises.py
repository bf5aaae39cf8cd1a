"""Whether a subject has suddenly become commoner among low-star reviews.

The test is on shares, so more reviews of every kind change nothing. Each recent review is tried as
the start of a rise, by Fisher's exact test against all that came before it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import lgamma
from typing import NamedTuple

Subject = int | str
"""A topic's id, or a term."""

LOW_STARS = 2
FEWEST_REVIEWS = 5
_LEAST_SHARE, _LEAST_ODDS_RATIO = 0.15, 4
# Minus the logarithm of the chance. There are far more terms than topics to be lucky.
_SURPRISE_OF_A_TOPIC, _SURPRISE_OF_A_TERM = 11.5, 16
_LATELY, _STILL_COMING = 30, 3
_CALM_FOR = 100


class Seen(NamedTuple):
    at: datetime
    subjects: frozenset[Subject]  # Empty unless its stars are low.


@dataclass(frozen=True)
class Usual:
    """What was written before the recent reviews."""

    reviews: int
    counts: Counter[Subject]


@dataclass(frozen=True)
class Rise:
    subject: Subject
    positions: Sequence[int]  # Of the recent reviews that have the subject, since it began.
    among: int
    usual_share: float
    surprise: float


def find_rises(
    usual: Usual,
    recent: Sequence[Seen],
    subjects: Collection[Subject],
    after: Mapping[Subject, datetime],
) -> list[Rise]:
    """The most surprising first. A subject's rise must begin after its time in `after`."""
    positions = defaultdict(list)
    for position, seen in enumerate(recent):
        for subject in seen.subjects.intersection(subjects):
            positions[subject].append(position)
    rises = []
    for subject, having in positions.items():
        best = None
        least = _SURPRISE_OF_A_TERM if isinstance(subject, str) else _SURPRISE_OF_A_TOPIC
        for earlier, start in enumerate(having[: 1 - FEWEST_REVIEWS]):
            if subject in after and recent[start].at <= after[subject]:
                continue
            now, among = len(having) - earlier, len(recent) - start
            before, of = usual.counts[subject] + earlier, usual.reviews + start
            if now < _LEAST_SHARE * among or not of:
                continue
            if now * (of - before) <= _LEAST_ODDS_RATIO * before * (among - now):
                continue
            surprise = _ways(among + of, now + before) - _ways(among, now) - _ways(of, before)
            if surprise > least:
                best = Rise(subject, having[earlier:], among, before / of, surprise)
                least = surprise
        if best and not is_over(subject, best.usual_share, recent[best.positions[0] :]):
            rises.append(best)
    return sorted(rises, key=lambda rise: (-rise.surprise, str(rise.subject)))


def goes_on(topic_id: int, usual_share: float, recent: Sequence[Seen]) -> bool:
    count = sum(topic_id in seen.subjects for seen in recent[-_LATELY:])
    raised = min(2 * usual_share, (1 + usual_share) / 2) * len(recent[-_LATELY:])
    return count >= max(_STILL_COMING, raised)


def is_over(subject: Subject, usual_share: float, since: Sequence[Seen]) -> bool:
    """From the reviews since the last sign of a rise."""
    count = sum(subject in seen.subjects for seen in since[-_CALM_FOR:])
    return len(since) >= _CALM_FOR and count <= 1 + usual_share * _CALM_FOR


def _ways(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
