"""Work that waits for an outside service, kept from delaying any other."""

import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)


class ThreadForEach(Generic[_Key]):
    """Runs a job in a thread for each key. One that is started while it runs, runs once more."""

    def __init__(self, job: Callable[[_Key], object]) -> None:
        self._job = job
        self._asked: set[_Key] = set()
        self._running: set[_Key] = set()
        self._has_worked = False
        self._error: BaseException | None = None
        self._changed = threading.Condition()

    def start(self, keys: Iterable[_Key]) -> None:
        with self._changed:
            self._asked.update(keys)
            for key in self._asked - self._running:
                threading.Thread(target=self._run, args=[key], daemon=True).start()
                self._running.add(key)

    def wait(self) -> bool:
        """Whether a job gave a true result since the last wait. What one raised is raised here."""
        with self._changed:
            self._changed.wait_for(lambda: not self._running)
            has_worked, error = self._has_worked, self._error
            self._has_worked, self._error = False, None
        if error:
            raise error
        return has_worked

    def _run(self, key: _Key) -> None:
        while self._take(key):
            try:
                if self._job(key):
                    self._has_worked = True
            except BaseException as error:
                self._error = error

    def _take(self, key: _Key) -> bool:
        with self._changed:
            if key in self._asked:
                self._asked.remove(key)
                return True
            self._running.remove(key)
            self._changed.notify_all()
            return False
