"""Which models were trained on this ledger, whose the pause is, and where retention stands."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_BY_AN_ADMIN = "actor IS NOT NULL AND actor NOT IN (SELECT name FROM account WHERE role <> 'admin')"


def upgrade() -> None:
    for table, column in (("calibration", "trained_here"), ("pause", "by_admin")):
        op.add_column(
            table, sa.Column(column, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.execute(f"UPDATE pause SET by_admin = true WHERE {_BY_AN_ADMIN}")
    _mark_own_models()
    op.create_table(
        "retention",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("checked_to", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )


def _mark_own_models() -> None:
    """Training has always left a calibration, but so has a refit of another ledger's model.

    That one is older than every review here, and a model's id begins with its time in UTC.
    """
    review = sa.table("review", sa.column("queued_at", sa.DateTime(timezone=True)))
    first = op.get_bind().scalar(sa.select(sa.func.min(review.c.queued_at)))
    if first is not None:
        marking = sa.text(
            "UPDATE calibration SET trained_here = true WHERE substr(model_id, 1, 15) >= :first"
        )
        op.execute(marking.bindparams(first=time.strftime("%Y%m%d-%H%M%S", first.utctimetuple())))
