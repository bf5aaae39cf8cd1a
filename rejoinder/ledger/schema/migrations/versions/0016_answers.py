"""Pins and saved replies become answers, and a review keeps the app's version."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column(
        "review", sa.Column("app_version", sa.String(), nullable=False, server_default="")
    )
    _create_tables()
    _copy_pins()
    _copy_saved_replies()
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SELECT setval(pg_get_serial_sequence('answer', 'id'), max(id)) FROM answer")
    for table in ("pin_example", "pin", "saved_reply"):
        op.drop_table(table)


def _create_tables() -> None:
    def pointer(name: str, table: str) -> sa.Column[int]:
        target = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
        return sa.Column(name, _ID, target, primary_key=True)

    texts = "kind", "status", "title", "text", "fixed_in", "proposed_from", "actor"
    documents = "translations", "typed_examples", "phrases"
    op.create_table(
        "answer",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("app_id", sa.String()),
        *(sa.Column(name, sa.String(), nullable=False) for name in texts),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in documents),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("edition", "stamp")),
        sa.Column("topic_id", sa.BigInteger()),
        sa.Column("praise_too", sa.Boolean(), nullable=False),
        sa.Column("store", sa.String()),
        sa.Column("until", _MOMENT),
        sa.Column("clear_at", _MOMENT),
    )
    op.create_index("answer_in_force", "answer", ["app_id", "status", "until", "stamp"])
    op.create_index("answer_to_clear", "answer", ["clear_at"])
    op.create_table(
        "answer_example",
        pointer("answer_id", "answer"),
        pointer("review_pk", "review"),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("fits", sa.Boolean(), nullable=False),
        sa.Column("learned_from", sa.String()),
        sa.Column("learned_at", _MOMENT),
    )
    op.create_index("example_of_review", "answer_example", ["review_pk"])
    op.create_table(
        "answer_vectors",
        pointer("answer_id", "answer"),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )


def _copy(table: str, **values: str) -> None:
    values |= {"edition": "1", "stamp": "id", "fixed_in": "''", "proposed_from": "''"}
    values |= {"translations": "'{}'", "typed_examples": "'[]'", "app_id": "app_id", "text": "text"}
    op.execute(
        f"INSERT INTO answer ({', '.join(values)}) SELECT {', '.join(values.values())} FROM {table}"
    )


def _copy_pins() -> None:
    """Each keeps its id, by which `pin end` names it."""
    kept = "id", "phrases", "topic_id", "praise_too", "until", "clear_at", "actor"
    same = {name: name for name in kept}
    _copy("pin", kind="'incident'", status="'posted'", title="'Pin ' || id", **same)
    op.execute(
        "INSERT INTO answer_example (answer_id, review_pk, revision, fits)"
        " SELECT pin_id, review_pk, revision, true FROM pin_example JOIN review ON id = review_pk"
    )


def _copy_saved_replies() -> None:
    _copy(
        "saved_reply",
        id="id + (SELECT coalesce(max(id), 0) FROM pin)",
        kind="'lasting'",
        status="'suggested'",
        title="name",
        phrases="'[]'",
        praise_too="false",
        actor="''",
    )
