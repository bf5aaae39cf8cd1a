"""Connections and transactions. What differs between the databases is here and in `statements`.

Writers can't deadlock, because every transaction locks in one order: new reviews by key, stored
reviews by id, their deliveries, and last the history. A lease skips locked rows and never waits.
"""

import sqlite3
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from rejoinder.errors import UserError
from rejoinder.ledger import statements

Values = statements.Values
Insertion = postgresql.Insert | sqlite.Insert
Row = sa.Row[*tuple[Any, ...]]
_Item = TypeVar("_Item")
_Columns = TypeVarTuple("_Columns")

_ROWS_PER_STATEMENT = 2_000
_BUSY_SECONDS = 60
_POOL_SECONDS = 30
_OLDEST_SQLITE = (3, 35)  # For `RETURNING` and `DROP COLUMN`.
# A process frozen inside a transaction would otherwise keep its row locks for ever. They are local
# to the transaction, since behind PgBouncer its session is shared with other programs.
_BEGIN = (
    "SELECT clock_timestamp(); BEGIN; "
    "SET LOCAL idle_in_transaction_session_timeout = '20s'; SET LOCAL jit = off"
)
# A queue's statistics are always out of date. PostgreSQL would take it for nearly empty, and read
# and sort all of it for each batch.
_BEGIN_AT_A_QUEUE = f"{_BEGIN}; SET LOCAL enable_sort = off"
_CLOCK = sa.select(sa.func.clock_timestamp())


class LedgerUnavailableError(UserError):
    """The database can't be reached or written just now. Trying again is safe."""


def chunks(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    """Pieces that fit in one statement and keep a transaction short."""
    for start in range(0, len(items), _ROWS_PER_STATEMENT):
        yield items[start : start + _ROWS_PER_STATEMENT]


class Transaction:
    def __init__(self, connection: sa.Connection, now: datetime | None = None) -> None:
        self._now = now
        self.connection = connection
        self.execute = connection.execute
        self._postgres = connection.dialect.name == "postgresql"

    @cached_property
    def now(self) -> datetime:
        """The database's clock, read once. SQLite's is this machine's."""
        if not self._postgres:
            return datetime.now(UTC)
        moment: datetime = self._now or self.execute(_CLOCK).scalar_one()
        return moment.astimezone(UTC)

    def among(
        self, column: sa.ColumnElement[Any], values: Collection[Any]
    ) -> sa.ColumnElement[bool]:
        """`IN`, as one array where possible, which is quicker to send and to plan."""
        if not self._postgres:
            return column.in_(values)
        if isinstance(listed := statements.as_array(list(values)), str):
            return column == sa.any_(sa.bindparam(None, listed, sa.types.NULLTYPE))
        return column == sa.any_(sa.literal(listed, postgresql.ARRAY(column.type)))

    def take_turn(self, name: str) -> None:
        """Wait for every other transaction that took this turn. SQLite's writers always do."""
        if self._postgres:
            self.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))

    def insertion(self, table: sa.Table) -> Insertion:
        """An `INSERT` that can take `ON CONFLICT`."""
        return _insertion(table, self._postgres)

    def insert(self, into: sa.Table | sa.Insert, rows: Sequence[Values]) -> Sequence[Row]:
        """Insert rows of one shape, in order, with one statement. Gives what it returns."""
        if not rows:
            return []
        statement = self.insertion(into) if isinstance(into, sa.Table) else into
        if self._postgres:
            shape, columns = statements.by_column(statement.table, rows)
            result = self.execute(statements.inserting(statement, shape), columns)
        else:
            result = self.execute(statement, rows)
        return result.all() if result.returns_rows else []

    def upsert(self, table: sa.Table, rows: Sequence[Values], *, only_given: bool = False) -> None:
        """Insert rows, replacing any with the same primary key: whole, or only these columns."""
        if rows:
            names = tuple(rows[0] if only_given else table.c.keys())
            self.insert(_replacing(self.insertion(table), names), rows)

    def change_then(
        self,
        change: sa.Update,
        columns: tuple[sa.ColumnElement[Any], ...],
        then: statements.Follow,
        given: Values,
    ) -> None:
        """`then` inserts something of each row's `columns`, as `change` leaves them.

        On PostgreSQL the two are one statement, so the rows needn't be looked up again.
        """
        for statement in statements.in_turn(change, columns, then, as_one=self._postgres):
            self.execute(statement, given)

    def of_apps(
        self, query: statements.Query, app_ids: Collection[str] | None, **given: object
    ) -> sa.Result[*tuple[Any, ...]]:
        """The rows of a query that is built once: with these values of `app_id`, or with any."""
        if app_ids is None:
            return self.execute(query, given)
        return self.execute(statements.of_given_apps(query), {"app_ids": app_ids, **given})

    def update(self, table: sa.Table, rows: Sequence[Values]) -> None:
        """Give each row, named by its `id`, its own values, with one statement."""
        if not rows:
            return
        if self._postgres:
            shape, columns = statements.by_column(table, rows)
            self.execute(statements.updating(shape), {**columns, "ids": [r["id"] for r in rows]})
        else:
            names = [name for name in rows[0] if name != "id"]
            self.execute(
                table.update().where(table.c.id == sa.bindparam("row_id")),
                [{"row_id": row["id"], **{name: row[name] for name in names}} for row in rows],
            )


