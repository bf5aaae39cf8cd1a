"""Whether the writer is likely to do better than the draft, and what it may draw on."""

from collections.abc import Sequence
from dataclasses import replace

from nn.answers.meaning import Match
from nn.drafting.context import ReviewContext
from nn.history.retrieval import wording_key
from nn.reading.reader import ScoredReading
from rejoinder.answers import Answer, AnswerKind
from rejoinder.reading import NO_SUBJECTS
from rejoinder.reasons import Reason
from rejoinder.records import Basis, BasisKind, Choice, Source

_MOST_PAST_REPLIES = 6
_DOES_NOT_FIT = frozenset(Reason) - {Reason.NEW_STARTER, Reason.NO_HISTORY, Reason.LOW_STARS}


def for_the_writer(
    choice: Choice,
    reading: ScoredReading,
    context: ReviewContext | None,
    match: Match | None,
    answers: Sequence[Answer],
) -> Choice:
    """`answers` are the nearest. During an incident, only the team's own words will do."""
    sources = (*(answer.basis for answer in answers), *_past_replies(choice, context))
    is_incident = match is not None and match.answer.kind is AnswerKind.INCIDENT
    is_wanted = bool(reading.review.full_text) and not is_incident and _helps(choice, reading)
    return replace(choice, sources=sources, wants_writer=is_wanted)


def _helps(choice: Choice, reading: ScoredReading) -> bool:
    if choice.draft is None or _DOES_NOT_FIT.intersection(choice.reasons):
        return True
    raised = {subject.start for subject in reading.subjects if subject.id not in NO_SUBJECTS}
    if len(raised) > 1 or choice.draft.answer:
        return len(raised) > 1
    is_starter = choice.draft.source is Source.SAVED
    if not raised:  # The filter then passes any reply in the right tone, whatever it goes on about.
        return not (reading.is_plain_praise or is_starter)
    return is_starter or choice.wants_writer  # That is, the filter finds it generic.


def _past_replies(choice: Choice, context: ReviewContext | None) -> list[Basis]:
    """The candidates' own, which the filter ranked, and then those on the review's topic."""
    if context is None:
        return []
    history = context.history
    firsts = (basis for one in choice.candidates for basis in one.rests_on[:1])
    ranked = [basis.id for basis in firsts if basis.kind is BasisKind.PAST_REPLY]
    on_topic = {wording_key(t): t for t in context.on_topic if t not in context.personal}
    ids = dict.fromkeys([*ranked, *map(history.last_sent_to, on_topic.values())])
    return [Basis(BasisKind.PAST_REPLY, id_) for id_ in list(ids)[:_MOST_PAST_REPLIES]]
