"""Excel workbooks: every visible sheet that has our columns."""

import io
import warnings
import zipfile
from collections.abc import Iterator

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from ingest.files.layout import HEADER_SEARCH_ROWS, Layout, Table, header_merit, is_blank
from ingest.files.rows import FileError, Record, check_row_count

_MAX_COLUMNS = 500

_Sheet = list[tuple[int, list[object]]]


def unpacked_size(data: bytes) -> int:
    """The size that the archive declares, which is the most that `zipfile` will unpack."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise FileError("is a workbook that is damaged or cut short; export it again") from error


def read_workbook(data: bytes, layout: Layout) -> Iterator[Record]:
    sheets = _load(data)
    if not sheets:
        raise FileError("is empty")
    headers = {name: _find_header(sheet, layout) for name, sheet in sheets.items()}
    best = max(headers.values(), key=lambda found: header_merit(found[1], layout))[1]
    layout.check(best)
    for name, (position, header) in headers.items():
        # A sheet of notes or totals may share a word with the header, but not most of them.
        fields = layout.fields_in(header)
        if layout.required not in fields or 2 * len(fields) <= len(layout.fields_in(best)):
            continue
        table = Table(header, layout, sheet=name if len(sheets) > 1 else None)
        for line, values in sheets[name][position + 1 :]:
            if table.holds_data(values):
                # Cells can't slip sideways in a sheet, so those past the header are only notes.
                cells = (values + [None] * table.width)[: table.width]
                yield table.record(line, "\t".join(_as_text(values)), cells)


def _as_text(values: list[object]) -> list[str]:
    return ["" if value is None else str(value) for value in values]


def _find_header(sheet: _Sheet, layout: Layout) -> tuple[int, list[str]]:
    candidates = enumerate(_as_text(values) for _, values in sheet[:HEADER_SEARCH_ROWS])
    return max(candidates, key=lambda found: header_merit(found[1], layout))


def _load(data: bytes) -> dict[str, _Sheet]:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            return {name: sheet for name, sheet in _visible_sheets(data) if sheet}
    except FileError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise FileError(
            "is not an xlsx workbook that can be read; unzip it, or save it again as xlsx or CSV"
        ) from error


def _visible_sheets(data: bytes) -> Iterator[tuple[str, _Sheet]]:
    for worksheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        if worksheet.sheet_state != "visible":
            continue
        worksheet.reset_dimensions()  # Some programs declare a size that would hide rows.
        sheet: _Sheet = []
        for line, cells in enumerate(worksheet.iter_rows(values_only=True), start=1):
            check_row_count(line)
            values: list[object] = [
                unescape(cell) if isinstance(cell, str) else cell for cell in cells[:_MAX_COLUMNS]
            ]
            if not is_blank(values):
                sheet.append((line, values))
        yield worksheet.title, sheet
