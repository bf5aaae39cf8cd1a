"""Printing. Results go to standard output; notes and progress go to standard error.

Other people's text passes through `plain`, so it can't move the cursor or pass for markup.
"""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNLIMITED_WIDTH = 1_000


def plain(text: object) -> str:
    return _CONTROLS.sub(" ", str(text))


def one_line(text: object, width: int | None = None) -> str:
    line = " ".join(plain(text).split())
    return line if width is None or len(line) <= width else f"{line[: width - 1]}…"


def stars(rating: int | None) -> str:
    return "★" * rating + "☆" * (5 - rating) if rating else "unrated"


def say(text: str = "", style: str = "") -> None:
    Console().print(Text(plain(text), style), soft_wrap=True)


def note(text: object) -> None:
    print(one_line(text), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of whole numbers are set to the right. Nothing is cut or wrapped in a pipe."""
    rows = list(rows)
    table = Table(box=None, pad_edge=False, header_style="bold")
    for position, header in enumerate(headers):
        numeric = all(isinstance(row[position], int) for row in rows)
        table.add_column(header, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{c:,}" if isinstance(c, int) else one_line(c)) for c in row))
    Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH).print(table)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and nothing elsewhere. Gives the function that advances it."""
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda count: bar.advance(task, count)
