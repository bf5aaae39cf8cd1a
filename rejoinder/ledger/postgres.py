"""PostgreSQL connections that notice when they have gone silent.

A proxy can go on acknowledging packets that it never passes on, so keepalives prove nothing, and a
time limit would also end a migration or a wait for a lock. So a connection that hears nothing asks
the server, over a new one, whether its statement is being worked on.
"""

import re
import secrets
from collections.abc import Callable
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import PQGen

_Result = TypeVar("_Result")

_TICK_SECONDS = 0.1  # Ticks are counted, since time passes for a paused process too.
_QUIET_TICKS = 25
_ASKING_SECONDS = 5
_LONGEST_NAME = 50
_FULL = re.compile("too many|connection slots|no more connections")
# By name, since PgBouncer passes that on, while it makes up the process id.
_ITS_PROCESS = "FROM pg_stat_activity WHERE starts_with(application_name, %s)"
_IS_WORKING = f"SELECT 1 {_ITS_PROCESS} AND wait_event_type IS DISTINCT FROM 'Client'"
_FREE_ITS_LOCKS = f"SELECT pg_terminate_backend(pid) {_ITS_PROCESS} AND xact_start IS NOT NULL"


class _Connection(psycopg.Connection[Any]):
    """Gives up after a few seconds of silence."""

    def wait(self, gen: PQGen[_Result], *_: Any, **__: Any) -> _Result:
        return super().wait(self._watched(gen), _TICK_SECONDS)

    def _watched(self, exchange: PQGen[_Result]) -> PQGen[_Result]:
        quiet = 0
        try:
            awaited = next(exchange)
            while True:
                ready = yield awaited
                quiet = 0 if ready else quiet + 1
                if quiet == _QUIET_TICKS:
                    quiet = 0
                    self._on_quiet()
                elif ready:
                    self._on_heard()
                awaited = exchange.send(ready)
        except StopIteration as finished:
            result: _Result = finished.value
            return result
        finally:
            self._on_heard()

    def _on_quiet(self) -> None:
        self.pgconn.finish()
        raise psycopg.OperationalError("the connection went silent")

    def _on_heard(self) -> None:
        pass


class WatchedConnection(_Connection):
    """Waits for as long as the server works on its statement."""

    _prefix: str
    _connect_again: Callable[[], _Connection]
    _silent: set[object]

    @classmethod
    def open(cls, silent: set[object], **parameters: Any) -> Self:
        """It is in `silent` from the first sign of silence until it hears again or is closed."""
        # In transaction mode, PgBouncer may run each transaction in another session.
        parameters["prepare_threshold"] = None
        asking: dict[str, Any] = dict(parameters, autocommit=True, connect_timeout=_ASKING_SECONDS)
        prefix, name = secrets.token_hex(6), parameters.get("application_name", "rejoinder")
        parameters["application_name"] = f"{prefix} {name[:_LONGEST_NAME]}"
        connection = cls.connect(**parameters)
        connection._prefix = prefix
        connection._connect_again = lambda: _Connection.connect(**asking)
        connection._silent = silent
        return connection

    def _on_quiet(self) -> None:
        """The first doubt isn't enough, since the answer may be on its way."""
        doubted_before = self in self._silent
        if self._is_worked_on(or_else_end=doubted_before):
            self._on_heard()
        elif doubted_before:
            super()._on_quiet()
        else:
            self._silent.add(self)

    def _on_heard(self) -> None:
        self._silent.discard(self)

    def _is_worked_on(self, *, or_else_end: bool) -> bool:
        try:
            with self._connect_again() as other:
                if other.execute(_IS_WORKING, [self._prefix]).fetchone():
                    return True
                if or_else_end:
                    other.execute(_FREE_ITS_LOCKS, [self._prefix])
        except psycopg.Error as error:
            return bool(_FULL.search(str(error)))  # A server with no room for us may well be busy.
        return False
