"""The outbox: a JSON Lines file with exactly one line for each posted reply."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from rejoinder.ledger.sending import Delivery, Outcome, Renew, Retry, Sent
from rejoinder.settings import OUTBOX

_LOCK_SECONDS = 10
_LONGEST_LINE = 1 << 20
# Quotes inside a JSON string are escaped, so no reply's text can pass for this.
_KEY = re.compile(rb'"idempotency_key":\s*"(\w+)"')
# JSON leaves these as they are, and some readers end a line at them.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")
_JSON = json.JSONEncoder(ensure_ascii=False)


class Outbox:
    name = OUTBOX
    request_seconds = 0.0

    def __init__(self, path: Path) -> None:
        self._path = path

    def send(self, deliveries: Sequence[Delivery], renew: Renew) -> list[tuple[int, Outcome]]:
        """Append what isn't in the file yet.

        The lease is checked while the file is locked, so whoever leases these deliveries next
        finds their outcome unknown, waits for the lock, and sees every line that was written here.
        """
        outcome: Outcome = Sent()
        try:
            with FileLock(f"{self._path}.lock", _LOCK_SECONDS), self._path.open("a+b") as file:
                leased = renew()
                deliveries = [delivery for delivery in deliveries if delivery.id in leased]
                _end_at_a_whole_line(file)
                written = _keys_in(
                    file, {d.idempotency_key for d in deliveries if d.outcome_unknown}
                )
                file.writelines(_line(d) for d in deliveries if d.idempotency_key not in written)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            outcome = Retry(f"{self._path}: {error.strerror or error}", may_have_arrived=True)
        return [(delivery.id, outcome) for delivery in deliveries]


def _line(delivery: Delivery) -> bytes:
    fields = {
        "app_id": delivery.review.app_id,
        "review_id": delivery.review.review_id,
        "reply": delivery.text,
        "revision": delivery.revision,
        "origin": delivery.origin,
        "decided_at": delivery.decided_at.isoformat(),
        "idempotency_key": delivery.idempotency_key,
    }
    line = _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", _JSON.encode(fields))
    return f"{line}\n".encode()


def _end_at_a_whole_line(file: BinaryIO) -> None:
    """Cut off what a killed writer left. A line that lacks only its line break is kept."""
    start = max(0, file.seek(0, os.SEEK_END) - _LONGEST_LINE)
    file.seek(start)
    tail = file.read()
    if rest := tail.rpartition(b"\n")[2]:
        try:
            json.loads(rest)
        except ValueError:
            file.truncate(start + len(tail) - len(rest))
        else:
            file.write(b"\n")


def _keys_in(file: BinaryIO, wanted: set[str]) -> set[str]:
    if not wanted:
        return set()
    file.seek(0)
    keys = (match[1].decode() for line in file if (match := _KEY.search(line)))
    return wanted.intersection(keys)
