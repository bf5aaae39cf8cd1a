"""Tells which processes on this home are dead, so that nobody waits out their leases.

Each holds a lock on a file of its own, which the system releases however the process ends.
This only shortens a wait: the ledger's fencing is what keeps the work correct.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout


class ProcessLocks:
    def __init__(self, home: Path, holder: str) -> None:
        self._folder = home / "running"
        self._holder = holder
        self._lock = FileLock(self._folder / f"{holder}.lock", thread_local=False)

    def __enter__(self) -> Self:
        self._lock.acquire()
        # The mark comes second, so that a marked process is never seen without its lock.
        (self._folder / f"{self._holder}.run").touch()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:  # Or it may still hold leases.
            self._forget(self._holder)
        self._lock.release()

    @contextmanager
    def dead_processes(self) -> Iterator[list[str]]:
        """Their marks are removed only if the block ends well."""
        holders = [mark.stem for mark in self._folder.glob("*.run")]
        dead = [holder for holder in holders if holder != self._holder and self._is_dead(holder)]
        yield dead
        for holder in dead:
            self._forget(holder)

    def _is_dead(self, holder: str) -> bool:
        try:
            with FileLock(self._folder / f"{holder}.lock", blocking=False):
                return True
        except Timeout:
            return False

    def _forget(self, holder: str) -> None:
        for suffix in ("run", "lock"):
            (self._folder / f"{holder}.{suffix}").unlink(missing_ok=True)
