"""Each review's reading. The filter's signals change with it, so what the old ones earned goes."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_FEW_AUDITS = 10  # Too few for a certificate on any budget, even if all of them pass later.


def upgrade() -> None:
    _create_readings()
    _clear_refits()
    _lapse_certificates()


def _create_readings() -> None:
    review = sa.ForeignKey("review.id", ondelete="CASCADE")
    op.create_table(
        "reading",
        sa.Column("review_pk", _ID, review, primary_key=True),
        sa.Column("revision", sa.Integer(), primary_key=True),
        sa.Column("language", sa.String()),
        sa.Column("main_subject", sa.String()),
        sa.Column("subjects", sa.String(), nullable=False),
        sa.Column("risks", sa.String(), nullable=False),
        sa.Column("acts", sa.String(), nullable=False),
        sa.Column("sentences", sa.JSON(), nullable=False),
        sa.Column("corrected_by", sa.String()),
        sa.Column("corrected_at", sa.DateTime(timezone=True)),
        sa.Column("removed_risks", sa.String()),
    )
    where = sa.text("corrected_at IS NOT NULL")
    op.create_index(
        "reading_corrected", "reading", ["corrected_at"], sqlite_where=where, postgresql_where=where
    )


def _clear_refits() -> None:
    """Verdicts stay, and count as new for the next refit. A raised threshold only holds more."""
    op.execute("UPDATE calibration SET shift = '[]', verdicts = 0")
    op.execute("DELETE FROM chore WHERE name = 'refit'")


def _lapse_certificates() -> None:
    """As after a change of model: only later audits count, and a suspension stays.

    An app with a few audits, of which none has passed, has earned nothing. Its count goes on.
    """
    earned = (
        "SELECT app_id FROM audit JOIN review ON review.id = audit.review_pk"
        " LEFT JOIN verdict ON verdict.review_pk = audit.review_pk"
        " AND verdict.revision = audit.revision AND verdict.candidate_id = audit.candidate_id"
        f" AND verdict.good GROUP BY app_id HAVING count(good) > 0 OR count(*) > {_FEW_AUDITS}"
    )
    op.execute(
        "INSERT INTO trust (app_id, mode, status, forgotten_to, recount_after)"
        f" SELECT app_id, 'auto', 'uncalibrated', 0, 0 FROM ({earned}) AS earned"
        " WHERE app_id NOT IN (SELECT app_id FROM trust)"
    )
    last = "(SELECT max(id) FROM audit)"
    op.execute(f"UPDATE trust SET recount_after = {last} WHERE app_id IN ({earned})")
    op.execute("UPDATE trust SET status = 'uncalibrated' WHERE status = 'certified'")
