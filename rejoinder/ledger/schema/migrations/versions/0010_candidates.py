"""Candidates get an id and what they rest on. Verdicts and audits name the id."""

import hashlib
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_AT_ONCE = 2_000


def upgrade() -> None:
    op.alter_column("review", "likeness", new_column_name="duplicate_key")
    _upgrade_drafts()
    _upgrade_audits()
    _upgrade_verdicts()


def _id_of(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)


def _upgrade_drafts() -> None:
    op.alter_column("draft", "alternatives", new_column_name="candidates")
    op.alter_column("draft", "precedents", new_column_name="similar_reviews")
    op.add_column("draft", sa.Column("candidate_id", sa.String()))
    # It wasn't kept. True lets a reply that was approved in praise mode go on its way.
    op.add_column(
        "draft", sa.Column("is_praise", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    execute, drafts = op.get_bind().execute, _table("draft")
    key, after = sa.tuple_(*drafts.primary_key), (0, 0)
    drafted = drafts.select().where(drafts.c.text.is_not(None)).order_by(*drafts.primary_key)
    change = drafts.update().filter_by(review_pk=sa.bindparam("pk"), revision=sa.bindparam("rev"))
    while rows := execute(drafted.where(key > after).limit(_AT_ONCE)).all():
        execute(change, [{"pk": r.review_pk, "rev": r.revision, **_candidates(r)} for r in rows])
        after = rows[-1].review_pk, rows[-1].revision
    op.drop_column("draft", "source")


def _candidates(row: Any) -> dict[str, Any]:
    drawn_on = [{"kind": "past_reply", "id": one["review_id"]} for one in row.similar_reviews]
    draft = {"text": row.text, "source": row.source, "rests_on": drawn_on}
    named = [{"id": _id_of(one["text"]), "rests_on": [], **one} for one in (draft, *row.candidates)]
    return {"candidates": named, "candidate_id": named[0]["id"]}


def _upgrade_audits() -> None:
    """One whose draft was marked wrong stays failed, even if its words had changed by then."""
    op.alter_column("audit", "text", new_column_name="candidate_id")
    audits, execute = _table("audit"), op.get_bind().execute
    judged = sa.text(
        "SELECT audit.id, coalesce(verdict.text, audit.candidate_id) FROM audit LEFT JOIN verdict"
        " ON verdict.review_pk = audit.review_pk AND verdict.revision = audit.revision"
        " AND verdict.candidate = 0 AND NOT verdict.good"
    )
    if rows := [{"pk": pk, "candidate_id": _id_of(text)} for pk, text in execute(judged)]:
        execute(audits.update().filter_by(id=sa.bindparam("pk")), rows)


def _upgrade_verdicts() -> None:
    old, latest = _table("verdict"), {}
    for row in op.get_bind().execute(old.select().order_by(old.c.at)).mappings():
        kept = {name: value for name, value in row.items() if name != "candidate"}
        id_ = _id_of(row["text"])
        latest[row["review_pk"], row["revision"], id_] = {"candidate_id": id_, **kept}
    op.drop_table("verdict")
    review = sa.ForeignKey("review.id", ondelete="CASCADE")
    verdicts = op.create_table(
        "verdict",
        sa.Column("review_pk", _ID, review, primary_key=True),
        sa.Column("revision", sa.Integer(), primary_key=True),
        sa.Column("candidate_id", sa.String(), primary_key=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("model_id", sa.String()),
        sa.Column("good", sa.Boolean(), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    )
    op.bulk_insert(verdicts, list(latest.values()))
