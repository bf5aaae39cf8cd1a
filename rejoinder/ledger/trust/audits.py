"""Reading what people made of the audits, and of other drafts."""

from sys import intern
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.evidence import Outcome
from rejoinder.ledger.database import Transaction
from rejoinder.ledger.reviews.entries import read_reasons
from rejoinder.ledger.schema.desk import verdicts
from rejoinder.ledger.schema.reviews import drafts, replies, reviews
from rejoinder.ledger.schema.states import State
from rejoinder.ledger.schema.trust import audits
from rejoinder.reasons import WOULD_BE_POSTED, Reason
from rejoinder.records import Origin, Source

# A draft that was held for nothing else would be posted, on some threshold and in some mode.
_NO_FAULT = {Reason.LOW_CONFIDENCE, *WOULD_BE_POSTED}
_AT_ONCE = 2_000  # Every worker reads them all, so each has to be small.


class Audit(NamedTuple):
    id: int
    app_id: str
    model_id: str | None
    by_writer: bool
    outcome: Outcome


class Scored(NamedTuple):
    """A recent draft. `failed` is None unless a person has judged it."""

    confidence: float
    is_sound: bool
    is_confident: bool
    failed: bool | None


def read_audits(transaction: Transaction) -> list[Audit]:
    """In the order drawn. Outcomes aren't stored, so an undo or a later flag changes them too."""
    draft = (drafts.c.review_pk == audits.c.review_pk) & (drafts.c.revision == audits.c.revision)
    is_held = (reviews.c.state == State.HELD) & (reviews.c.revision == audits.c.revision)
    outcome = sa.case(
        (verdicts.c.good.is_(False), Outcome.FAILED.value),
        (verdicts.c.good.is_(True), Outcome.PASSED.value),
        (drafts.c.candidate_id.is_distinct_from(audits.c.candidate_id), Outcome.LOST.value),
        (is_held, Outcome.WAITING.value),
        (_was_turned_down(), Outcome.FAILED.value),
        else_=Outcome.LOST.value,
    )
    rows = transaction.execute(
        sa.select(audits.c.id, reviews.c.app_id, audits.c.model_id, audits.c.by_writer, outcome)
        .select_from(audits.join(reviews).outerjoin(drafts, draft))
        .outerjoin(verdicts, _verdict_on(audits))
        .order_by(audits.c.id)
        .execution_options(yield_per=_AT_ONCE)
    )
    return [
        Audit(id_, intern(app), model and intern(model), writer, Outcome(word))
        for id_, app, model, writer, word in rows
    ]


def read_scored(transaction: Transaction, app_id: str, limit: int) -> list[Scored]:
    """The app's latest drafts but the writer's, judged as audits are, drawn or not."""
    failed = sa.case(
        (verdicts.c.good.is_not(None), ~verdicts.c.good), (_was_turned_down(), sa.true())
    )
    rows = transaction.execute(
        sa.select(drafts.c.confidence, drafts.c.reasons, failed)
        .select_from(drafts.join(reviews).outerjoin(verdicts, _verdict_on(drafts)))
        .where(reviews.c.app_id == app_id, ~reviews.c.synthetic)
        .where(drafts.c.candidates[0]["source"].as_string().is_distinct_from(Source.WRITER))
        .order_by(drafts.c.review_pk.desc())
        .limit(limit)
    )
    return [
        Scored(
            confidence,
            _NO_FAULT.issuperset(read_reasons(reasons)),
            Reason.LOW_CONFIDENCE not in read_reasons(reasons),
            None if judged is None else bool(judged),
        )
        for confidence, reasons, judged in rows
    ]


def _verdict_on(table: sa.Table) -> sa.ColumnElement[bool]:
    return sa.and_(*(column == table.c[column.name] for column in verdicts.primary_key))


def _was_turned_down() -> sa.ColumnElement[bool]:
    """A person here dismissed the review, or sent other words than the draft's."""
    other_words = sa.exists().where(
        replies.c.review_pk == drafts.c.review_pk,
        replies.c.revision == drafts.c.revision,
        replies.c.origin != Origin.IMPORTED,
        replies.c.text != drafts.c.text,
    )
    dismissed = (reviews.c.state == State.DISMISSED) & (reviews.c.revision == drafts.c.revision)
    return dismissed | other_words.correlate(drafts)
