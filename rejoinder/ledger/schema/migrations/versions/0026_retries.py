"""The sweep finds what has used up its attempts without reading all that waits."""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    for table, waiting in (
        ("review", "state IN ('received', 'drafting')"),
        ("delivery", "progress IN ('pending', 'sending')"),
    ):
        where = sa.text(f"{waiting} AND attempts > 1")
        op.create_index(
            f"{table}_retried", table, ["attempts"], sqlite_where=where, postgresql_where=where
        )
