"""Risk against coverage: what each threshold would have posted of an app's recent drafts."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from rejoinder.ledger.trust.audits import Scored

_POINTS = 20
_FEWEST_JUDGED = 5
_TOPS = (0.1, 0.2, 0.3, 0.4, 0.6, 1.0)


class Point(NamedTuple):
    threshold: float
    coverage: float
    risk: float


@dataclass(frozen=True)
class Curve:
    expected: list[Point]  # By the filter's own confidence.
    found: list[Point]  # By people.
    coverage_now: float
    budget: float

    @property
    def top(self) -> float:
        highest = max(self.budget * 1.2, *(p.risk for p in (*self.expected, *self.found)))
        return next(top for top in _TOPS if top >= highest)


def risk_curve(drafts: Sequence[Scored], budget: float) -> Curve | None:
    """People see few confident drafts and most doubtful ones. So each band of confidence counts
    by its size, not by how many of it were judged, and the line ends where too few were."""
    sound = sorted((d for d in drafts if d.is_sound), key=lambda draft: -draft.confidence)
    if not sound:
        return None
    step = -(-len(sound) // _POINTS)
    expected, found = [], []
    bad, band_start = 0.0, 0
    for end in (*range(step, len(sound), step), len(sound)):
        threshold, coverage = sound[end - 1].confidence, end / len(drafts)
        expected.append(Point(threshold, coverage, 1 - fmean(d.confidence for d in sound[:end])))
        judged = [draft.failed for draft in sound[band_start:end] if draft.failed is not None]
        if len(judged) >= _FEWEST_JUDGED:
            bad, band_start = bad + fmean(judged) * (end - band_start), end
            found.append(Point(threshold, coverage, bad / end))
    return Curve(expected, found, sum(d.is_confident for d in sound) / len(drafts), budget)
