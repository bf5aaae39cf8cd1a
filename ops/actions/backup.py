"""A home folder as one zip file, and back."""

import os
import re
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from rejoinder.errors import UserError
from rejoinder.ledger.schema.migrations import FOLDER as MIGRATIONS
from rejoinder.model_folders import ModelFolders
from rejoinder.settings import SETTINGS_FILE, Settings

_FORMAT = b"Rejoinder backup 1"
_LEDGER = "ledger.db"
_OUTBOX = "outbox.jsonl"
_MODELS = "models"
# All that a backup may hold. No such name can lead out of the home.
_MEMBER = re.compile(
    r"rejoinder\.toml|ledger\.db|outbox\.jsonl|models/current|models/\d[^/\\]*/(?!\.\.)[^/\\]+/?"
)
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, sqlite3.Error)


def back_up(settings: Settings, archive: Path) -> list[str]:
    """Safe while the home is in use. The archive appears whole or not at all.

    A broken model is left out, and the result says what is wrong with each.
    """
    home = settings.home
    if settings.ledger.url:
        raise UserError(
            "`backup` covers the ledger in the home folder, and ledger.url names another. "
            "For PostgreSQL, use pg_dump."
        )
    if not (home / _LEDGER).exists():
        raise UserError(f"There is no ledger in {home}. Give --home the folder to back up.")
    if archive.exists():
        raise UserError(f"{archive} exists. Give the backup a new name.")
    if not archive.parent.is_dir():
        raise UserError(f"There is no folder {archive.parent}.")
    with TemporaryDirectory(prefix=".backup-", dir=archive.parent) as scratch:
        staged = Path(scratch)
        # Models before the ledger, so that none has learned from more than the ledger holds.
        folders = ModelFolders(settings.models_folder)
        current = folders.current()
        intact, problems = folders.intact()
        files = [folders.root / model.model_id / name for model in intact for name in model.files]
        _snapshot(home, staged)
        partial = staged / "archive"
        partial.touch(0o600)  # It holds secrets and personal data.
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
            zipped.comment = _FORMAT
            for path in filter(Path.exists, [home / SETTINGS_FILE, staged / _LEDGER]):
                zipped.write(path, path.name)
            if (staged / _OUTBOX).exists():
                zipped.write(staged / _OUTBOX, _OUTBOX)
            for path in files:
                zipped.write(path, path.relative_to(home))
            if current and current.name in {model.model_id for model in intact}:
                zipped.writestr(f"{_MODELS}/current", current.name)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.rename(archive)
    return problems


def restore(archive: Path, home: Path) -> list[str]:
    """Into a new or empty folder only. Nothing is put in place until all of it is checked.

    A broken model is left out, and the result says what is wrong with each.
    """
    if home.exists() and (not home.is_dir() or any(home.iterdir())):
        raise UserError(f"{home} isn't empty, and `restore` never overwrites. Give --home another.")
    try:
        with zipfile.ZipFile(archive) as zipped:
            _check_members(zipped)
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if sum(member.file_size for member in zipped.infolist()) > shutil.disk_usage(home).free:
                raise UserError(f"There isn't room in {home} for what {archive} holds.")
            with TemporaryDirectory(prefix=".restore-", dir=home) as scratch:
                staged = Path(scratch)
                for name in zipped.namelist():
                    with suppress(*_UNREADABLE if name.startswith(_MODELS) else ()):
                        zipped.extract(name, staged)  # Checks the file's CRC, and makes no links.
                _check_ledger(staged / _LEDGER)
                problems = _drop_broken_models(ModelFolders(staged / _MODELS))
                for path in list(staged.iterdir()):
                    path.rename(home / path.name)
    except _UNREADABLE as error:
        raise UserError(f"Can't restore {archive}: {error}. Nothing was restored.") from None
    return problems


def _snapshot(home: Path, staged: Path) -> None:
    """The ledger and the outbox at one moment.

    With the outbox locked, a reply is either recorded as sent and in the file, or still leased,
    and then the restored sender looks in the file first. So none is lost or written twice.
    """
    try:
        with (
            _readable_ledger(home, staged) as ledger,
            closing(sqlite3.connect(ledger, timeout=60, isolation_level=None)) as source,
            closing(sqlite3.connect(staged / _LEDGER)) as copy,
        ):
            with _outbox_locked(home / f"{_OUTBOX}.lock"):
                source.execute("BEGIN")
                source.execute("SELECT * FROM alembic_version").fetchall()  # Fixes the moment.
                if (home / _OUTBOX).exists():
                    shutil.copyfile(home / _OUTBOX, staged / _OUTBOX)
            source.backup(copy)
    except sqlite3.Error as error:
        raise UserError(f"Can't copy the ledger from {home} to {staged.parent}: {error}.") from None


@contextmanager
def _readable_ledger(home: Path, staged: Path) -> Iterator[Path]:
    """SQLite reads only beside its `-shm` file, which is there while the ledger is in use.

    So a ledger that is at rest in a read-only home is read from a copy of its files.
    """
    if os.access(home, os.W_OK) or (home / f"{_LEDGER}-shm").exists():
        yield home / _LEDGER
        return

    def files() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in home.glob(f"{_LEDGER}*")}

    before = files()
    for path in filter(Path.exists, [home / _LEDGER, home / f"{_LEDGER}-wal"]):
        shutil.copyfile(path, staged / f"original-{path.name}")
    yield staged / f"original-{_LEDGER}"
    if files() != before:
        raise UserError(f"Something opened {home} during the backup. Run it again.")


@contextmanager
def _outbox_locked(lock: Path) -> Iterator[None]:
    if os.access(lock if lock.exists() else lock.parent, os.W_OK):
        with FileLock(lock):
            yield
    elif lock.exists():
        import fcntl

        with lock.open("rb") as file:  # `FileLock` would open it for writing.
            fcntl.flock(file, fcntl.LOCK_SH)
            yield
    else:
        yield


def _check_members(zipped: zipfile.ZipFile) -> None:
    if zipped.comment != _FORMAT:
        raise ValueError("it isn't a backup that this Rejoinder can read")
    for name in zipped.namelist():
        if not _MEMBER.fullmatch(name):
            raise ValueError(f"it holds {name[:100]!r}, which no backup does")
    if _LEDGER not in zipped.namelist():
        raise ValueError("it holds no ledger")


def _check_ledger(path: Path) -> None:
    with closing(sqlite3.connect(path)) as ledger:
        if ledger.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
            raise ValueError("its ledger is damaged")
        versions = ledger.execute("SELECT version_num FROM alembic_version").fetchall()
    known = [[(file.name.partition("_")[0],)] for file in MIGRATIONS.glob("versions/[0-9]*.py")]
    if versions not in known:
        raise ValueError("a newer Rejoinder wrote it")


def _drop_broken_models(folders: ModelFolders) -> list[str]:
    intact, problems = folders.intact()
    kept = [folders.root / model.model_id for model in intact]
    if folders.current() not in kept:
        (folders.root / "current").unlink(missing_ok=True)
    for folder in set(folders.root.glob("[0-9]*")).difference(kept):
        shutil.rmtree(folder)
    return problems
