"""Which column holds which field, and where a table's header is."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ingest.files.rows import FileError, Row, quoted
from rejoinder.errors import UserError
from rejoinder.records import Review, Store

# Each field's headers, beside its own name. Where a file has several, the earliest here wins.
# A bare "id" is left out: it is often a row counter, which would merge different files' reviews.
_REVIEW_HEADERS: dict[str, tuple[str, ...]] = dict.fromkeys(Review.model_fields, ()) | {
    "app_id": ("Package Name",),
    "review_id": ("Review Link",),
    "text": ("Review Text", "content", "review", "body"),
    "rating": ("Star Rating", "score", "stars"),
    "title": ("Review Title",),
    "author": ("userName", "Author Name", "Reviewer Name", "reviewer"),
    "created_at": ("Review Submit Date and Time", "Review Submit Millis Since Epoch", "at", "date"),
    "updated_at": ("Review Last Update Date and Time", "Review Last Update Millis Since Epoch"),
    "reply": (
        "Developer Reply Text",
        "replyContent",
        "developerResponse",
        "Developer Reply",
        "Reply Text",
        "response",
    ),
    "replied_at": (
        "Developer Reply Date and Time",
        "Developer Reply Millis Since Epoch",
        "Reply Date",
    ),
}
_APP_HEADERS = {
    "app_id": ("Package Name",),
    "name": ("App Name", "title"),
    "category": ("genre",),
    "developer": ("Developer Name", "publisher"),
    "description": (),
}
_STORE_MARKS = {
    Store.PLAY: ("Review Link", "Developer Reply Text", "replyContent", "thumbsUpCount"),
    Store.APPSTORE: ("isEdited",),
}
_NOISE = re.compile(r"[\s_\-.:*\ufeff\u200b]+")
HEADER_SEARCH_ROWS = 50


@lru_cache(maxsize=1024)
def _plain(header: str) -> str:
    return _NOISE.sub("", unicodedata.normalize("NFKC", header)).casefold()


@dataclass(frozen=True)
class Binding:
    """Where one header row keeps each field, and the store whose layout it is."""

    positions: dict[str, int]
    store: Store | None

    def pick(self, values: Sequence[object]) -> dict[str, object]:
        cells = {field: values[position] for field, position in self.positions.items()}
        if self.store and not cells.get("store"):
            cells["store"] = self.store
        return cells


class Layout:
    """The headers that we know, whatever their case or spacing, and those that the user named."""

    def __init__(
        self, known: Mapping[str, Sequence[str]], required: str, chosen: Mapping[str, str]
    ) -> None:
        self.required = required
        self._chosen = chosen
        taken = {_plain(header) for header in chosen.values()}
        self._names = {
            field: [name for name in map(_plain, (field, *headers)) if name not in taken]
            for field, headers in known.items()
        } | {field: [_plain(header)] for field, header in chosen.items()}

    @classmethod
    def of_reviews(cls, columns: Mapping[str, str]) -> "Layout":
        fields = {_plain(field): field for field in _REVIEW_HEADERS}
        for field in columns:
            if _plain(field) not in fields:
                raise UserError(
                    f"--column: there is no field {quoted(field)}; "
                    f"write FIELD=HEADER with one of {', '.join(_REVIEW_HEADERS)}"
                )
        chosen = {fields[_plain(field)]: header for field, header in columns.items()}
        return cls(_REVIEW_HEADERS, "text", chosen)

    @classmethod
    def of_apps(cls) -> "Layout":
        return cls(_APP_HEADERS, "app_id", {})

    def fields_in(self, headers: Iterable[str]) -> set[str]:
        present = set(map(_plain, headers))
        return {field for field, names in self._names.items() if not present.isdisjoint(names)}

    def bind(self, headers: Sequence[str]) -> Binding:
        present = [_plain(header) for header in headers]
        positions = {}
        for field, names in self._names.items():
            if name := next((name for name in names if name in present), None):
                positions[field] = present.index(name)
                if present.count(name) > 1:
                    header = quoted(headers[positions[field]])
                    raise FileError(f"has two columns named {header}; rename or remove one")
        stores = (
            store
            for store, marks in _STORE_MARKS.items()
            if any(_plain(mark) in present for mark in marks)
        )
        return Binding(positions, next(stores, None))

    def check(self, headers: Sequence[str]) -> None:
        """Refuse a file that lacks the required column, or one that the user named."""
        found = self.fields_in(headers)
        listing = ", ".join(quoted(header) for header in headers[:20] if header) or "none"
        for field, header in self._chosen.items():
            if field not in found:
                raise FileError(
                    f"has no column {quoted(header)} for --column {field} (found: {listing})"
                )
        if self.required not in found:
            fix = "; name it with --column text=HEADER" if self.required == "text" else ""
            raise FileError(f"has no {self.required} column (found: {listing}){fix}")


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
