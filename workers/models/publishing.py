"""Which model is in use. A shared ledger says so for every machine, and carries the files."""

import tempfile
from pathlib import Path

import structlog

from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.model_folders import Manifest, ModelFolders, read_manifest, verify
from rejoinder.settings import Settings

_log = structlog.get_logger()


class Models:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._folders = ModelFolders(settings.models_folder)
        # Whoever uses the ledger in the home folder has the models beside it already.
        self._shared = ledger.models if settings.ledger.url else None

    def publish(self, sealed: Path) -> Manifest:
        """Keep a sealed folder, so that no failure can lose it, and put it in use everywhere."""
        manifest = self._folders.publish(sealed)
        self.use(manifest.model_id)
        return manifest

    def use(self, model_id: str) -> None:
        """Switch to a model. A broken one is refused, and nothing changes."""
        if model_id not in {manifest.model_id for manifest in self.published()}:
            raise UserError(f"There is no model {model_id}. `rejoinder models` lists them.")
        folder = self.folder(model_id)
        if self._shared:
            self._shared.choose(folder, verify(folder))
        self._folders.switch(model_id)

    def roll_back(self) -> str:
        """Switch to the model that was trained before the one in use, and name it."""
        ids = [manifest.model_id for manifest in self.published()]
        current = self.current_id()
        earlier = ids[: ids.index(current)] if current in ids else ids
        if not earlier:
            raise UserError("There is no earlier model to roll back to.")
        self.use(earlier[-1])
        return earlier[-1]

    def keep_newest(self, count: int) -> None:
        """Remove the other models, here and from the ledger, except the one in use."""
        older = {manifest.model_id for manifest in self.published()[:-count]}
        if unwanted := older - {self.current_id()}:
            self._folders.remove(unwanted)
            if self._shared:
                self._shared.remove(unwanted)

    def published(self) -> list[Manifest]:
        """Those on this machine or in the ledger, oldest first."""
        found = {m.model_id: m for m in self._shared.manifests()} if self._shared else {}
        for folder in self._folders.folders():
            try:
                found.setdefault(folder.name, read_manifest(folder))
            except UserError as error:
                _log.warning("model_skipped", error=str(error))
        return sorted(found.values(), key=lambda manifest: manifest.created_at)

    def current_id(self) -> str | None:
        if self._shared and (chosen := self._shared.chosen()):
            return chosen
        return folder.name if (folder := self._folders.current()) else None

    def current(self) -> Path | None:
        return self.folder(model_id) if (model_id := self.current_id()) else None

    def require_current(self) -> Path:
        return self.current() or self._folders.require_current()

    def folder(self, model_id: str) -> Path:
        """The model's folder on this machine, fetched from the ledger if it isn't here yet."""
        folder = self._folders.root / model_id
        if self._shared and not folder.exists():
            self._folders.root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".fetch-", dir=self._folders.root) as scratch:
                fetched = Path(scratch) / model_id
                self._shared.fetch(model_id, fetched)
                verify(fetched)
                try:
                    fetched.rename(folder)
                except OSError:
                    if not folder.exists():  # Or else another process got there first.
                        raise
        return folder
