"""Model folders. Each never changes once sealed, and one atomic switch says which is in use."""

import hashlib
import secrets
import shutil
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from rejoinder.errors import UserError, describe_invalid

# Raise it when a file's meaning changes, and go on reading each released format by its own rules.
FORMAT_VERSION = 2
_READABLE_FORMATS = {1, 2}
_MANIFEST = "manifest.json"


class _Format(BaseModel):
    """All that every format's manifest has."""

    format_version: int


class Manifest(_Format):
    model_id: str
    created_at: datetime
    history_cursor: int = Field(description="Replies stored after this are added as it is loaded.")
    pairs: dict[str, int] = Field(description="How many replies of each app it learned from.")
    scores: dict[str, float]
    checksums: dict[str, str]

    @property
    def files(self) -> list[str]:
        return [_MANIFEST, *self.checksums]


def seal(
    folder: Path, *, history_cursor: int, pairs: dict[str, int], scores: dict[str, float]
) -> Manifest:
    """Name the model in `folder` and record the checksum of each of its files."""
    now = datetime.now(UTC)
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        model_id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        created_at=now,
        history_cursor=history_cursor,
        pairs=pairs,
        scores=scores,
        checksums={path.name: _checksum(path) for path in sorted(folder.iterdir())},
    )
    (folder / _MANIFEST).write_text(manifest.model_dump_json(indent=2), "utf-8")
    return manifest


def read_manifest(folder: Path) -> Manifest:
    try:
        written = (folder / _MANIFEST).read_bytes()
        _check_format(folder, _Format.model_validate_json(written).format_version)
        return Manifest.model_validate_json(written)
    except OSError as error:
        raise _broken(folder, f"{_MANIFEST}: {error.strerror}") from None
    except ValidationError as error:
        raise _broken(folder, f"{_MANIFEST}: {describe_invalid(error)}") from None


def verify(folder: Path) -> Manifest:
    """The manifest of `folder`, provided that every file is as it was sealed."""
    manifest = read_manifest(folder)
    for name, checksum in manifest.checksums.items():
        try:
            is_intact = (folder / name).is_file() and _checksum(folder / name) == checksum
        except OSError as error:
            raise _broken(folder, f"{name}: {error.strerror}") from None
        if not is_intact:
            raise _broken(folder, f"{name} is missing or has changed")
    return manifest


class ModelFolders:
    """The published models, and the file `current`, which names the one in use."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def current(self) -> Path | None:
        pointer = self.root / "current"
        if not pointer.exists():
            return None
        # A damaged pointer names a model that is missing.
        return self.root / pointer.read_text("utf-8", "replace").replace("\0", "?").strip()

    def require_current(self) -> Path:
        if folder := self.current():
            return folder
        raise UserError("There is no model yet. Import past replies, then run `rejoinder train`.")

    def folders(self) -> list[Path]:
        """Oldest first."""
        return sorted(path.parent for path in self.root.glob(f"[0-9]*/{_MANIFEST}"))

    def intact(self) -> tuple[list[Manifest], list[str]]:
        """The models that can be used, oldest first, and what is wrong with each of the others."""
        manifests, problems = [], []
        for folder in dict.fromkeys(filter(None, [*self.folders(), self.current()])):
            try:
                manifest = verify(folder)
                if folder != self.root / manifest.model_id:
                    raise _broken(folder, f"it is a copy of {manifest.model_id}")
                manifests.append(manifest)
            except UserError as error:
                problems.append(str(error))
        return manifests, problems

    def publish(self, sealed: Path) -> Manifest:
        """Move a sealed folder on the same file system among the others, and put it in use."""
        manifest = read_manifest(sealed)
        self.root.mkdir(parents=True, exist_ok=True)
        sealed.rename(self.root / manifest.model_id)
        self.switch(manifest.model_id)
        return manifest

    def switch(self, model_id: str) -> None:
        with self._lock():
            verify(self.root / model_id)
            pointer = self.root / ".current"
            pointer.write_text(model_id, "utf-8")
            pointer.replace(self.root / "current")

    def remove(self, model_ids: Collection[str]) -> None:
        """Never the one in use. Each leaves the list whole, before its files are deleted."""
        removed = self.root / ".removed"
        with self._lock():
            for folder in self.folders():
                if folder.name in model_ids and folder != self.current():
                    shutil.rmtree(removed, ignore_errors=True)  # What a kill left.
                    shutil.rmtree(folder.rename(removed))

    def _lock(self) -> FileLock:
        return FileLock(self.root / ".current.lock")


def _check_format(folder: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise UserError(f"Model {folder.name} was made by a newer Rejoinder. Upgrade to use it.")
    if version not in _READABLE_FORMATS:
        raise _broken(folder, f"no release has had its format, {version}")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _broken(folder: Path, cause: str) -> UserError:
    return UserError(f"Model {folder.name} is broken ({cause}). Run `rejoinder train` again.")
