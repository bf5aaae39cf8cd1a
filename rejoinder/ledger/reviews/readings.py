"""A review's reading, to and from its row."""

from collections.abc import Sequence

import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction, Values
from rejoinder.ledger.schema.reviews import CORRECTED, ITS_READING, readings, reviews
from rejoinder.ledger.statements import among_given
from rejoinder.reading import Act, Finding, Reading
from rejoinder.reasons import Reason
from rejoinder.routing import Corrected

READING_COLUMNS = tuple(column.label(f"reading_{column.name}") for column in readings.c)
_CORRECTED_AMONG = (
    sa.select(*READING_COLUMNS)
    .select_from(readings.join(reviews, ITS_READING))
    .where(CORRECTED, among_given(readings.c.review_pk))
)


def read_reading(row: Row) -> Reading | None:
    """From a row with `READING_COLUMNS`."""
    if row.reading_revision is None:
        return None
    sentences = iter(row.reading_sentences)
    subjects, risks = (
        tuple(Finding(id_, *next(sentences)) for id_ in ids.split())
        for ids in (row.reading_subjects, row.reading_risks)
    )
    acts = frozenset(map(Act, row.reading_acts.split()))
    return Reading(row.reading_language or "", subjects, risks, acts)


def read_corrected(row: Row) -> Corrected | None:
    if row.reading_corrected_at is None or (reading := read_reading(row)) is None:
        return None
    removed = frozenset(map(Reason, row.reading_removed_risks.split()))
    return Corrected(reading, removed, row.reading_corrected_by)


def corrected_among(transaction: Transaction, ids: Sequence[int]) -> dict[int, Corrected | None]:
    rows = transaction.execute(_CORRECTED_AMONG, {"ids": ids})
    return {row.reading_review_pk: read_corrected(row) for row in rows}


def reading_row(review: Row, reading: Reading) -> dict[str, object]:
    return {
        "review_pk": review.id,
        "revision": review.revision,
        "language": reading.language or None,
        "main_subject": reading.subjects[0].id if reading.subjects else None,
        "subjects": " ".join(subject.id for subject in reading.subjects),
        "risks": " ".join(risk.id for risk in reading.risks),
        "acts": " ".join(sorted(reading.acts)),
        "sentences": [[int(f.start), int(f.end)] for f in (*reading.subjects, *reading.risks)],
    }


def store_readings(transaction: Transaction, rows: Sequence[Values]) -> None:
    """Only the columns that are given change, so a new draft keeps who corrected the reading."""
    transaction.upsert(readings, rows, only_given=True)
