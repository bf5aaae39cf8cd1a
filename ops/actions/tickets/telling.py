"""Telling a fixed ticket's reviewers. Only a person starts it, for the reviews that they name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from ops.actions.answers import changing
from ops.actions.answers.checking import LONGEST_TITLE, AnswerCheck
from ops.actions.mistakes import in_field
from ops.actions.voice import any_review, checked_template
from rejoinder.answers import Answer, Example
from rejoinder.errors import NoSuchError, UserError
from rejoinder.installs import require_drafting
from rejoinder.ledger import Entry, Ledger, StaleActionError, State
from rejoinder.ledger.team.bulk import ONE_BY_ONE, Selection, Ticked
from rejoinder.records import ReviewKey
from rejoinder.settings import Settings
from rejoinder.text.language import language_of
from rejoinder.tickets import Ticket, TicketState, is_sensitive

AT_ONCE = 200
_MOST_LOOKED_AT = 5_000
_MOST_EXAMPLES = 10
_OUT_OF_REACH = {
    State.DISMISSED: "Dismissed. Put it back in the inbox first.",
    State.ANSWERED: "Answered elsewhere, so its reply isn't ours to replace.",
    State.IMPORTED: "Imported as history, and not for answering.",
}


class Recipient(NamedTuple):
    entry: Entry
    why_not: str  # Empty if they can be told.


@dataclass(frozen=True)
class Offer:
    ticket: Ticket
    answer: Answer  # Not stored.
    recipients: list[Recipient]  # Those who can be told come first.


def offer_for(
    ledger: Ledger, ticket: Ticket, text: str | None = None, fixed_in: str | None = None
) -> Offer:
    """With the usual words and the ticket's own version, unless others are given."""
    if ticket.state is not TicketState.FIXED:
        raise StaleActionError("This ticket isn't closed as fixed, so there is nothing to tell.")
    fixed_in = ticket.fixed_in if fixed_in is None else fixed_in.strip()
    answer = Answer(
        ticket.tracker.app_id,
        f"Fixed: {ticket.name}"[:LONGEST_TITLE],
        _usual_words(fixed_in) if text is None else text,
        fixed_in=fixed_in,
    )
    members = ledger.tickets.members(ticket.id, _MOST_LOOKED_AT, only_untold=True)
    fixes = answer, replace(answer, fixed_in=ticket.fixed_in)
    languages = language_of(answer.text).possible
    recipients = []
    for entry in (member.entry for member in members):
        has_the_fix = any(fix.is_fixed_for(entry.review) for fix in fixes)
        why_not = (
            "Their version has the fix already." if has_the_fix else _why_not(entry, languages)
        )
        recipients.append(Recipient(entry, why_not))
    return Offer(ticket, answer, sorted(recipients, key=lambda one: bool(one.why_not)))


def tell(
    settings: Settings,
    ledger: Ledger,
    offer: Offer,
    seen: Mapping[str, int],
    *,
    keep: bool,
    actor: str,
) -> int:
    """`seen` has each review's id and revision. Says how many were told.

    With `keep`, the answer is suggested for later reviews like theirs, and never posted by itself.
    """
    ticket, app_id = offer.ticket, offer.ticket.tracker.app_id
    voice = ledger.voices.of(app_id)
    policy = voice.over(ledger.app_settings.of(app_id))
    with in_field("text"):
        checked_template(offer.answer.text, voice, policy, any_review(ledger, app_id))
    examples = [one.entry.review for one in offer.recipients if not one.why_not]
    given = tuple(Example(one.full_text, one.review_id) for one in examples[:_MOST_EXAMPLES])
    answer = AnswerCheck(settings, ledger, app_id).checked(
        replace(offer.answer, examples=given, actor=actor)
    )
    if not seen:
        raise UserError("No review is ticked.")
    if keep and not kept_answer(ledger, ticket):
        require_drafting()
    chosen = [
        entry
        for entry, why_not in offer.recipients
        if not why_not and seen.get(entry.review.review_id) == entry.revision
    ]

    def reply_to(entry: Entry) -> str:
        return voice.reply(answer.text, entry.review.author, policy)

    told: list[ReviewKey] = []
    if waiting := [Ticked(one.review.key, one.revision) for one in chosen if one.reasons]:
        told += ledger.bulk.reply(Selection(waiting, actor), reply_to)
    for entry in (one for one in chosen if one.state is State.POSTED):
        with suppress(UserError):  # It has changed meanwhile, or its store takes less.
            key, old = entry.review.key, entry.reply
            ledger.posted.correct(key, reply_to(entry), actor=actor, in_place_of=old)
            told.append(key)
    if told:
        ledger.tickets.note_told(ticket, [key.review_id for key in told])
        ledger.change_log.record(actor, f"Told {len(told):,} of the fix for {ticket.name}.", app_id)
    # Last, since it sends the waiting reviews that it matches for a new draft.
    if told and keep and not kept_answer(ledger, ticket):
        [stored] = changing.save(settings, ledger, [answer]).answers
        ledger.tickets.note_answer(ticket, stored.id)
    return len(told)


def kept_answer(ledger: Ledger, ticket: Ticket) -> Answer | None:
    with suppress(NoSuchError):
        return ledger.answers.get(ticket.answer_id) if ticket.answer_id else None
    return None


def _usual_words(fixed_in: str) -> str:
    where = f"version {fixed_in}" if fixed_in else "the latest version"
    return (
        f"Hi {{name}}, thank you for telling us about this. We have fixed it in {where}. "
        "Please update the app, and let us know if it still happens."
    )


def _why_not(entry: Entry, languages: frozenset[str]) -> str:
    if entry.state not in (State.HELD, State.POSTED):
        return _OUT_OF_REACH.get(entry.state, "A reply is being drafted or sent. Come back soon.")
    if is_sensitive(entry.reading, entry.decision) or ONE_BY_ONE.intersection(entry.reasons):
        return "It needs a reply of its own."
    if entry.reading and entry.reading.language and entry.reading.language not in languages:
        return "It is in another language. Send again in that one."
    return ""
