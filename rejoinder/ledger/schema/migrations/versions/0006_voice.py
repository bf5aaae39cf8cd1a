"""Edits to a team's voice, approvals of starter replies, and pinned answers."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "voice_edit",
        sa.Column("app_id", sa.String(), primary_key=True),
        sa.Column("subject", sa.String(), primary_key=True),
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("at", _MOMENT, nullable=False),
    )
    op.create_table(
        "starter_approval",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("app_id", sa.String(), nullable=False),
        sa.Column("template", sa.String(), nullable=False),
        sa.Column("review_pk", _ID, sa.ForeignKey("review.id", ondelete="CASCADE")),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("at", _MOMENT, nullable=False),
    )
    op.create_table(
        "pin",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("app_id", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("phrases", sa.JSON(), nullable=False),
        sa.Column("praise_too", sa.Boolean(), nullable=False),
        sa.Column("until", _MOMENT, nullable=False),
        sa.Column("clear_at", _MOMENT),
        sa.Column("actor", sa.String(), nullable=False),
    )
    op.create_table(
        "pin_example",
        sa.Column("pin_id", _ID, sa.ForeignKey("pin.id", ondelete="CASCADE"), primary_key=True),
        sa.Column(
            "review_pk", _ID, sa.ForeignKey("review.id", ondelete="CASCADE"), primary_key=True
        ),
    )
