"""Copying a ledger from SQLite to PostgreSQL: every table of the schema, whatever it holds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import psycopg
import sqlalchemy as sa

from rejoinder.errors import UserError
from rejoinder.ledger.database import Database, Row, Transaction
from rejoinder.ledger.schema.desk import pause
from rejoinder.ledger.schema.migrations import is_current, upgrade_within
from rejoinder.ledger.schema.reviews import metadata

_ROWS_AT_ONCE = 2_000
_NEVER_EMPTY = {"alembic_version", pause.name}


@contextmanager
def held_alone(source: Database) -> Iterator[Transaction]:
    """With today's schema, and closed to everyone else. The upgrade is never committed."""
    with source.read() as transaction:
        run = transaction.connection.exec_driver_sql
        run("PRAGMA busy_timeout = 0")
        run("PRAGMA locking_mode = EXCLUSIVE")  # Even an idle connection then stands in the way.
        try:
            run("BEGIN EXCLUSIVE")
        except sa.exc.OperationalError as error:
            if "locked" not in str(error.orig):
                raise
            raise UserError(
                f"{source.location} is in use. Stop `serve`, workers and other commands first."
            ) from None
        if not is_current(source, transaction):
            upgrade_within(transaction)
        yield transaction


@contextmanager
def new_ledger(target: Database) -> Iterator[Transaction]:
    """One transaction makes the tables and fills them, so a failure or a kill leaves nothing."""
    with target.write() as transaction:
        transaction.take_turn("migration")
        for name in sorted(
            set(sa.inspect(transaction.connection).get_table_names()) - _NEVER_EMPTY
        ):
            if transaction.connection.scalar(sa.select(sa.exists().select_from(sa.table(name)))):
                raise UserError(
                    f"{target.location} already has data, in the table {name}. Give an empty "
                    "database or, if this home has been moved there, set ledger.url."
                )
        try:
            if not is_current(target, transaction):
                upgrade_within(transaction)
            transaction.execute(pause.delete())
        except sa.exc.ProgrammingError as error:
            raise UserError(f"Can't make the tables in {target.location}: {error.orig}") from None
        yield transaction


def copy_tables(source: Transaction, target: Transaction) -> int:
    """Copy every row, read it back, and say how many there were."""
    written = {table: _Contents() for table in metadata.sorted_tables}
    for table, contents in written.items():
        for rows in _read(source, table):
            _write(target, table, rows)
            contents.add(rows)
        _continue_ids(source, target, table)
    for table, contents in written.items():
        found = _Contents()
        for rows in _read(target, table):
            found.add(rows)
        if found != contents:
            raise UserError(f"The table {table.name} differs from its copy. Nothing was moved.")
        target.execute(sa.text(f'ANALYZE "{table.name}"'))
    return sum(contents.count for contents in written.values())


@dataclass
class _Contents:
    """Equal for equal rows, in whatever order."""

    count: int = 0
    checksum: int = 0

    def add(self, rows: Sequence[Row]) -> None:
        self.count += len(rows)
        self.checksum += sum(hash(tuple(row)) for row in rows)


def _read(transaction: Transaction, table: sa.Table) -> Iterator[Sequence[Row]]:
    """JSON stays text, so that it is copied as it is, and its null isn't taken for SQL's."""
    columns = [sa.cast(c, sa.Text) if isinstance(c.type, sa.JSON) else c for c in table.c]
    query = sa.select(*columns).execution_options(yield_per=_ROWS_AT_ONCE)
    return transaction.execute(query).partitions()


def _write(target: Transaction, table: sa.Table, rows: Sequence[Row]) -> None:
    driver = target.connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    names = ", ".join(f'"{column.name}"' for column in table.c)
    try:
        with driver.cursor().copy(f'COPY "{table.name}" ({names}) FROM STDIN') as copy:
            for row in rows:
                copy.write_row(row)
    except (psycopg.Error, UnicodeError) as error:
        cause = str(error).partition("\n")[0]  # The other lines quote the row.
        raise UserError(f"Can't copy the table {table.name}: {cause}. Nothing was moved.") from None


def _continue_ids(source: Transaction, target: Transaction, table: sa.Table) -> None:
    """After the highest that SQLite gave out, which it remembers if an id must never recur."""
    if (column := table.autoincrement_column) is None:
        return
    remembered = sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name")
    given = [
        source.connection.scalar(sa.select(sa.func.max(column))),
        source.connection.scalar(remembered, {"name": table.name}),
    ]
    if highest := max(id_ or 0 for id_ in given):
        sequence = sa.func.pg_get_serial_sequence(f'"{table.name}"', column.name)
        target.execute(sa.select(sa.func.setval(sequence, highest)))
