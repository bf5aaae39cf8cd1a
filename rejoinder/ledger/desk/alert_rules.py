"""The alerts that follow from the state of the ledger, so that no crash can lose one."""

from datetime import timedelta

import sqlalchemy as sa

from rejoinder.ledger import Ledger
from rejoinder.ledger.database import Row
from rejoinder.ledger.reviews.entries import read_reasons
from rejoinder.ledger.schema.access import alerts
from rejoinder.ledger.schema.reviews import IN_QUEUE, TO_DRAFT, reviews
from rejoinder.reasons import SENSITIVE_KINDS

SENSITIVE = "sensitive_reviews"
BACKLOG = "ageing_backlog"
# A sensitive review's urgency is just its stars, so this reads only the head of the queue's index.
_HELD_AS_SENSITIVE = sa.and_(IN_QUEUE, reviews.c.urgency <= 5)
_AT_ONCE = 2_000
_EXCERPT_LENGTH = 160


def watch_sensitive_reviews(ledger: Ledger) -> None:
    """One alert for each sensitive review, for as long as it is held."""
    theirs = (alerts.c.review_pk == reviews.c.id) & (alerts.c.kind == SENSITIVE)
    unreported = sa.select(reviews).where(_HELD_AS_SENSITIVE, ~sa.exists().where(theirs))
    dealt_with = (alerts.c.kind == SENSITIVE) & ~sa.exists().where(theirs, _HELD_AS_SENSITIVE)
    with ledger.database.read() as transaction:
        any_change = sa.select(unreported.exists() | sa.select(alerts).where(dealt_with).exists())
        if not transaction.execute(any_change).scalar():
            return
    with ledger.database.write() as transaction:
        transaction.take_turn("alerts")
        transaction.execute(alerts.delete().where(dealt_with))
        # Locked, so that no excerpt is written after its review was erased.
        locked = unreported.limit(_AT_ONCE).with_for_update(read=True, skip_locked=True)
        raised = [
            {
                "kind": SENSITIVE,
                "key": str(row.id),
                "text": _describe(row),
                "review_pk": row.id,
                "raised_at": transaction.now,
            }
            for row in transaction.execute(locked)
        ]
        transaction.insert(alerts, raised)


def watch_backlog(ledger: Ledger, *, held_for: timedelta, undrafted_for: timedelta) -> None:
    for key, waiting, patience, waits_for in (
        ("held", IN_QUEUE, held_for, "a person"),
        ("undrafted", sa.and_(TO_DRAFT, ~reviews.c.synthetic), undrafted_for, "a drafting worker"),
    ):
        with ledger.database.read() as transaction:
            overdue = reviews.c.queued_at < transaction.now - patience
            query = sa.select(sa.func.count()).where(waiting, overdue)
            count = transaction.execute(query).scalar_one()
        if count:
            subject = "1 review has" if count == 1 else f"{count:,} reviews have"
            text = f"{subject} waited over {_in_words(patience)} for {waits_for}."
            ledger.alerts.raise_(BACKLOG, key, text)
        else:
            ledger.alerts.clear(BACKLOG, key)


def _describe(review: Row) -> str:
    """No author: a chat message can't be erased from here."""
    kinds = [reason for reason in read_reasons(review.reasons) if reason in SENSITIVE_KINDS]
    about = ", ".join([review.app_id, *([f"{review.rating}★"] if review.rating else []), *kinds])
    words = f"{review.title} {review.text}".strip()
    return f"{about}: “{words[:_EXCERPT_LENGTH]}{'…' if words[_EXCERPT_LENGTH:] else ''}”"


def _in_words(length: timedelta) -> str:
    minutes = length / timedelta(minutes=1)
    return f"{minutes / 60:g} h" if minutes >= 60 else f"{minutes:g} min"
