"""Replies that a person has written out beforehand: pins and starters.

Neither the filter nor the guards on a model's wording judge them. The guards on the review do.
"""

from dataclasses import replace

from nn.drafting.context import ReviewContext
from nn.drafting.pin_matching import is_pinned
from nn.guards.rules import reasons_in_words
from nn.reading.reader import Reading
from rejoinder.reasons import Reason
from rejoinder.records import Basis, BasisKind, Candidate, Choice, Source
from rejoinder.reply_check import faults_in
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.language import language_of
from rejoinder.text.phrases import Phrases, mentions_any
from rejoinder.voice import Pin, Starter, Voice

_FEW_REPLIES = 20
# Past these lengths a review tells a story, which may hold trouble that no word list names.
_ROUTINE_WORDS, _ROUTINE_PRAISE_WORDS = 40, 80

_BILLING = Phrases(
    r"(?:subscri|billing|billed|charg(?:ed|es)|refund|paywall)",
    r"(?:pric(?:e|ing)|expensive|overpriced)",
    r"(?:payment|purchase|renew|invoice|free trial|fees?\b|paid\b|pay(?:ing)?\b|costs?\b|costly)",
)
_FAULT = Phrases(
    r"(?:crash|bug|glitch|error|freez|froze|broke|stuck|fail|lag|slow|fix\b|problem|issue)",
    r"(?:not|doesnt|dont|wont|cant|cannot|stopped|unable to)"
    r" (?:work|open|load|log|sign|sync|start)",
)
_WISH = Phrases(
    r"(?:add\b|adding|wish|suggest|feature request|(?:an?|the|no) option|bring back|if only)",
    r"(?:would|itd|will) (?:\w+ )?be (?:\w+ )?(?:nice|great|good|better|cool|perfect)",
    r"(?:would|id) (?:\w+ )?(?:love|like)",
    r"(?:needs?|should have|could use|missing) (?:an?|more)\b",
    r"please (?:make|allow|support|include)",
)


def with_prewritten(
    reading: Reading,
    context: ReviewContext | None,
    learned: Choice,
    voice: Voice,
    policy: AppPolicy,
) -> Choice:
    """A pin comes before what was learned. A starter stands in where too little was."""
    review = reading.review
    if pin := next((pin for pin in voice.pins if is_pinned(review, pin)), None):
        return _ahead_of(learned, pinned(pin, reading, voice, policy))
    if context is None:
        return _ahead_of(learned, _starter(reading, voice, policy, Reason.NO_HISTORY))
    at_these_stars = context.history.stars[review.rating] if review.rating else _FEW_REPLIES
    if not at_these_stars:
        return _ahead_of(learned, _starter(reading, voice, policy))
    # The first few replies mustn't silence an approved starter where they have nothing to add.
    adds_nothing = reading.is_plain_praise or Reason.UNFAMILIAR in learned.reasons
    if at_these_stars < _FEW_REPLIES and learned.reasons and adds_nothing:
        starter = _starter(reading, voice, policy)
        if not starter.reasons:
            return _ahead_of(learned, starter)
    return learned


def pinned(pin: Pin, reading: Reading, voice: Voice, policy: AppPolicy) -> Choice:
    return _prewritten(pin.text, Basis(BasisKind.PIN, str(pin.id)), reading, voice, policy)


def _prewritten(
    template: str, basis: Basis, reading: Reading, voice: Voice, policy: AppPolicy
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
    reasons = reasons_in_words(reading, policy)
    reasons += [why for why, holds in checks.items() if holds and why not in policy.guards_off]
    return Choice((Candidate(text, Source.SAVED, (basis,)),), tuple(reasons), confidence=1.0)


def starter_for(reading: Reading) -> Starter:
    text, stars = reading.review.full_text, reading.review.rating
    is_high = stars >= 4 if stars else reading.is_plain_praise
    is_content = not reading.complaints and (is_high or reading.is_plain_praise)
    if _BILLING.found_in(text) and not is_content:
        kind = "billing"
    elif _WISH.found_in(text) and not _FAULT.found_in(text):
        kind = "wish"
    else:
        kind = "praise" if is_content else "fault"
    return Starter(f"{kind}-{'high' if is_high else 'low'}")


def _starter(reading: Reading, voice: Voice, policy: AppPolicy, *why_new: Reason) -> Choice:
    starter = starter_for(reading)
    template = voice.starter(starter)
    choice = _prewritten(template, Basis(BasisKind.STARTER, starter), reading, voice, policy)
    reasons = choice.reasons
    longest = _ROUTINE_PRAISE_WORDS if reading.is_plain_praise else _ROUTINE_WORDS
    if len(reading.query.terms) > longest and Reason.UNFAMILIAR not in policy.guards_off:
        reasons += (Reason.UNFAMILIAR,)
    if template in voice.approved:
        return replace(choice, reasons=reasons)
    return replace(choice, reasons=(*reasons, *why_new, Reason.NEW_STARTER), confidence=0.0)


def _ahead_of(learned: Choice, written: Choice) -> Choice:
    """What was learned is still offered, all but the weakest of several."""
    offered = learned.candidates[:-1] or learned.candidates
    return replace(written, candidates=(*written.candidates, *offered), model_id=learned.model_id)