@statements.kept
def _insertion(table: sa.Table, is_postgres: bool) -> Insertion:
    return postgresql.insert(table) if is_postgres else sqlite.insert(table)


@statements.kept
def _replacing(adding: Insertion, names: tuple[str, ...]) -> sa.Insert:
    key = [column.name for column in adding.table.primary_key]
    others = {name: adding.excluded[name] for name in names if name not in key}
    return adding.on_conflict_do_update(index_elements=key, set_=others)


class Database:
    def __init__(self, url: str | Path) -> None:
        self.url = (
            _parse(url) if isinstance(url, str) else sa.URL.create("sqlite", database=str(url))
        )
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._silent: set[object] = set()
        if self.is_sqlite:
            _require_recent_sqlite()
            arguments = {"timeout": _BUSY_SECONDS, "isolation_level": None}
        else:
            arguments = {} if "connect_timeout" in self.url.query else {"connect_timeout": 10}
        self._shared: ContextVar[Transaction | None] = ContextVar("shared read", default=None)
        self.engine = sa.create_engine(
            self.url,
            connect_args=arguments,
            isolation_level=None if self.is_sqlite else "AUTOCOMMIT",  # We begin, not the driver.
            pool_use_lifo=True,  # The server's caches are warm for the last that was used.
            pool_timeout=_POOL_SECONDS,
            hide_parameters=True,
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _set_up_sqlite)
        else:
            sa.event.listen(self.engine, "do_connect", self._connect_to_postgres)

    @property
    def location(self) -> str:
        """Where the ledger is, with no password."""
        if self.is_sqlite:
            return str(self.url.database)
        return self.url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)

    def silence(self) -> str | None:
        """A problem for as long as some statement waits on a connection that has gone silent."""
        return f"A connection to {self.location} has gone silent." if self._silent else None

    @contextmanager
    def read(self, *, head_of_queue: bool = False) -> Iterator[Transaction]:
        with self.explaining_failures():
            if (shared := self._shared.get()) and not shared.connection.invalidated:
                yield shared
                return
            with self.engine.connect() as connection:
                now = None if self.is_sqlite else _begin_on_postgres(connection, head_of_queue)
                yield Transaction(connection, now)

    @contextmanager
    def reading_together(self) -> Iterator[None]:
        """This thread's reads share a transaction, which spares each two round trips.

        It is for a page of many small reads, with no write and no wait between them.
        """
        with self.read() as transaction:
            token = self._shared.set(transaction)
            try:
                yield
            finally:
                self._shared.reset(token)

    @contextmanager
    def write(self, *, head_of_queue: bool = False) -> Iterator[Transaction]:
        with self.explaining_failures(), self.engine.connect() as connection:
            if self.is_sqlite:  # It has no row locks, so a writer takes it all before it reads.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            now = None if self.is_sqlite else _begin_on_postgres(connection, head_of_queue)
            # Other writers may wait for locks, and so ask the time once they have them.
            yield Transaction(connection, now if head_of_queue else None)
            connection.commit()

    def fetch(self, query: sa.Select[*_Columns]) -> sa.Result[*_Columns]:
        """For a read of one statement."""
        with self.read() as transaction:
            return transaction.execute(query).freeze()()

    def change(self, statement: sa.Executable) -> None:
        """For a write of one statement."""
        with self.write() as transaction:
            transaction.execute(statement)

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.TimeoutError as error:
            raise LedgerUnavailableError(
                f"Can't use the ledger at {self.location}: all of this process's connections "
                f"stayed busy for {_POOL_SECONDS} s."
            ) from error
        except sa.exc.DBAPIError as error:
            damaged = type(error.orig) is sqlite3.DatabaseError
            if (
                damaged
                or error.connection_invalidated
                or isinstance(error, sa.exc.OperationalError)
            ):
                cause = str(error.orig).partition("\n")[0]
                raise LedgerUnavailableError(
                    f"Can't use the ledger at {self.location}: {cause}"
                ) from error
            raise

    def _connect_to_postgres(
        self, _dialect: object, _record: object, _arguments: object, parameters: Values
    ) -> object:
        from rejoinder.ledger.postgres import WatchedConnection  # psycopg is slow to import.

        return WatchedConnection.open(self._silent, **parameters)


class LedgerPart:
    """One subject's reads and writes, as `Ledger` offers them."""

    def __init__(self, database: Database) -> None:
        self._database = database


def _parse(url: str) -> sa.URL:
    problem = UserError("ledger.url must look like postgresql://USER@HOST/NAME or sqlite:///FILE.")
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise problem from None
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.drivername == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed
    raise problem


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed, found = (
            ".".join(map(str, version)) for version in (_OLDEST_SQLITE, sqlite3.sqlite_version_info)
        )
        raise UserError(
            f"Rejoinder needs SQLite {needed} or newer, and this Python has {found}. "
            "Use a newer Python, or set ledger.url to PostgreSQL."
        )


def _begin_on_postgres(connection: sa.Connection, head_of_queue: bool) -> datetime:
    """One round trip also gives the time, and shows whether the pool's connection still works."""
    begin = _BEGIN_AT_A_QUEUE if head_of_queue else _BEGIN
    try:
        begun = connection.exec_driver_sql(begin)
    except sa.exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
        connection.rollback()
        begun = connection.exec_driver_sql(begin)
    moment: datetime = begun.scalar_one()
    return moment


def _set_up_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536"
    )
