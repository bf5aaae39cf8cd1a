"""Replies that have gone out: who wrote each, flagging a bad one, and correcting it."""

from dataclasses import dataclass

import sqlalchemy as sa

from rejoinder.answers import Answer, answer_id
from rejoinder.ledger.answers.learning import learn_from_mark
from rejoinder.ledger.database import Row, Transaction
from rejoinder.ledger.desk.browse import Filter
from rejoinder.ledger.desk.queue import StaleActionError, checked_reply_to, entry_of, lock_review
from rejoinder.ledger.learning.history import record_changes
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.entries import Entry, Reply
from rejoinder.ledger.reviews.lookup import has_key, read_entry, select_entries
from rejoinder.ledger.schema.desk import flags
from rejoinder.ledger.schema.reviews import drafts, history, replies, reviews
from rejoinder.ledger.schema.states import State
from rejoinder.ledger.trust import verdicts
from rejoinder.ledger.trust.router import RoutedPart
from rejoinder.ledger.trust.verdicts import MARKED_WRONG
from rejoinder.records import Origin, ReviewKey


@dataclass(frozen=True)
class SentReply:
    number: int
    reply: Reply
    model_id: str | None
    flagged_by: str | None


class Posted(RoutedPart):
    def replies(self, key: ReviewKey) -> list[SentReply]:
        """Oldest first, each with the model that drafted for its revision."""
        draft = (drafts.c.review_pk == reviews.c.id) & (drafts.c.revision == replies.c.revision)
        flag = (flags.c.review_pk == reviews.c.id) & (flags.c.reply_number == replies.c.number)
        query = (
            sa.select(replies, drafts.c.model_id, flags.c.actor.label("flagged_by"))
            .select_from(replies.join(reviews).outerjoin(drafts, draft).outerjoin(flags, flag))
            .where(has_key(key))
            .order_by(replies.c.number)
        )
        return [
            SentReply(
                row.number,
                Reply(row.text, Origin(row.origin), row.revision, row.actor, row.replied_at),
                row.model_id,
                row.flagged_by,
            )
            for row in self._database.fetch(query)
        ]

    def flag(self, key: ReviewKey, *, actor: str, number: int | None = None) -> None:
        """Mark the latest reply as bad: a draft gets that verdict, a person's words leave history.

        With `number`, it is refused unless that is still the latest.
        """
        with self._database.write() as transaction:
            review = _lock_replied(transaction, key, number, State.POSTED, State.ANSWERED)
            about = {"review_pk": review.id, "reply_number": review.last_reply}
            flagging = transaction.insertion(flags).on_conflict_do_nothing().returning(flags)
            if not transaction.insert(flagging, [{**about, "actor": actor, "at": transaction.now}]):
                raise StaleActionError("This reply is flagged already.")
            entry = entry_of(transaction, review)
            reply = entry.reply
            assert reply
            for candidate in entry.candidates:
                if candidate.says(reply.text):
                    learn_from_mark(transaction, review, candidate)
            verdicts.judge(
                transaction, review.id, reply.revision, reply.text, good=False, actor=actor
            )
            transitions.append_events(transaction, [review.id], actor=actor, note="Flagged as bad.")
            if transaction.execute(sa.select(history).filter_by(**about)).first():
                record_changes(transaction, {review.id: None})

    def given(self, answer: Answer) -> list[Entry]:
        """The reviews that still read as they did when they got it, word for word as drafted."""
        query = select_entries().where(
            Filter(app_id=answer.app_id, state=State.POSTED).condition(),
            replies.c.revision == reviews.c.revision,
            replies.c.text == drafts.c.text,
            sa.cast(drafts.c.candidates, sa.Text).contains(f'"{answer.id}.'),
            ~MARKED_WRONG,
        )
        entries = map(read_entry, self._database.fetch(query.order_by(reviews.c.id)))
        return [entry for entry in entries if answer_id(entry.candidates[0]) == answer.id]

    def correct(
        self,
        key: ReviewKey,
        text: str,
        *,
        actor: str,
        number: int | None = None,
        in_place_of: Reply | None = None,
    ) -> None:
        """Post new words in place of our reply. That alone is no verdict on the old ones.

        `in_place_of` is for news that many are sent, which history never learns.
        """
        with self._database.write() as transaction:
            review = _lock_replied(transaction, key, number, State.POSTED)
            entry = entry_of(transaction, review)
            app = self._router.app_states(transaction, [key.app_id])[key.app_id]
            text = checked_reply_to(entry, text, app)
            if entry.reply and entry.reply.text == text:
                raise StaleActionError("That is the reply that is posted already.")
            if in_place_of and (entry.reply, entry.revision) != (in_place_of, in_place_of.revision):
                raise StaleActionError("This review or its reply has changed meanwhile.")
            origin = Origin.APPROVED if in_place_of or entry.was_drafted(text) else Origin.EDITED
            transitions.approve(
                transaction, self._destinations, [transitions.Approval(review, text, origin)], actor
            )
            learned = review.last_reply + 1 if origin.is_history else None
            record_changes(transaction, {review.id: learned})


def _lock_replied(
    transaction: Transaction, key: ReviewKey, number: int | None, *states: State
) -> Row:
    review = lock_review(transaction, key)
    if number is not None and review.last_reply != number:
        raise StaleActionError("This reply has been replaced meanwhile.")
    if review.state not in states:
        raise StaleActionError(
            f"Review {key.review_id} has no reply of ours to change: it is {review.state}."
        )
    return review
