"""JSON Lines, and JSON documents that hold a list of records."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from pydantic_core import from_json

from ingest.files.layout import Binding, Layout
from ingest.files.rows import FileError, Row, check_row_count

_decoder = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_RECORD_ON_ONE_LINE = re.compile(r"(?:\A|[\r\n])\{[^\r\n]*\}[ \t]*(?:[\r\n]|\Z)")


class _Record(NamedTuple):
    line: int
    raw: str
    value: object
    problem: str | None = None


class _Span(NamedTuple):
    value: object
    start: int
    end: int


def read_json(text: str, layout: Layout, *, one_per_line: bool) -> Iterator[Row]:
    """The content decides the form; `one_per_line` only settles it for a damaged file."""
    check_row_count(text.count("{"))
    bindings: dict[tuple[str, ...], Binding] = {}
    first_problem = None
    for line, raw, value, problem in _records(text, layout, one_per_line):
        if isinstance(value, dict):
            keys = tuple(value)
            try:
                binding = bindings.get(keys) or bindings.setdefault(keys, layout.bind(keys))
            except FileError as error:
                problem = str(error)
            else:
                yield Row(line, raw, binding.pick(list(value.values())))
                continue
        problem = problem or "is not a JSON object"
        first_problem = first_problem or f"line {line} {problem}"
        yield Row(line, raw, {}, problem)
    if bindings:
        layout.check(list(dict.fromkeys(key for keys in bindings for key in keys)))
    elif first_problem:
        raise FileError(f"has no record that can be read: {first_problem}")


def _records(text: str, layout: Layout, one_per_line: bool) -> Iterator[_Record]:
    try:
        first = next(_values(text, 0), None)
        if first is None or _is_line(first, text, layout):
            return _lines(text)
        items = [item for span in _values(text, 0) for item in _items(span, text, layout)]
        return _locate(text, items)
    except (ValueError, RecursionError) as error:
        is_list = text.lstrip().startswith("[")
        if one_per_line or (not is_list and _RECORD_ON_ONE_LINE.search(text, 0, 100_000)):
            return _lines(text)
        where = f"line {error.lineno} " if isinstance(error, json.JSONDecodeError) else ""
        raise FileError(f"{where}{_describe(error)}") from error


def _is_line(first: _Span, text: str, layout: Layout) -> bool:
    """Whether the file's first value is a line of JSON Lines, good or bad."""
    if "\n" in text[first.start : first.end]:
        return False
    if isinstance(first.value, list):
        return bool(first.value) and not _has_records(first.value)
    return not _is_wrapper(first.value, layout)


def _has_records(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _is_wrapper(value: object, layout: Layout) -> bool:
    """Whether this is an object such as {"reviews": [...]}, rather than a record."""
    if not isinstance(value, dict) or layout.required in layout.fields_in(value):
        return False
    return any(item == [] or _has_records(item) for item in value.values()) and (
        len(value) == 1 or sum(map(_has_records, value.values())) == 1
    )


def _items(span: _Span, text: str, layout: Layout) -> Iterator[_Span]:
    if isinstance(span.value, list):
        yield from _values(text, span.start + 1, span.end - 1)
    elif _is_wrapper(span.value, layout):
        for member in _values(text, span.start + 1, span.end - 1):
            if _has_records(member.value):
                yield from _items(member, text, layout)
    else:
        yield span


def _values(text: str, start: int, end: int | None = None) -> Iterator[_Span]:
    """The values in a stretch of JSON, with their places, which `json.loads` doesn't give."""
    end = len(text) if end is None else end
    while (gap := _BETWEEN_VALUES.match(text, start)) and gap.end() < end:
        value, start = _decoder.raw_decode(text, gap.end())
        yield _Span(value, gap.end(), start)


def _locate(text: str, spans: list[_Span]) -> Iterator[_Record]:
    line, counted = 1, 0
    for value, start, end in spans:
        line += text.count("\n", counted, start)
        counted = start
        yield _Record(line, text[start:end], value)


def _lines(text: str) -> Iterator[_Record]:
    # Not `splitlines`, which also splits at characters that a review may hold.
    lines = text.split("\n" if "\n" in text else "\r")
    for number, line in enumerate(lines, start=1):
        # Files that were joined keep a byte-order mark at each seam.
        if raw := line.lstrip("\ufeff").strip():
            try:
                yield _Record(number, raw, _parse_line(raw))
            except (ValueError, RecursionError) as error:
                yield _Record(number, raw, None, _describe(error))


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
