"""Reviews wait for a draft app by app, so that apps can take turns."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    where = sa.text("state IN ('received', 'drafting')")
    op.drop_index("review_to_draft", "review")
    op.create_index(
        "review_to_draft",
        "review",
        ["synthetic", "app_id", "queued_at", "id"],
        sqlite_where=where,
        postgresql_where=where,
    )
