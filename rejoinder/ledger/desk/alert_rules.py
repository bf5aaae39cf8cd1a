"""The alerts that follow from the state of the ledger, so that no crash can lose one."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.ledger import Ledger
from rejoinder.ledger.database import Row, Transaction, chunks
from rejoinder.ledger.delivery.unsent import Unsent
from rejoinder.ledger.notifications.channels import CHAT_WEBHOOK
from rejoinder.ledger.reviews.entries import read_reasons
from rejoinder.ledger.schema.access import alerts
from rejoinder.ledger.schema.jobs import WITH_THE_WRITER
from rejoinder.ledger.schema.reviews import IN_QUEUE, TO_DRAFT, reviews
from rejoinder.reasons import SENSITIVE_KINDS, Reason
from rejoinder.settings.sections import AlertSettings

SENSITIVE = "sensitive_reviews"
BACKLOG = "ageing_backlog"
DELIVERY = "failing_destination"
CHAT = "failing_chat"
# A sensitive review's urgency is just its stars, so this reads only the head of the queue's index.
_HELD_AS_SENSITIVE = sa.and_(IN_QUEUE, reviews.c.urgency <= 5)
_ITS_ALERT = (alerts.c.review_pk == reviews.c.id) & (alerts.c.kind == SENSITIVE)
_TO_REPORT = sa.select(reviews.c.id).where(_HELD_AS_SENSITIVE)
_REPORTED = sa.select(alerts.c.review_pk).where(alerts.c.kind == SENSITIVE)
# As two lists of ids. With NOT EXISTS, PostgreSQL would fetch each of those reviews.
_UNREPORTED, _DEALT_WITH = sa.except_(_TO_REPORT, _REPORTED), sa.except_(_REPORTED, _TO_REPORT)
_EXCERPT_LENGTH = 160


class Condition(NamedTuple):
    kind: str
    key: str
    text: str


def lasting_conditions(ledger: Ledger, settings: AlertSettings) -> list[Condition]:
    """The open alerts that aren't about one review, for `status` and `doctor`.

    The destinations are looked at afresh, since no process may be running to watch them.
    """
    stored = [one for one in ledger.alerts.open(about_reviews=False) if one.kind != DELIVERY]
    found = _failing_destinations(ledger, settings)
    found += [Condition(one.kind, one.key, one.text) for one in stored]
    if settings.webhook_url and ledger.alerts.are_stuck(CHAT_WEBHOOK):
        text = "The chat isn't taking alerts. Check alerts.webhook_url."
        found.append(Condition(CHAT, "chat", text))
    for channel in ledger.channels.all():
        if channel.problem and channel.id != CHAT_WEBHOOK:
            text = f"The last message to “{channel.name}” failed. {channel.problem}"
            found.append(Condition(CHAT, channel.id, text))
    return found


def watch_deliveries(ledger: Ledger, settings: AlertSettings) -> None:
    """One alert for each destination, for as long as it fails or lacks what it was to get."""
    told = {one.key for one in ledger.alerts.open(about_reviews=False) if one.kind == DELIVERY}
    for condition in _failing_destinations(ledger, settings):
        ledger.alerts.raise_(*condition)
        told.discard(condition.key)
    for destination in told:
        ledger.alerts.clear(DELIVERY, destination)


def watch_sensitive_reviews(ledger: Ledger) -> None:
    """One alert for each review with an urgent reason, while it is held."""
    with ledger.database.read() as transaction:
        new, over = (
            transaction.connection.scalars(ids).all() for ids in (_UNREPORTED, _DEALT_WITH)
        )
    if not (new or over):
        return
    with ledger.database.write() as transaction:
        transaction.take_turn("alerts")
        is_over = (alerts.c.kind == SENSITIVE) & ~sa.exists().where(_ITS_ALERT, _HELD_AS_SENSITIVE)
        for ids in chunks(over):
            theirs = transaction.among(alerts.c.review_pk, ids)
            transaction.execute(alerts.delete().where(theirs, is_over))
        for ids in chunks(new):
            _report(transaction, ids)


def _report(transaction: Transaction, ids: Sequence[int]) -> None:
    unreported = sa.select(reviews).where(
        transaction.among(reviews.c.id, ids), _HELD_AS_SENSITIVE, ~sa.exists().where(_ITS_ALERT)
    )
    # Locked, so that no excerpt is written after its review was erased.
    locked = unreported.with_for_update(read=True, skip_locked=True)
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
    undrafted = sa.and_(TO_DRAFT, ~reviews.c.synthetic, ~WITH_THE_WRITER)
    for key, waiting, patience, waits_for in (
        ("held", IN_QUEUE, held_for, "a person"),
        ("undrafted", undrafted, undrafted_for, "a drafting worker"),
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


def _failing_destinations(ledger: Ledger, settings: AlertSettings) -> list[Condition]:
    patience = timedelta(minutes=settings.delivery_minutes)
    return [
        Condition(DELIVERY, unsent.destination, text)
        for unsent in ledger.unsent.by_destination()
        if (text := _failure(unsent, patience))
    ]


def _failure(unsent: Unsent, patience: timedelta) -> str | None:
    name, count = unsent.destination, unsent.waiting + unsent.failed
    lacks = f"{name} lacks {'1 delivery' if count == 1 else f'{count:,} deliveries'}"
    if not unsent.is_set_up:
        return (
            f"{lacks}, and is no longer in the settings. "
            f"Put it back, or run `rejoinder deliveries drop {name}`."
        )
    if unsent.failing_for and unsent.failing_for > patience:
        lacks += f", and has been failing for over {_in_words(patience)}"
    elif not unsent.failed:
        return None
    return (
        f"{lacks}. {str(unsent.error).rstrip('.')}. `rejoinder deliveries retry {name}` "
        f"tries again now, and `rejoinder deliveries drop {name}` gives up."
    )


def _describe(review: Row) -> str:
    """No author: a chat message can't be erased from here."""
    told = (*SENSITIVE_KINDS, Reason.ALERT_TERM, Reason.RULE_ALERT)
    kinds = [why.replace("_", " ") for why in read_reasons(review.reasons) if why in told]
    about = ", ".join([review.app_id, *([f"{review.rating}★"] if review.rating else []), *kinds])
    words = f"{review.title} {review.text}".strip()
    return f"{about}: “{words[:_EXCERPT_LENGTH]}{'…' if words[_EXCERPT_LENGTH:] else ''}”"


def _in_words(length: timedelta) -> str:
    minutes = length / timedelta(minutes=1)
    return f"{minutes / 60:g} h" if minutes >= 60 else f"{minutes:g} min"
