"""JSON Lines, and JSON documents that hold a list of records."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic_core import from_json

from ingest.files import stores
from ingest.files.layout import Layout
from ingest.files.rows import FileError, Record, check_row_count

_decoder = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_RECORD_ON_ONE_LINE = re.compile(r"(?:\A|[\r\n])\{[^\r\n]*\}[ \t]*(?:[\r\n]|\Z)")
_DEEPEST = 4

_Path = tuple[str, ...]
_Responses = dict[str, Any]  # App Store Connect lists them apart from their reviews.


class _Span(NamedTuple):
    value: object
    start: int
    end: int


def read_json(text: str, layout: Layout, *, one_per_line: bool) -> Iterator[Record]:
    """The content decides the form; `one_per_line` only settles it for a damaged file."""
    check_row_count(text.count("{"))
    first_problem, any_read = None, False
    for record in _records(text, layout, one_per_line):
        if record.problem:
            first_problem = first_problem or f"line {record.line} {record.problem}"
        else:
            any_read = True
        yield record
    if first_problem and not any_read:
        raise FileError(f"has no record that can be read: {first_problem}")


def _records(text: str, layout: Layout, one_per_line: bool) -> Iterator[Record]:
    try:
        first = next(_values(text, 0), None)
        if first is None or _is_line(first, text, layout):
            return _lines(text, layout)
        items = [item for span in _values(text, 0) for item in _items(span, text, layout)]
        return _locate(text, items, layout)
    except (ValueError, RecursionError) as error:
        is_list = text.lstrip().startswith("[")
        if one_per_line or (not is_list and _RECORD_ON_ONE_LINE.search(text, 0, 100_000)):
            return _lines(text, layout)
        where = f"line {error.lineno} " if isinstance(error, json.JSONDecodeError) else ""
        raise FileError(f"{where}{_describe(error)}") from error


def _record(line: int, raw: str, value: object, layout: Layout, responses: _Responses) -> Record:
    if not isinstance(value, dict):
        return Record(line, raw, problem="is not a JSON object")
    try:
        cells = stores.store_fields(value, responses) or _flat(value, layout)
    except ValueError as error:
        return Record(line, raw, problem=str(error))
    return Record(line, raw, tuple(cells), [*cells.values()])


def _flat(record: dict[str, Any], layout: Layout, within: _Path = ()) -> dict[str, object]:
    """Nested values by their paths, such as `author.name`."""
    if not within and dict not in map(type, record.values()):
        return record
    cells: dict[str, object] = {}
    for key, value in record.items():
        header = ".".join(path := (*within, key))
        if (
            value
            and isinstance(value, dict)
            and len(path) < _DEEPEST
            and not layout.is_chosen(header)
        ):
            cells |= _flat(value, layout, path)
        else:
            cells[header] = value
    return cells


def _is_line(first: _Span, text: str, layout: Layout) -> bool:
    """Whether the file's first value is a line of JSON Lines, good or bad."""
    if "\n" in text[first.start : first.end]:
        return False
    if isinstance(first.value, list):
        return bool(first.value) and not _has_records(first.value)
    return _path_to_records(first.value, layout) is None


def _has_records(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _path_to_records(value: object, layout: Layout) -> _Path | None:
    """Where an object such as {"reviews": [...]} keeps its records; None if it is a record."""
    if not isinstance(value, dict) or stores.is_review(value):
        return None
    if path := stores.path_in_page(value):
        return path
    own = [header for header, cell in _flat(value, layout).items() if not _has_records(cell)]
    if layout.required in layout.trusted_fields_in(own):
        return None
    lists = dict(_lists(value))
    paths = [path for path, items in lists.items() if _are_rows(path[-1], items, layout)]
    if not paths and (len(value) == 1 or layout.required not in layout.fields_in(own)):
        # Its only list has no rows, or has them under headers that we don't know.
        paths = [path for path in lists if len(path) == 1 and (lists[path] or len(value) == 1)]
    return paths[0] if len(paths) == 1 else None


def _are_rows(key: str, items: list[Any], layout: Layout) -> bool:
    """Whether a list's records have the required field, and aren't the replies to one review."""
    first = next((item for item in items if isinstance(item, dict)), {})
    has_required = layout.required in layout.fields_in([*_flat(first, layout)])
    return has_required and (key == "response" or "reply" not in layout.fields_in([key]))


def _lists(value: dict[str, Any], within: _Path = ()) -> Iterator[tuple[_Path, list[Any]]]:
    for key, member in value.items():
        if member == [] or _has_records(member):
            yield (*within, key), member
        elif isinstance(member, dict) and len(within) < _DEEPEST:
            yield from _lists(member, (*within, key))


def _items(span: _Span, text: str, layout: Layout) -> Iterator[tuple[_Span, _Responses]]:
    """The records of a list, of a page, or of a list of a store's pages."""
    for member in _members(span, text):
        is_page = member is span or stores.is_page(member.value)
        if is_page and (path := _path_to_records(member.value, layout)):
            responses = stores.responses_in(member.value)
            yield from ((item, responses) for item in _follow(member, text, path))
        else:
            yield member, {}


def _members(span: _Span, text: str) -> Iterator[_Span]:
    if isinstance(span.value, list):
        return _values(text, span.start + 1, span.end - 1)
    return iter([span])


def _follow(span: _Span, text: str, path: _Path) -> Iterator[_Span]:
    if not path:
        yield from _members(span, text)
        return
    parts = _values(text, span.start + 1, span.end - 1)
    members = {key.value: member for key, member in zip(parts, parts, strict=True)}
    if path[0] in members:
        yield from _follow(members[path[0]], text, path[1:])


def _values(text: str, start: int, end: int | None = None) -> Iterator[_Span]:
    """The values in a stretch of JSON, with their places, which `json.loads` doesn't give."""
    end = len(text) if end is None else end
    while (gap := _BETWEEN_VALUES.match(text, start)) and gap.end() < end:
        value, start = _decoder.raw_decode(text, gap.end())
        yield _Span(value, gap.end(), start)


def _locate(text: str, items: list[tuple[_Span, _Responses]], layout: Layout) -> Iterator[Record]:
    line, counted = 1, 0
    for (value, start, end), responses in items:
        line += text.count("\n", counted, start)
        counted = start
        if not stores.describes_the_app(value):
            yield _record(line, text[start:end], value, layout, responses)


def _lines(text: str, layout: Layout) -> Iterator[Record]:
    # Not `splitlines`, which also splits at characters that a review may hold.
    lines = text.split("\n" if "\n" in text else "\r")
    for number, line in enumerate(lines, start=1):
        # Files that were joined keep a byte-order mark at each seam.
        if raw := line.lstrip("\ufeff").strip():
            try:
                yield _record(number, raw, _parse_line(raw), layout, {})
            except (ValueError, RecursionError) as error:
                yield Record(number, raw, problem=_describe(error))


def _parse_line(line: str) -> object:
    try:
        return from_json(line)
    except ValueError:
        # The slower parser also takes a bare tab or half an emoji in a string.
        return _decoder.decode(line.removesuffix(","))


def _describe(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    return "is not valid JSON: it is nested too deeply, or a number is too long"
