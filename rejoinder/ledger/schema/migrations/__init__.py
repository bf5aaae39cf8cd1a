"""Brings a ledger's schema up to date when it is opened."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from rejoinder.errors import UserError
from rejoinder.ledger.database import Database, Transaction

FOLDER = Path(__file__).parent


def migrate(database: Database) -> None:
    """Safe from several processes at once: they take turns, and each upgrade is one transaction."""
    with _file_lock(database):
        with database.read() as transaction:
            if is_current(database, transaction):
                return
            if database.is_sqlite:
                transaction.connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        _upgrade(database)


def is_current(database: Database, transaction: Transaction) -> bool:
    """A newer schema is refused."""
    # Versions are numbered files, so the usual case needn't pay for importing Alembic.
    known = sorted(path.name.partition("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))
    version = _version(transaction)
    if version is not None and version not in known:
        raise UserError(
            f"The ledger at {database.location} was written by a newer Rejoinder "
            f"(schema {version}; this one knows {known[-1]}). Upgrade to use it."
        )
    return version == known[-1]


def _file_lock(database: Database) -> AbstractContextManager[object]:
    """SQLite doesn't wait for other connections while it switches to WAL."""
    return FileLock(f"{database.url.database}.lock") if database.is_sqlite else nullcontext()


def _version(transaction: Transaction) -> str | None:
    if not sa.inspect(transaction.connection).has_table("alembic_version"):
        return None
    return transaction.execute(sa.text("SELECT version_num FROM alembic_version")).scalar()


def _upgrade(database: Database) -> None:
    with database.write() as transaction:
        upgrade_within(transaction)


def upgrade_within(transaction: Transaction) -> None:
    from alembic import command
    from alembic.config import Config

    transaction.take_turn("migration")
    config = Config(attributes={"connection": transaction.connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
