"""Reasons to hold a review, whatever its draft says."""

from collections.abc import Iterator

import numpy as np

from nn.drafting.context import Case
from nn.reading.concerns import AMOUNT, SENSITIVE
from nn.reading.phrases import mentions_any
from nn.reading.reader import Reading
from rejoinder.reasons import Reason
from rejoinder.settings.policy import AppPolicy

# How close the nearest past review must be, by length in words: a story needs a closer one.
_WORDS, _FAMILIAR_COSINES = (6, 30), (0.22, 0.4)
_LONGEST_PRAISE_WORDS = 80


def reasons_in_words(reading: Reading, policy: AppPolicy) -> list[Reason]:
    """The reasons that need no history."""
    kinds = [kind for kind in _sensitive_kinds(reading) if kind not in policy.guards_off]
    reasons = [Reason.SENSITIVE, *kinds] if kinds else []
    review = reading.review
    if _stars_contradict_words(reading):
        reasons.append(Reason.MIXED_SIGNALS)
    if (review.rating or 1) < policy.hold_below_stars:
        reasons.append(Reason.LOW_STARS)
    if mentions_any(review.full_text, policy.always_hold_words):
        reasons.append(Reason.HOLD_WORD)
    return [reason for reason in reasons if reason not in policy.guards_off]


def review_reasons(case: Case, policy: AppPolicy) -> list[Reason]:
    spoken = case.history.languages.union(policy.languages)
    checks = {
        Reason.FOREIGN_LANGUAGE: spoken.isdisjoint(case.reading.languages),
        Reason.UNFAMILIAR: not _is_routine(case),
    }
    failed = [
        reason for reason, holds in checks.items() if holds and reason not in policy.guards_off
    ]
    return reasons_in_words(case.reading, policy) + failed


def _sensitive_kinds(reading: Reading) -> Iterator[Reason]:
    text = reading.review.full_text
    for kind, phrases in SENSITIVE.items():
        # Praise speaks of privacy and refunds too, but never lightly of harm or of courts.
        if reading.is_plain_praise and kind in (Reason.PRIVACY, Reason.MONEY):
            continue
        sum_in_a_complaint = kind is Reason.MONEY and reading.mood < 0.5 and AMOUNT.found_in(text)
        if sum_in_a_complaint or phrases.found_in(text):
            yield kind


def _stars_contradict_words(reading: Reading) -> bool:
    if reading.query.stars == 5:
        return reading.mood < 0.35
    return reading.query.stars == 1 and reading.is_plain_praise


def _is_routine(case: Case) -> bool:
    """Plain praise, or much like a review that the team has answered. A story of its own isn't."""
    length = len(case.reading.query.terms)
    if not case.matches:
        return False
    if case.reading.is_plain_praise:
        return length <= _LONGEST_PRAISE_WORDS
    return bool(case.closest >= np.interp(length, _WORDS, _FAMILIAR_COSINES))
