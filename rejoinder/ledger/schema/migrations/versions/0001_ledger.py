"""Reviews, revisions, drafts, replies, history, deliveries, events, apps and rejects."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOMENT = sa.DateTime(timezone=True)

# Any review may be answered by someone else. One with a reply is reopened only by an edit.
_ALLOWED_MOVE = """
    NEW.state IN (OLD.state, 'answered')
    OR NEW.state = 'received' AND (
        OLD.state NOT IN ('posted', 'answered') OR NEW.revision > COALESCE(NEW.replied_revision, 0)
    )
    OR NEW.state = 'drafting' AND OLD.state = 'received'
    OR NEW.state = 'held' AND OLD.state IN ('drafting', 'approved', 'dismissed')
    OR NEW.state = 'approved' AND OLD.state IN ('drafting', 'held', 'posted')
    OR NEW.state = 'posted' AND OLD.state = 'approved'
    OR NEW.state = 'dismissed' AND OLD.state = 'held'
    OR NEW.state = 'imported' AND OLD.state = 'dismissed'
"""


def upgrade() -> None:
    _create_tables()
    _refuse_impossible_moves()


def _refuse_impossible_moves() -> None:
    refusal = "'a review cannot make this change of state'"
    if op.get_bind().dialect.name == "sqlite":
        action = f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
    else:
        op.execute(
            "CREATE FUNCTION refuse_move() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE check_violation USING MESSAGE = {refusal}; END $$"
        )
        action = "EXECUTE FUNCTION refuse_move()"
    op.execute(
        "CREATE TRIGGER review_moves BEFORE UPDATE OF state ON review "
        f"FOR EACH ROW WHEN (NOT ({_ALLOWED_MOVE})) {action}"
    )


def _create_tables() -> None:
    op.create_table(
        "app",
        sa.Column("app_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("category", sa.String(), nullable=False),
        sa.Column("description", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("app_id"),
    )
    op.create_table(
        "reject",
        sa.Column("id", _ID, nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("position", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.Column("rejected_at", _MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("fingerprint", name="rejected_once"),
    )
    op.create_table(
        "review",
        sa.Column("id", _ID, nullable=False),
        sa.Column("app_id", sa.String(), nullable=False),
        sa.Column("review_id", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("rating", sa.Integer()),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("store", sa.String()),
        sa.Column("created_at", _MOMENT),
        sa.Column("updated_at", _MOMENT),
        sa.Column("synthetic", sa.Boolean(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("reasons", sa.String(), nullable=False),
        sa.Column("urgency", sa.Integer()),
        sa.Column("written_at", _MOMENT, nullable=False),
        sa.Column("queued_at", _MOMENT, nullable=False),
        sa.Column("last_reply", sa.Integer(), nullable=False),
        sa.Column("replied_revision", sa.Integer()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.String()),
        sa.Column("lease_until", _MOMENT),
        sa.CheckConstraint(
            "(state = 'drafting') = (lease_token IS NOT NULL AND lease_until IS NOT NULL)",
            name="leased_while_drafting",
        ),
        sa.CheckConstraint("(state = 'held') = (reasons <> '')", name="held_for_a_reason"),
        sa.CheckConstraint(
            "state IN ('imported', 'received', 'drafting', 'held', "
            "'approved', 'posted', 'dismissed', 'answered')",
            name="known_state",
        ),
        sa.CheckConstraint(
            "state NOT IN ('approved', 'posted', 'answered') OR last_reply > 0", name="has_a_reply"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("review_id", "app_id", name="review_identity"),
    )
    op.create_index(
        "review_in_queue",
        "review",
        ["urgency", "written_at", "id"],
        sqlite_where=sa.text("state = 'held' AND NOT synthetic"),
        postgresql_where=sa.text("state = 'held' AND NOT synthetic"),
    )
    op.create_index(
        "review_to_draft",
        "review",
        ["queued_at", "id"],
        sqlite_where=sa.text("state IN ('received', 'drafting')"),
        postgresql_where=sa.text("state IN ('received', 'drafting')"),
    )
    op.create_table(
        "delivery",
        sa.Column("id", _ID, nullable=False),
        sa.Column("review_pk", _ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("reply_number", sa.Integer()),
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("idempotency_key", sa.String(), nullable=False),
        sa.Column("text", sa.String()),
        sa.Column("reasons", sa.String(), nullable=False),
        sa.Column("progress", sa.String(), nullable=False),
        sa.Column("due_at", _MOMENT, nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.String()),
        sa.Column("outcome_unknown", sa.Boolean(), nullable=False),
        sa.Column("error", sa.String()),
        sa.Column("decided_at", _MOMENT, nullable=False),
        sa.Column("sent_at", _MOMENT),
        sa.CheckConstraint("kind IN ('reply', 'escalation')", name="known_kind"),
        sa.CheckConstraint(
            "progress <> 'sending' OR lease_token IS NOT NULL", name="leased_while_sending"
        ),
        sa.CheckConstraint(
            "progress IN ('pending', 'sending', 'sent', 'failed', 'cancelled')",
            name="known_progress",
        ),
        sa.ForeignKeyConstraint(["review_pk"], ["review.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("review_pk", "idempotency_key", "destination", name="delivered_once"),
    )
    op.create_index(
        "delivery_due",
        "delivery",
        ["destination", "due_at", "id"],
        sqlite_where=sa.text("progress IN ('pending', 'sending')"),
        postgresql_where=sa.text("progress IN ('pending', 'sending')"),
    )
    op.create_table(
        "draft",
        sa.Column("review_pk", _ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("text", sa.String()),
        sa.Column("source", sa.String()),
        sa.Column("reasons", sa.String(), nullable=False),
        sa.Column("confidence", sa.Float(), nullable=False),
        sa.Column("alternatives", sa.JSON(), nullable=False),
        sa.Column("precedents", sa.JSON(), nullable=False),
        sa.Column("model_id", sa.String()),
        sa.Column("drafted_at", _MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["review_pk"], ["review.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("review_pk", "revision"),
    )
    op.create_table(
        "event",
        sa.Column("id", _ID, nullable=False),
        sa.Column("review_pk", _ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("at", _MOMENT, nullable=False),
        sa.Column("actor", sa.String()),
        sa.Column("note", sa.String()),
        sa.ForeignKeyConstraint(["review_pk"], ["review.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("event_of_review", "event", ["review_pk"])
    op.create_table(
        "history",
        sa.Column("review_pk", _ID, nullable=False),
        sa.Column("reply_number", sa.Integer()),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["review_pk"],
            ["review.id"],
        ),
        sa.PrimaryKeyConstraint("review_pk"),
    )
    op.create_index(op.f("ix_history_cursor"), "history", ["cursor"])
    op.create_table(
        "reply",
        sa.Column("review_pk", _ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("actor", sa.String()),
        sa.Column("replied_at", _MOMENT),
        sa.CheckConstraint(
            "origin IN ('imported', 'written', 'edited', 'approved', 'automatic')",
            name="known_origin",
        ),
        sa.ForeignKeyConstraint(["review_pk"], ["review.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("review_pk", "number"),
    )
    op.create_table(
        "revision",
        sa.Column("review_pk", _ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("rating", sa.Integer()),
        sa.Column("updated_at", _MOMENT),
        sa.ForeignKeyConstraint(["review_pk"], ["review.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("review_pk", "revision"),
    )
