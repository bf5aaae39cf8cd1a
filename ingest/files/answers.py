"""A file of answers."""

import ast
import locale
import re
import warnings
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from ingest.files.cells import is_missing, read_store, read_text
from ingest.files.dates import AmbiguousDateError, DateOrder, DateReader, spell_day
from ingest.files.formats import Rows
from ingest.files.layout import Layout
from ingest.files.reviews import RejectedRow
from ingest.files.rows import Row, quoted
from rejoinder.answers import Answer, Example
from rejoinder.errors import UserError
from rejoinder.records import MAX_TEXT_LENGTH, Store

_LANGUAGES = sorted({name[:2] for name in locale.locale_alias if name[2:3] == "_"})
_NUMBERED = [f"example_{number}" for number in range(1, 21)]
_HEADERS = {
    "title": ("name",),
    "reply": ("answer", "response", "text"),
    "examples": ("example", "Example Reviews"),
    "fixed_in": ("Fixed In Version", "Fixed Version"),
    "expires_at": ("expires", "until", "End Date"),
    "platform": ("store",),
    **dict.fromkeys(_NUMBERED, ()),
    **{f"reply_{code}": (f"translations.{code}",) for code in _LANGUAGES},
}
_BETWEEN_EXAMPLES = re.compile(r"[\n|]")


@dataclass(frozen=True)
class AnswerFile:
    answers: list[tuple[Row, Answer]]
    rejected: list[RejectedRow]
    ignored_columns: list[str]


def read_answers(
    path: Path, app_id: str, *, date_order: DateOrder | None = None, encoding: str | None = None
) -> AnswerFile:
    """A fault of the whole file raises `UserError`."""
    rows = Rows(path, Layout(_HEADERS, "reply", {}), encoding)
    dates, answers, rejected = DateReader(rows, date_order, ("expires_at",)), [], []
    for row in rows:
        try:
            answers.append((row, _build(row, app_id, dates)))
        except AmbiguousDateError as error:
            raise UserError(f"{path} line {row.line}: {row.explain(str(error))}") from error
        except (ValueError, OverflowError) as error:
            rejected.append(RejectedRow(str(path), row.line, row.explain(str(error)), row.raw))
    return AnswerFile(answers, rejected, rows.columns.report(()).ignored)


def _build(row: Row, app_id: str, dates: DateReader) -> Answer:
    if row.problem:
        raise ValueError(row.problem)
    cell = row.cells.get
    title, text = (read_text(field, cell(field)) for field in ("title", "reply"))
    if not (title and text):
        raise ValueError(f"has no {'reply' if title else 'title'}")
    examples = [*_listed(cell("examples")), *map(cell, _NUMBERED)]
    return Answer(
        app_id,
        title,
        text,
        tuple(Example(read_text("examples", one)) for one in examples if not is_missing(one)),
        translations={
            field.removeprefix("reply_"): read_text(field, value)
            for field, value in row.cells.items()
            if field.startswith("reply_") and not is_missing(value)
        },
        fixed_in=_fixed_in(cell("fixed_in")),
        store=_platform(cell("platform")),
        until=_end(cell("expires_at"), dates),
    )


def _listed(value: object) -> list[object]:
    """A list, a list as JSON or Python writes it in a cell, or one example on each line."""
    if isinstance(value, str) and re.match(r"""\s*\[\s*["'\]]""", value):
        try:
            with warnings.catch_warnings(action="ignore"):  # An odd backslash does no harm.
                value = ast.literal_eval(value.strip()[:MAX_TEXT_LENGTH])
        except (SyntaxError, TypeError, RecursionError, MemoryError, ValueError) as error:
            raise ValueError("examples: the list is damaged or cut short") from error
    if isinstance(value, list):
        return value
    return [*_BETWEEN_EXAMPLES.split(read_text("examples", value))]


def _fixed_in(value: object) -> str:
    if isinstance(value, date):
        raise ValueError("fixed_in: a spreadsheet made a date of it; save the column as text")
    return "" if is_missing(value) else read_text("fixed_in", value)


def _platform(value: object) -> Store | None:
    try:
        return None if str(value).strip().lower() in ("all", "any", "both") else read_store(value)
    except ValueError:
        raise ValueError(f"platform: {quoted(value)} is neither android nor ios") from None


def _end(value: object, dates: DateReader) -> datetime | None:
    """A day with no time of day is the last that it holds for."""
    if (moment := dates.read("expires_at", value)) is None:
        return None
    moment += timedelta(days=moment.time() == time.min and ":" not in spell_day(value))
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
