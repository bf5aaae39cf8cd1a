"""What people do at the desk: claims, undo, verdicts, flags, saved replies and the pause."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOMENT = sa.DateTime(timezone=True)


def _review_pk() -> sa.Column[Any]:
    review = sa.ForeignKey("review.id", ondelete="CASCADE")
    return sa.Column("review_pk", _ID, review, primary_key=True)


def upgrade() -> None:
    _index_the_queue()
    op.create_index("ix_reply_replied_at", "reply", ["replied_at"])
    op.create_table(
        "claim",
        _review_pk(),
        sa.Column("actor", sa.String(), primary_key=True),
        sa.Column("skipped", sa.Boolean(), nullable=False),
        sa.Column("until", _MOMENT, nullable=False),
    )
    op.create_table(
        "undo",
        _review_pk(),
        sa.Column("token", sa.String(), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("reasons", sa.String(), nullable=False),
        sa.Column("reply_number", sa.Integer()),
        sa.Column("learned_before", sa.Integer()),
        sa.Column("until", _MOMENT, nullable=False),
    )
    op.create_table(
        "verdict",
        _review_pk(),
        sa.Column("revision", sa.Integer(), primary_key=True),
        sa.Column("candidate", sa.Integer(), primary_key=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("model_id", sa.String()),
        sa.Column("good", sa.Boolean(), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("at", _MOMENT, nullable=False),
    )
    op.create_table(
        "flag",
        _review_pk(),
        sa.Column("reply_number", sa.Integer(), primary_key=True),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("at", _MOMENT, nullable=False),
    )
    op.create_table(
        "saved_reply",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("app_id", sa.String()),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
    )
    pause = op.create_table(
        "pause",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("actor", sa.String()),
        sa.Column("at", _MOMENT),
    )
    op.bulk_insert(pause, [{"id": 1}])


def _index_the_queue() -> None:
    op.add_column("review", sa.Column("likeness", sa.String()))
    op.drop_index("review_in_queue", "review")
    held = sa.text("state = 'held' AND NOT synthetic")
    for name, columns in {
        "review_in_queue": ["urgency", "written_at", "id", "app_id", "rating", "reasons"],
        "review_alike": ["likeness"],
    }.items():
        covered = [*columns, "state", "synthetic"]
        op.create_index(name, "review", covered, sqlite_where=held, postgresql_where=held)
