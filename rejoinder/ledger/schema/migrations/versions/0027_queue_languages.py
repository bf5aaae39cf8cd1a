"""The queue's own index has languages and countries, since one of them often matches most of it."""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"

_COLUMNS = {
    "review_in_queue": (
        "urgency written_at id app_id rating reasons assignee team_tags queued_at language country"
        " held_subjects held_language held_text snoozed_until state synthetic"
    ),
    "review_details_in_queue": "app_version device os_version id state synthetic",
}


def upgrade() -> None:
    where = sa.text("state = 'held' AND NOT synthetic")
    for name, columns in _COLUMNS.items():
        op.drop_index(name)
        op.create_index(name, "review", columns.split(), sqlite_where=where, postgresql_where=where)
