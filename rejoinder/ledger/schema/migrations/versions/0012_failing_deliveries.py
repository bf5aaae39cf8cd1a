"""Since when a delivery fails, and which failed ones are still wanted."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

# Any other that failed belongs to a review that has moved on, or was escalated again.
_STILL_WANTED = """
    EXISTS (
        SELECT 1 FROM review
        WHERE review.id = delivery.review_pk AND review.revision = delivery.revision
        AND review.state = 'held'
        AND review.last_reply = COALESCE(delivery.reply_number, review.last_reply)
    )
    AND NOT EXISTS (
        SELECT 1 FROM delivery AS later
        WHERE later.review_pk = delivery.review_pk AND later.destination = delivery.destination
        AND later.kind = delivery.kind AND later.id > delivery.id
    )
"""


def upgrade() -> None:
    op.add_column("delivery", sa.Column("failing_since", sa.DateTime(timezone=True)))
    op.execute(
        "UPDATE delivery SET progress = 'cancelled' "
        f"WHERE progress = 'failed' AND NOT ({_STILL_WANTED})"
    )
    failed = sa.text("progress = 'failed'")
    op.create_index(
        "delivery_failed", "delivery", ["destination"], sqlite_where=failed, postgresql_where=failed
    )
