"""Topics, their tags on reviews, pins to them, and surges."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("review", sa.Column("topics", sa.String()))
    op.create_index("review_of_app", "review", ["app_id", "written_at", "id", "rating"])
    op.add_column("pin", sa.Column("topic_id", sa.BigInteger()))
    op.create_table(
        "topic_set",
        sa.Column("app_id", sa.String(), primary_key=True),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("learned_at", _MOMENT),
        sa.Column("reviews", sa.Integer(), nullable=False),
        sa.Column("is_tagged", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "topic",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("app_id", sa.String(), nullable=False),
        sa.Column("wording", sa.JSON(), nullable=False),
        sa.Column("given_name", sa.String()),
        sa.Column("held_by", sa.String()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "surge",
        sa.Column("topic_id", _ID, sa.ForeignKey("topic.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("usual_share", sa.Float(), nullable=False),
        sa.Column("latest", _MOMENT, nullable=False),
        sa.Column("until", _MOMENT, nullable=False),
        sa.Column("ended_by", sa.String()),
    )
