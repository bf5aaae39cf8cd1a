"""Modes, audits, refitted filters and the training schedule."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "trust",
        sa.Column("app_id", sa.String(), primary_key=True),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("budget", sa.Float()),
        sa.Column("pool", sa.String()),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("forgotten_to", sa.BigInteger(), nullable=False),
        sa.Column("recount_after", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "audit",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("review_pk", _ID, sa.ForeignKey("review.id", ondelete="CASCADE"), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("model_id", sa.String()),
        sa.UniqueConstraint("review_pk", "revision", name="audited_once"),
    )
    op.create_table(
        "calibration",
        sa.Column("model_id", sa.String(), primary_key=True),
        sa.Column("thresholds", sa.JSON(), nullable=False),
        sa.Column("shift", sa.JSON(), nullable=False),
        sa.Column("verdicts", sa.Integer(), nullable=False),
    )
    op.create_table(
        "chore",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("history_cursor", sa.BigInteger(), nullable=False),
    )
