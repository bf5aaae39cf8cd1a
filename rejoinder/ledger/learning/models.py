"""Model folders, kept in the ledger so that every machine can fetch the one in use."""

import hashlib
from collections.abc import Collection, Iterator
from pathlib import Path

import sqlalchemy as sa

from rejoinder.errors import UserError
from rejoinder.ledger.database import LedgerPart, Transaction
from rejoinder.ledger.schema.reviews import model_parts, models
from rejoinder.model_folders import Manifest

_PART_BYTES = 4 << 20
MODELS_KEPT = 5
_LATEST_CHOSEN = sa.select(models.c.model_id).order_by(models.c.choice.desc())


class SharedModels(LedgerPart):
    def choose(self, folder: Path, manifest: Manifest) -> None:
        """Put a model in use. Its files commit with the choice, so nobody sees half a model."""
        with self._database.write() as transaction:
            choose(transaction, folder, manifest)

    def remove(self, model_ids: Collection[str]) -> None:
        """Never the one in use."""
        with self._database.write() as transaction:
            transaction.take_turn("models")
            unwanted = set(model_ids) - {chosen(transaction)}
            transaction.execute(models.delete().where(models.c.model_id.in_(unwanted)))

    def chosen(self) -> str | None:
        with self._database.read() as transaction:
            return chosen(transaction)

    def manifests(self) -> list[Manifest]:
        with self._database.read() as transaction:
            stored = transaction.connection.scalars(sa.select(models.c.manifest)).all()
        return [Manifest.model_validate_json(manifest) for manifest in stored]

    def fetch(self, model_id: str, folder: Path) -> None:
        """Write a model's files into a new folder. The caller verifies them."""
        folder.mkdir()
        with self._database.read() as transaction:
            for name, content in _read_parts(transaction, model_id):
                with (folder / Path(name).name).open("ab") as file:
                    file.write(content)


def choose(transaction: Transaction, folder: Path, manifest: Manifest) -> None:
    transaction.take_turn("models")
    known = transaction.connection.scalars(_LATEST_CHOSEN).all()
    last = transaction.execute(sa.select(sa.func.max(models.c.choice))).scalar() or 0
    row = {"model_id": manifest.model_id, "manifest": manifest.model_dump_json()}
    transaction.upsert(models, [row | {"choice": last + 1}])
    if manifest.model_id not in known:
        _store_files(transaction, manifest, folder)
        unwanted = known[MODELS_KEPT - 1 :]
        transaction.execute(models.delete().where(models.c.model_id.in_(unwanted)))


def chosen(transaction: Transaction) -> str | None:
    model_id: str | None = transaction.connection.scalar(_LATEST_CHOSEN.limit(1))
    return model_id


def is_stored_intact(transaction: Transaction, manifest: Manifest) -> bool:
    digests = {name: hashlib.sha256() for name in manifest.checksums}
    for name, content in _read_parts(transaction, manifest.model_id):
        if name in digests:
            digests[name].update(content)
    return {name: digest.hexdigest() for name, digest in digests.items()} == manifest.checksums


def _read_parts(transaction: Transaction, model_id: str) -> Iterator[tuple[str, bytes]]:
    theirs = model_parts.c.model_id == model_id
    place = (model_parts.c.file, model_parts.c.number)
    parts = transaction.execute(sa.select(*place).where(theirs).order_by(*place)).all()
    if not parts:
        raise UserError(f"Model {model_id} is neither on this machine nor in the ledger.")
    for name, number in parts:
        content = sa.select(model_parts.c.content).where(
            theirs, model_parts.c.file == name, model_parts.c.number == number
        )
        yield name, transaction.execute(content).scalar_one()


def _store_files(transaction: Transaction, manifest: Manifest, folder: Path) -> None:
    for path in map(folder.joinpath, manifest.files):
        with path.open("rb") as file:
            for number in range(path.stat().st_size // _PART_BYTES + 1):
                part = {"file": path.name, "number": number, "content": file.read(_PART_BYTES)}
                transaction.execute(model_parts.insert(), {"model_id": manifest.model_id, **part})
