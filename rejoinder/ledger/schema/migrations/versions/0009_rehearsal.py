"""An app's developer, and what keeps synthetic reviews apart from real ones."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("app", sa.Column("developer", sa.String(), nullable=False, server_default=""))
    op.add_column("review", sa.Column("was_synthetic", sa.Boolean()))
    op.drop_index("review_to_draft", "review")
    for name, columns, condition in (
        ("review_to_draft", ["synthetic", "queued_at", "id"], "state IN ('received', 'drafting')"),
        ("review_synthetic", ["queued_at"], "synthetic AND erased_at IS NULL"),
    ):
        where = sa.text(condition)
        op.create_index(name, "review", columns, sqlite_where=where, postgresql_where=where)
