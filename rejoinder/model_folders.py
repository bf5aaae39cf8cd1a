"""Model folders. Each never changes once sealed, and one atomic switch says which is in use."""

import hashlib
import secrets
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from rejoinder.errors import UserError, describe_invalid

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    model_id: str
    created_at: datetime
    history_cursor: int = Field(description="Replies stored after this are added as it is loaded.")
    pairs: dict[str, int] = Field(description="How many replies of each app it learned from.")
    scores: dict[str, float]
    checksums: dict[str, str]


def seal(
    folder: Path, *, history_cursor: int, pairs: dict[str, int], scores: dict[str, float]
) -> Manifest:
    """Name the model in `folder` and record the checksum of each of its files."""
    now = datetime.now(UTC)
    manifest = Manifest(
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
        manifest = Manifest.model_validate_json((folder / _MANIFEST).read_bytes())
    except OSError as error:
        raise _broken(folder, f"{_MANIFEST}: {error.strerror}") from None
    except ValidationError as error:
        raise _broken(folder, f"{_MANIFEST}: {describe_invalid(error)}") from None
    if manifest.format_version > FORMAT_VERSION:
        raise UserError(f"Model {folder.name} was made by a newer Rejoinder. Upgrade to use it.")
    return manifest


def verify(folder: Path) -> Manifest:
    """The manifest of `folder`, provided that every file is as it was sealed."""
    manifest = read_manifest(folder)
    for name, checksum in manifest.checksums.items():
        if not (folder / name).is_file() or _checksum(folder / name) != checksum:
            raise _broken(folder, f"{name} is missing or has changed")
    return manifest


class ModelFolders:
    """The published models, and the file `current`, which names the one in use."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def current(self) -> Path | None:
        pointer = self.root / "current"
        return self.root / pointer.read_text("utf-8").strip() if pointer.exists() else None

    def require_current(self) -> Path:
        if folder := self.current():
            return folder
        raise UserError("There is no model yet. Import past replies, then run `rejoinder train`.")

    def folders(self) -> list[Path]:
        """Oldest first."""
        return sorted(path.parent for path in self.root.glob(f"[0-9]*/{_MANIFEST}"))

    def publish(self, sealed: Path) -> Manifest:
        """Move a sealed folder on the same file system among the others, and put it in use."""
        manifest = read_manifest(sealed)
        self.root.mkdir(parents=True, exist_ok=True)
        sealed.rename(self.root / manifest.model_id)
        self.switch(manifest.model_id)
        return manifest

    def switch(self, model_id: str) -> None:
        verify(self.root / model_id)
        pointer = self.root / f".current-{secrets.token_hex(4)}"
        pointer.write_text(model_id, "utf-8")
        pointer.replace(self.root / "current")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _broken(folder: Path, cause: str) -> UserError:
    return UserError(f"Model {folder.name} is broken ({cause}). Run `rejoinder train` again.")
