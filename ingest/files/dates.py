"""Dates in the spellings that exports and spreadsheets use. None is guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import cached_property

from dateutil import parser, tz

from ingest.files.cells import is_missing
from ingest.files.rows import Row, quoted

DATE_FIELDS = ("created_at", "updated_at", "replied_at")
_YEAR_FIRST = re.compile(r"\d{4}[/. -]+(\d\d?)")
_YEAR_LAST = re.compile(r"\s*(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_DAY_NUMBER = re.compile(r"[3-6]\d{4}(?:\.0)?")
# dateutil reads "GMT+2" the POSIX way, as two hours behind.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-][\d:]+)(?: \(.*\))?")
_LONGEST_DATE = 100
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_ONE_DAY = datetime(2000, 1, 1, tzinfo=UTC)
_OTHER_DAY = datetime(2004, 3, 2, tzinfo=UTC)


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


class AmbiguousDateError(Exception):
    """A date that could be either of two days, in a file that doesn't show which."""


class DateReader:
    """Reads one file's dates, in the order given or else the one that its other dates prove."""

    def __init__(
        self, rows: Iterable[Row], order: DateOrder | None, fields: Iterable[str] = DATE_FIELDS
    ) -> None:
        self._fields = fields
        self._rows = rows
        self._order = order

    def read(self, field: str, value: object) -> datetime | None:
        if isinstance(value, datetime):
            return value
        text = str(value).strip()
        try:
            if text[4:5] == "-":
                return datetime.fromisoformat(text)
        except ValueError:
            pass
        if is_missing(value):
            return None
        try:
            return self._read_spelling(field, text)
        except (ValueError, ArithmeticError) as error:
            order = f" in the order {self._order}" if self._order and _YEAR_LAST.match(text) else ""
            raise ValueError(
                f"{field}: {quoted(value)} is not a date{order}; write it as 2024-03-31 14:05"
            ) from error

    def _read_spelling(self, field: str, text: str) -> datetime:
        if len(text) > _LONGEST_DATE:
            raise ValueError("too long")
        if _NUMBER.fullmatch(text):
            return _from_number(text)
        if match := _YEAR_LAST.match(text):
            first, separator, second, year = match.groups()
            order = self._order or _proven_order(text) or self._settle(field, text, separator)
            day, month = (first, second) if order == DateOrder.DMY else (second, first)
            year = year if len(year) == 4 else f"20{year}"
            text = f"{year}-{month}-{day} {text[match.end() :].lstrip('T, ')}"
        text = _ZONE_BEFORE_OFFSET.sub(r" \1", text)
        year_first = _YEAR_FIRST.match(text)
        if year_first and int(year_first[1]) > 12:
            raise ValueError("no such month")  # dateutil would take it for the day.
        # dateutil guesses at what a spelling leaves open, so ask twice with opposite hints.
        one = parser.parse(text, default=_ONE_DAY, tzinfos=_zone)
        if one != parser.parse(text, default=_OTHER_DAY, tzinfos=_zone, dayfirst=not year_first):
            raise ValueError("incomplete or ambiguous")
        return one

    def _settle(self, field: str, text: str, separator: str) -> DateOrder:
        proven = self._proven[field] or set().union(*self._proven.values())
        if len(proven) == 1:
            return next(iter(proven))
        first, second = map(int, text.split(separator)[:2])
        # Equal numbers read the same both ways, and no locale puts the month first with dots.
        if first == second or 0 in (first, second) or (separator == "." and not proven):
            return DateOrder.DMY
        raise AmbiguousDateError(
            f"{field} {quoted(text)} could have the day or the month first; "
            "add --date-order dmy or --date-order mdy"
        )

    @cached_property
    def _proven(self) -> dict[str, set[DateOrder]]:
        proven: dict[str, set[DateOrder]] = {field: set() for field in self._fields}
        for row in self._rows:
            for field, orders in proven.items():
                if order := _proven_order(str(row.cells.get(field))):
                    orders.add(order)
        return proven


def spell_day(value: object) -> str:
    """A day as text that a time can follow. Spreadsheets give it as a number, or as midnight."""
    text = str(value).strip()
    if _DAY_NUMBER.fullmatch(text):
        return str((_SPREADSHEET_EPOCH + timedelta(days=float(text))).date())
    return text.removesuffix(" 00:00:00")


def _proven_order(text: str) -> DateOrder | None:
    match = _YEAR_LAST.match(text)
    if not match:
        return None
    first, second = int(match[1]), int(match[3])
    if first > 12 and second > 12:
        return None
    return DateOrder.DMY if first > 12 else DateOrder.MDY if second > 12 else None


def _zone(name: str | None, offset: int | None) -> tz.tzoffset:
    if name and offset is None:
        raise ValueError("a name such as CST or IST stands for several zones")
    return tz.tzoffset(None, offset or 0)


def _from_number(text: str) -> datetime:
    """Since app stores began, each way of counting time has kept to a range of its own."""
    number = float(text.replace(",", "."))
    if len(text) in (8, 14) and text.isdigit() and text.startswith("20"):
        return parser.parse(text)
    if 36_526 <= number < 73_051:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 946_684_800 <= number / per_second < 4_102_444_800:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError("not between 2000 and 2100")
