"""Reviews and replies keep the folded text that a search compares."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

from rejoinder.text.folding import folded, words_key

revision = "0011"
down_revision = "0010"

_AT_ONCE = 2_000


def upgrade() -> None:
    _add_columns(
        "review",
        search_text=lambda row: folded(f"{row.title} {row.text} {row.author}"),
        words_key=lambda row: words_key(f"{row.title} {row.text}"),
    )
    _add_columns("reply", search_text=lambda row: folded(row.text))
    op.create_index("review_same_words", "review", ["words_key", "written_at"])


def _add_columns(name: str, **columns: Callable[[Any], str]) -> None:
    for column in columns:
        op.add_column(name, sa.Column(column, sa.String(), nullable=False, server_default=""))
    execute = op.get_bind().execute
    table = sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)
    key = list(table.primary_key)
    change = table.update().where(*(part == sa.bindparam(f"its_{part.name}") for part in key))
    page, after = table.select().order_by(*key).limit(_AT_ONCE), [0] * len(key)
    while rows := execute(page.where(sa.tuple_(*key) > tuple(after))).all():
        filled = [
            {f"its_{part.name}": getattr(row, part.name) for part in key}
            | {column: value(row) for column, value in columns.items()}
            for row in rows
        ]
        execute(change, filled)
        after = [getattr(rows[-1], part.name) for part in key]
