"""Reading the files named on a command line."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ingest.files import DateOrder, ReviewFile, read_reviews
from ops.actions.wording import counted
from ops.cli.output import note
from rejoinder.errors import UserError

if TYPE_CHECKING:
    from rejoinder.ledger import Ledger

_REJECTS_SHOWN = 20


def read_files(
    paths: Sequence[Path],
    app_id: str | None = None,
    columns: Sequence[str] | None = None,
    date_order: DateOrder | None = None,
    *,
    ignore_replies: bool = False,
) -> ReviewFile:
    """All the files as one, so a fault in any of them stops a command before it has begun."""
    headers = dict(map(_field_and_header, columns or ()))
    files = [
        read_reviews(
            path,
            app_id=app_id,
            columns=headers,
            date_order=date_order,
            ignore_replies=ignore_replies,
        )
        for path in paths
    ]
    rejected = [row for file in files for row in file.rejected]
    for row in rejected[:_REJECTS_SHOWN]:
        note(f"{row.file}, line {row.line}: {row.reason}")
    if len(rejected) > _REJECTS_SHOWN:
        note(f"...and {counted(len(rejected) - _REJECTS_SHOWN, 'more bad row')}.")
    return ReviewFile(
        reviews=[review for file in files for review in file.reviews],
        rejected=rejected,
        without_text=sum(file.without_text for file in files),
    )


def keep_rejected(ledger: "Ledger", read: ReviewFile) -> None:
    from rejoinder.ledger import Reject

    ledger.rejects.keep(
        [
            Reject(row.file, f"line {row.line}", row.reason, row.raw.encode(errors="replace"))
            for row in read.rejected
        ]
    )


def _field_and_header(option: str) -> tuple[str, str]:
    field, _, header = option.partition("=")
    if not (field.strip() and header.strip()):
        raise UserError(f"--column takes FIELD=HEADER, such as text=Comment, not {option!r}.")
    return field.strip(), header.strip()
