"""Looks that read a whole table, and so are made more seldom as it grows."""

import time
from collections.abc import Callable

_LONGEST_REST_SECONDS = 60  # Whatever it costs, a suspension or an alert is never later.


class Paced:
    """While the table is small, the stage's own timer is the slower, and this changes nothing."""

    def __init__(
        self, look: Callable[[], object], rows: Callable[[], int], rows_a_second: int
    ) -> None:
        self._look = look
        self._rows = rows
        self._rows_a_second = rows_a_second
        self._not_before = 0.0

    def __call__(self) -> None:
        if time.monotonic() >= self._not_before:
            self._look()
            # In whole seconds, so that a command's rounds over a small ledger never skip one.
            rest = min(self._rows() // self._rows_a_second, _LONGEST_REST_SECONDS)
            self._not_before = time.monotonic() + rest
