"""Which deliveries may be sent now, as conditions on their table."""

from datetime import datetime

import sqlalchemy as sa

from rejoinder.ledger.schema.desk import pause
from rejoinder.ledger.schema.reviews import TO_DELIVER, deliveries, replies, reviews
from rejoinder.ledger.schema.states import STORE_PREFIX, DeliveryState, State
from rejoinder.ledger.schema.stores import store_calls
from rejoinder.records import Origin
from rejoinder.settings import OUTBOX

TO_A_STORE = deliveries.c.destination.startswith(STORE_PREFIX)
ITS_REPLY = (replies.c.review_pk == deliveries.c.review_pk) & (
    replies.c.number == deliveries.c.reply_number
)
_Moment = datetime | sa.BindParameter[datetime]
_other = deliveries.alias("other")


def _exists(*conditions: sa.ColumnElement[bool]) -> sa.Exists:
    return sa.exists().where(*conditions).correlate(deliveries)


HAS_NO_STORE = ~_exists(
    _other.c.review_pk == deliveries.c.review_pk,
    _other.c.reply_number == deliveries.c.reply_number,
    _other.c.destination.startswith(STORE_PREFIX),
)
# With no store, any destination may be the one that makes a reply public. So an automatic reply
# that one of them has, and which can't be held any more, reaches the rest after the pause.
WAITS_FOR_THE_PAUSE = sa.and_(
    _exists(pause.c.actor.is_not(None)),
    _exists(ITS_REPLY, replies.c.origin == Origin.AUTOMATIC),
    _exists(reviews.c.id == deliveries.c.review_pk, reviews.c.state == State.POSTED),
    HAS_NO_STORE,
)


def is_due(now: _Moment) -> sa.ColumnElement[bool]:
    asked_to_wait = sa.select(store_calls.c.quota).where(
        store_calls.c.is_pause, store_calls.c.until > now
    )
    return sa.and_(
        TO_DELIVER,
        deliveries.c.due_at <= now,
        deliveries.c.destination.not_in(asked_to_wait),
        ~_is_behind_an_older_reply(now),
        ~WAITS_FOR_THE_PAUSE,
    )


def _is_behind_an_older_reply(now: _Moment) -> sa.ColumnElement[bool]:
    """One that was withdrawn may still be in flight, and mustn't arrive last."""
    return sa.and_(
        sa.func.coalesce(deliveries.c.reply_number, 0) > 1,
        deliveries.c.destination != OUTBOX,  # It checks its lease while the file is locked.
        _exists(
            _other.c.review_pk == deliveries.c.review_pk,
            _other.c.destination == deliveries.c.destination,
            _other.c.reply_number < deliveries.c.reply_number,
            _other.c.progress == DeliveryState.CANCELLED,
            _other.c.outcome_unknown.is_(True),
            _other.c.due_at > now,
        ),
    )
