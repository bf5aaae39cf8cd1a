"""Connections to the stores, and the requests that count against their quotas."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "store_connection",
        sa.Column("app_id", sa.String(), primary_key=True),
        sa.Column("store", sa.String(), nullable=False),
        sa.Column("key_file", sa.String(), nullable=False),
        sa.Column("key_id", sa.String()),
        sa.Column("issuer_id", sa.String()),
        sa.Column("posting", sa.Boolean(), nullable=False),
        sa.Column("connected_at", _MOMENT, nullable=False),
        sa.Column("answer_from", _MOMENT, nullable=False),
        sa.Column("poll_due_at", _MOMENT, nullable=False),
        sa.Column("polled_at", _MOMENT),
        sa.Column("reread_at", _MOMENT),
        sa.Column("bookmark", sa.String()),
        sa.Column("problem", sa.String()),
    )
    op.create_table(
        "store_call",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("quota", sa.String(), nullable=False),
        sa.Column("is_pause", sa.Boolean(), nullable=False),
        sa.Column("until", _MOMENT, nullable=False),
    )
    op.create_index("store_call_of_quota", "store_call", ["quota", "is_pause", "until"])
