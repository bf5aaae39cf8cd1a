"""Drafts from a team's answers, starters among them.

Neither the filter nor the guards on a model's wording judge them. The guards on the review do.
"""

from dataclasses import replace

from nn.answers.meaning import Certainty, Match
from nn.drafting.context import ReviewContext
from nn.guards.rules import failed, is_obscure, reasons_in_words
from nn.reading.reader import ScoredReading
from rejoinder.answers import Answer, AnswerKind, AnswerStatus
from rejoinder.reading import Act
from rejoinder.reasons import Reason
from rejoinder.records import Basis, BasisKind, Candidate, Choice, Source
from rejoinder.reply_check import faults_in
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.language import language_of
from rejoinder.text.phrases import mentions_any
from rejoinder.voice import Starter, Voice

_FEW_REPLIES = 20
_LIKE_A_PAST_REVIEW = 0.3
_BILLING = {"pay_fail", "refund", "charged", "cancel", "price", "paywall", "purchase"}
_WISHES = {"wish", "wish_payment", "dark_mode", "language"}


def with_prewritten(
    reading: ScoredReading,
    context: ReviewContext | None,
    match: Match | None,
    learned: Choice,
    voice: Voice,
    policy: AppPolicy,
) -> Choice:
    """An answer comes before what was learned. A starter stands in where too little was."""
    if match is None:
        return _or_a_starter(reading, context, learned, voice, policy)
    answered = from_answer(match, reading, voice, policy)
    if match.certainty is Certainty.POSSIBLE:
        return _beside(_or_a_starter(reading, context, learned, voice, policy), answered)
    if answered.draft:
        return _ahead_of(learned, answered)
    # It is the very reply that this reviewer mustn't get, so history mustn't offer it either.
    others = tuple(one for one in learned.candidates if not match.answer.echo_in(one.text))
    instead = _or_a_starter(reading, context, replace(learned, candidates=others), voice, policy)
    return replace(instead, reasons=tuple(dict.fromkeys(answered.reasons + instead.reasons)))


def from_answer(match: Match, reading: ScoredReading, voice: Voice, policy: AppPolicy) -> Choice:
    """With no draft, if the reviewer has the fix already or has followed its steps."""
    answer = match.answer
    against = {
        Reason.REGRESSION: answer.is_fixed_for(reading.review),
        Reason.ALREADY_TRIED: match.was_tried,
    }
    if reasons := failed(against, policy):
        return Choice(reasons=tuple(reasons))
    choice = _drafted(answer, answer.basis, reading, voice, policy)
    unsure = () if match.certainty is Certainty.SURE else (Reason.UNSURE_ANSWER,)
    return replace(choice, reasons=(*choice.reasons, *unsure), confidence=round(match.chance, 4))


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


def _or_a_starter(
    reading: ScoredReading,
    context: ReviewContext | None,
    learned: Choice,
    voice: Voice,
    policy: AppPolicy,
) -> Choice:
    if context is None:
        return _ahead_of(learned, _starter(reading, voice, policy, Reason.NO_HISTORY))
    stars = reading.review.rating
    at_these_stars = context.history.stars[stars] if stars else _FEW_REPLIES
    if not learned.candidates or (learned.reasons and not at_these_stars):
        return _ahead_of(learned, _starter(reading, voice, policy))
    # The first few replies mustn't silence an approved starter where they have nothing to add.
    adds_nothing = reading.is_plain_praise or context.closest < _LIKE_A_PAST_REVIEW
    if at_these_stars < _FEW_REPLIES and learned.reasons and adds_nothing:
        starter = _starter(reading, voice, policy)
        if not starter.reasons:
            return _ahead_of(learned, starter)
    return learned


def _starter(reading: ScoredReading, voice: Voice, policy: AppPolicy, *why_new: Reason) -> Choice:
    starter = starter_for(reading)
    answer = voice.starter_answer(starter)
    choice = _drafted(answer, Basis(BasisKind.STARTER, starter), reading, voice, policy)
    reasons = (*choice.reasons, *failed({Reason.UNFAMILIAR: is_obscure(reading)}, policy))
    if answer.status is AnswerStatus.POSTED:
        return replace(choice, reasons=reasons)
    return replace(choice, reasons=(*reasons, *why_new, Reason.NEW_STARTER), confidence=0.0)


def _drafted(
    answer: Answer, basis: Basis, reading: ScoredReading, voice: Voice, policy: AppPolicy
) -> Choice:
    review, template = reading.review, _in_their_language(answer, reading)
    text = voice.reply(template or answer.text, review.author, policy)
    checks = {
        Reason.FOREIGN_LANGUAGE: not template and reading.languages.isdisjoint(policy.languages),
        Reason.WRONG_LANGUAGE: not template,
        Reason.ALREADY_TRIED: reading.has_tried and answer.kind is not AnswerKind.INCIDENT,
        **faults_in(text, policy.reply_limit(review)),
        Reason.BANNED_WORD: mentions_any(text, policy.never_post_words),
    }
    reasons = reasons_in_words(reading, policy) + failed(checks, policy)
    title = None if answer.kind is AnswerKind.STARTER else answer.title
    draft = Candidate(text, Source.SAVED, (basis,), answer=title)
    return Choice((draft,), tuple(reasons), confidence=1.0)


def _in_their_language(answer: Answer, reading: ScoredReading) -> str | None:
    """A few words could be in any language, and are then taken to be in the answer's own."""
    if not language_of(answer.text).possible.isdisjoint(reading.languages):
        return answer.text
    codes = reading.language, *sorted(reading.languages)
    return next(filter(None, map(answer.translations.get, codes)), None)


def _beside(usual: Choice, possible: Choice) -> Choice:
    """It holds nothing that would be posted, and only goes ahead of an unapproved starter."""
    if not (usual.reasons and possible.draft):
        return usual
    if Reason.NEW_STARTER in usual.reasons:
        return _ahead_of(usual, possible)
    return replace(
        usual, candidates=(*usual.candidates[:1], possible.draft, *usual.candidates[1:3])
    )


def _ahead_of(learned: Choice, written: Choice) -> Choice:
    """What was learned is still offered, all but the weakest of several."""
    offered = learned.candidates[:-1] or learned.candidates
    return replace(written, candidates=(*written.candidates, *offered), model_id=learned.model_id)
