"""A file of apps."""

from pathlib import Path

from pydantic import ValidationError

from ingest.files.cells import is_missing, read_id, read_text
from ingest.files.formats import Rows
from ingest.files.layout import Layout
from ingest.files.rows import Row
from rejoinder.errors import UserError, describe_invalid
from rejoinder.records import App


def read_apps(path: Path, *, encoding: str | None = None) -> list[App]:
    """Read names and descriptions. The list is short, so a bad row raises `UserError`."""
    apps = []
    for row in Rows(path, Layout.of_apps(), encoding):
        try:
            apps.append(_build(row))
        except ValueError as error:
            reason = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
            raise UserError(f"{path} line {row.line}: {row.explain(reason)}") from error
    return apps


def _build(row: Row) -> App:
    if row.problem:
        raise ValueError(row.problem)
    app_id = read_id("app_id", row.cells.get("app_id"))
    if not app_id:
        raise ValueError("has no app_id")
    details = {
        field: read_text(field, row.cells[field])
        for field in ("name", "category", "developer", "description")
        if not is_missing(row.cells.get(field))
    }
    return App(app_id=app_id, **details)
