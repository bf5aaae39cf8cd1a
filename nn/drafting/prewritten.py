"""Replies that a person has written out beforehand: pins and starters.

Neither the filter nor the guards on a model's wording judge them. The guards on the review do.
"""

from dataclasses import replace

from nn.drafting.context import ReviewContext
from nn.drafting.pin_matching import is_pinned
from nn.guards.rules import failed, is_obscure, reasons_in_words
from nn.reading.reader import ScoredReading
from rejoinder.reading import Act
from rejoinder.reasons import Reason
from rejoinder.records import Basis, BasisKind, Candidate, Choice, Source
from rejoinder.reply_check import faults_in
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.language import language_of
from rejoinder.text.phrases import mentions_any
from rejoinder.voice import Pin, Starter, Voice

_FEW_REPLIES = 20
_LIKE_A_PAST_REVIEW = 0.3
_BILLING = {"pay_fail", "refund", "charged", "cancel", "price", "paywall", "purchase"}
_WISHES = {"wish", "wish_payment", "dark_mode", "language"}


def with_prewritten(
    reading: ScoredReading,
    context: ReviewContext | None,
    learned: Choice,
    voice: Voice,
    policy: AppPolicy,
) -> Choice:
    """A pin comes before what was learned. A starter stands in where too little was."""
    review = reading.review
    if pin := next((pin for pin in voice.pins if is_pinned(review, reading, pin)), None):
        return _ahead_of(learned, pinned(pin, reading, voice, policy))
    if context is None:
        return _ahead_of(learned, _starter(reading, voice, policy, Reason.NO_HISTORY))
    at_these_stars = context.history.stars[review.rating] if review.rating else _FEW_REPLIES
    if not learned.candidates or (learned.reasons and not at_these_stars):
        return _ahead_of(learned, _starter(reading, voice, policy))
    # The first few replies mustn't silence an approved starter where they have nothing to add.
    adds_nothing = reading.is_plain_praise or context.closest < _LIKE_A_PAST_REVIEW
    if at_these_stars < _FEW_REPLIES and learned.reasons and adds_nothing:
        starter = _starter(reading, voice, policy)
        if not starter.reasons:
            return _ahead_of(learned, starter)
    return learned


def pinned(pin: Pin, reading: ScoredReading, voice: Voice, policy: AppPolicy) -> Choice:
    return _prewritten(pin.text, Basis(BasisKind.PIN, str(pin.id)), reading, voice, policy)


def _prewritten(
    template: str, basis: Basis, reading: ScoredReading, voice: Voice, policy: AppPolicy
) -> Choice:
    review = reading.review
    text = voice.reply(template, review.author, policy)
    theirs = language_of(review.full_text).possible
    in_another_language = language_of(template).possible.isdisjoint(theirs)
    checks = {
        Reason.FOREIGN_LANGUAGE: in_another_language and theirs.isdisjoint(policy.languages),
        Reason.WRONG_LANGUAGE: in_another_language,
        **faults_in(text, policy.reply_limit(review)),
        Reason.BANNED_WORD: mentions_any(text, policy.never_post_words),
    }
    reasons = reasons_in_words(reading, policy) + failed(checks, policy)
    return Choice((Candidate(text, Source.SAVED, (basis,)),), tuple(reasons), confidence=1.0)


def starter_for(reading: ScoredReading) -> Starter:
    stars, main = reading.review.rating, next((subject.id for subject in reading.subjects), None)
    is_high = stars >= 4 if stars else reading.is_plain_praise
    is_content = reading.acts <= {Act.PRAISES} and (is_high or reading.is_plain_praise)
    if is_content:
        kind = "praise"
    elif main in _BILLING:
        kind = "billing"
    elif Act.WISHES in reading.acts and (main in _WISHES or Act.COMPLAINS not in reading.acts):
        kind = "wish"
    else:
        kind = "fault"
    return Starter(f"{kind}-{'high' if is_high else 'low'}")


def _starter(reading: ScoredReading, voice: Voice, policy: AppPolicy, *why_new: Reason) -> Choice:
    starter = starter_for(reading)
    template = voice.starter(starter)
    choice = _prewritten(template, Basis(BasisKind.STARTER, starter), reading, voice, policy)
    checks = {Reason.ALREADY_TRIED: reading.has_tried, Reason.UNFAMILIAR: is_obscure(reading)}
    reasons = (*choice.reasons, *failed(checks, policy))
    if template in voice.approved:
        return replace(choice, reasons=reasons)
    return replace(choice, reasons=(*reasons, *why_new, Reason.NEW_STARTER), confidence=0.0)


def _ahead_of(learned: Choice, written: Choice) -> Choice:
    """What was learned is still offered, all but the weakest of several."""
    offered = learned.candidates[:-1] or learned.candidates
    return replace(written, candidates=(*written.candidates, *offered), model_id=learned.model_id)
