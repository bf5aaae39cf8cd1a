"""What delimited text and worksheets share: a header somewhere near the top, and rows under it."""

from collections.abc import Sequence

from ingest.files.layout import Layout
from ingest.files.rows import Row

HEADER_SEARCH_ROWS = 50


def is_blank(values: Sequence[object]) -> bool:
    return all(value is None or not str(value).strip() for value in values)


def header_merit(headers: Sequence[str], layout: Layout) -> tuple[int, int]:
    """Rank a row as the header: above titles, notes and data, it names the most fields."""
    fields = layout.fields_in(headers)
    # With no known name the widest row is the best one to show in the error.
    return len(fields), 0 if fields else sum(map(bool, headers))


class Table:
    def __init__(self, headers: Sequence[str], layout: Layout, sheet: str | None = None) -> None:
        layout.check(headers)
        self.width = len(headers)
        self._headers = [header.strip() for header in headers]
        self._binding = layout.bind(headers)
        required = self._binding.positions[layout.required]
        # A lone cell under a wide header is a footnote, even if it is in the required column.
        self._least_width = max(required + 1, min(self.width - 1, 2))
        self._sheet = sheet

    def holds_data(self, values: Sequence[object]) -> bool:
        """False for an empty row, and for the header again where exports were joined."""
        return not is_blank(values) and any(
            str(value).strip("\ufeff \t") != header
            for value, header in zip(values, self._headers, strict=False)
        )

    def fits(self, values: Sequence[object]) -> bool:
        """Spreadsheets add and drop empty cells at the end of a row, so only those may differ."""
        return len(values) >= self._least_width and is_blank(values[self.width :])

    def row(self, line: int, raw: str, values: Sequence[object]) -> Row:
        if not self.fits(values):
            problem = f"has {len(values)} cells where the header has {self.width}"
            return Row(line, raw, {}, problem, self._sheet)
        padded = [*values, *[None] * (self.width - len(values))]
        return Row(line, raw, self._binding.pick(padded), sheet=self._sheet)
