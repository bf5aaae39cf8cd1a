"""CSV and TSV, with the separator that the header uses."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from ingest.files.layout import HEADER_SEARCH_ROWS, Layout, Table, header_merit
from ingest.files.rows import Record

_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 20_000
_BAD_QUOTE = "has a quote that isn't closed where its cell ends, or a cell far too long"
_BROKEN_OFF = "is part of a row that is cut short, or broken by a line break outside quotes"


def read_delimited(text: str, layout: Layout) -> Iterator[Record]:
    lines = io.StringIO(text, newline="").readlines()
    candidates = (
        (number, separator, _split(line[:_LONGEST_HEADER], separator))
        for number, line in enumerate(lines[:HEADER_SEARCH_ROWS], start=1)
        for separator in _SEPARATORS
    )
    number, separator, headers = max(candidates, key=lambda found: header_merit(found[2], layout))
    return _Body(lines, separator, Table(headers, layout)).records(start=number)


def _split(line: str, separator: str) -> list[str]:
    """One line's cells, whether or not its quotes are in order."""
    reader = csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True)
    try:
        return next(reader, [])
    except csv.Error:
        return []


def _alike(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two lines look like rows of one table: in some column, a value or a number recurs."""
    return any(
        one.strip() and (one == other or re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other))
        for one, other in zip(first, second, strict=False)
    )


class _Body:
    """The lines under a header. Each ends up in exactly one row, unless it holds no data."""

    def __init__(self, lines: list[str], separator: str, table: Table) -> None:
        self._lines = lines
        self._separator = separator
        self._table = table
        self._padding = re.compile(rf'" +(?={re.escape(separator)}|\r?$)')

    def records(self, start: int) -> Iterator[Record]:
        damaged: list[str] | None = None  # The bad line that later fragments may belong to.
        while start < len(self._lines):
            values, end = self._cells(start)
            raw = "".join(self._lines[start:end]).rstrip("\r\n")
            if values is None:
                damaged = _split(raw, self._separator)
                yield Record(start + 1, raw, problem=_BAD_QUOTE)
            elif not self._table.holds_data(values):
                pass
            elif len(values) < self._table.width and (
                (damaged and not _alike(damaged, values)) or self._breaks_off(values, end)
            ):
                damaged = damaged or values
                yield Record(start + 1, raw, problem=_BROKEN_OFF)
            else:
                damaged = None
                yield self._table.record(start + 1, raw, values)
            start = end

    def _cells(self, start: int) -> tuple[list[str] | None, int]:
        """The cells that begin on a line, and the line after them.

        A bad quote costs one line: reading resumes on the next, so it swallows no later row.
        """
        span = range(start, len(self._lines))
        values, length = self._parse(self._lines[number] for number in span)
        if values is None:
            values, length = self._parse(self._padding.sub('"', self._lines[n]) for n in span)
        if values is not None and (length == 1 or self._is_one_row(values, start, length)):
            return values, start + length
        # Many programs write TSV with no quoting, and then a quote is only a character.
        unquoted = self._lines[start].rstrip("\r\n").split("\t")
        is_plain_tsv = self._separator == "\t" and len(unquoted) == self._table.width
        return unquoted if is_plain_tsv else None, start + 1

    def _parse(self, lines: Iterable[str]) -> tuple[list[str] | None, int]:
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            return None, 1

    def _is_one_row(self, values: list[str], start: int, length: int) -> bool:
        """Tell a cell of several lines from an open quote that a later row happened to close."""
        first, *middle, last = (
            _split(line, self._separator) for line in self._lines[start : start + length]
        )
        # The last line shares its closing cells with `values` either way, so they prove nothing.
        pairs = [*((values, line) for line in middle), (first[:-1], last)]
        return self._table.fits(values) and not any(
            len(line) == self._table.width > 1 and _alike(row, line) for row, line in pairs
        )

    def _breaks_off(self, values: list[str], end: int) -> bool:
        """Whether a short row lacks more than empty cells: the file ends in it, or it goes on."""
        if end == len(self._lines):
            return not self._lines[-1].endswith(("\n", "\r"))
        following = _split(self._lines[end], self._separator)
        return 0 < len(following) <= self._table.width - len(values) + 1 and not _alike(
            values, following
        )
