"""Dead letters, and the models that machines share."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "dead_letter",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("topic", sa.String(), nullable=False),
        sa.Column("partition", sa.Integer(), nullable=False),
        sa.Column("offset", sa.BigInteger(), nullable=False),
        sa.Column("timestamp_ms", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.LargeBinary()),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("stored_at", _MOMENT, nullable=False),
        sa.Column("announce_at", _MOMENT),
        sa.UniqueConstraint("topic", "partition", "offset", "timestamp_ms", name="kept_once"),
    )
    unannounced = sa.text("announce_at IS NOT NULL")
    op.create_index(
        "dead_letter_to_announce",
        "dead_letter",
        ["id"],
        sqlite_where=unannounced,
        postgresql_where=unannounced,
    )
    op.create_table(
        "model",
        sa.Column("model_id", sa.String(), primary_key=True),
        sa.Column("manifest", sa.String(), nullable=False),
        sa.Column("choice", sa.Integer(), nullable=False),
    )
    owner = sa.ForeignKey("model.model_id", ondelete="CASCADE")
    op.create_table(
        "model_part",
        sa.Column("model_id", sa.String(), owner, primary_key=True),
        sa.Column("file", sa.String(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
