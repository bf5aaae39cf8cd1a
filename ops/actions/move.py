"""Moving a home's ledger and models from SQLite to PostgreSQL."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rejoinder.errors import UserError
from rejoinder.ledger.copying import copy_tables, held_alone, new_ledger
from rejoinder.ledger.database import Database
from rejoinder.ledger.learning.models import MODELS_KEPT, choose, chosen, is_stored_intact
from rejoinder.model_folders import Manifest, ModelFolders, verify
from rejoinder.settings import Settings


@dataclass(frozen=True)
class Moved:
    source: str
    target: str
    rows: int
    models: int
    left_out: list[str]  # What is wrong with each broken model.


def move_to_postgres(settings: Settings, url: str) -> Moved:
    """All of it arrives and is verified, or none does. The home is only read."""
    if not url.startswith(("postgresql:", "postgresql+", "postgres:")):
        raise UserError("Give a URL such as postgresql://USER@HOST/NAME.")
    target = Database(url)
    named = Database(settings.ledger.url.get_secret_value()) if settings.ledger.url else None
    if named and not named.is_sqlite and named.location != target.location:
        raise UserError("This home's ledger is on PostgreSQL already. Copy that with pg_dump.")
    source = named if named and named.is_sqlite else Database(settings.home / "ledger.db")
    if not Path(source.location).is_file():
        raise UserError(f"There is no ledger at {source.location}. Give --home the folder to move.")
    folders = ModelFolders(settings.models_folder)
    with ExitStack() as stack:
        stack.callback(source.engine.dispose)
        stack.callback(target.engine.dispose)
        old = stack.enter_context(held_alone(source))
        carries_models = source is named and chosen(old)  # As any ledger with a URL does.
        manifests, left_out = ([], []) if carries_models else _models_to_store(folders)
        new = stack.enter_context(new_ledger(target))
        rows = copy_tables(old, new)
        for manifest in manifests:
            choose(new, folders.root / manifest.model_id, manifest)
            if not is_stored_intact(new, manifest):
                raise UserError(
                    f"Model {manifest.model_id} differs from its copy. Nothing was moved."
                )
    return Moved(source.location, target.location, rows, len(manifests), left_out)


def _models_to_store(folders: ModelFolders) -> tuple[list[Manifest], list[str]]:
    """As many of the newest as a ledger carries, with the one in use last. That must be intact."""
    if (current := folders.current()) is None:
        return [], []
    in_use = verify(current)
    intact, problems = folders.intact()
    others = [manifest for manifest in intact if manifest != in_use]
    return [*others, in_use][-MODELS_KEPT:], problems
