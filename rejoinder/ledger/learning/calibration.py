"""What is learned for a model after it is sealed, and how much there is to learn from."""

from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart
from rejoinder.ledger.schema.desk import verdicts
from rejoinder.ledger.schema.reviews import history
from rejoinder.ledger.schema.trust import calibrations, chores


@dataclass(frozen=True)
class Calibration:
    model_id: str
    thresholds: dict[str, float] = field(default_factory=dict)  # Only those that history raised.
    shift: list[float] = field(default_factory=list)  # Of the filter's weights, by a refit.
    verdicts: int = 0  # How many the refit learned from.
    trained_here: bool = False


@dataclass(frozen=True)
class Run:
    at: datetime
    history_cursor: int = 0


class Calibrations(LedgerPart):
    def calibration(self, model_id: str) -> Calibration:
        query = sa.select(calibrations).where(calibrations.c.model_id == model_id)
        row = self._database.fetch(query).first()
        return Calibration(**row._asdict()) if row else Calibration(model_id)

    def calibrate(self, calibration: Calibration) -> None:
        with self._database.write() as transaction:
            transaction.upsert(calibrations, [vars(calibration)])

    def cursor_here(self, model_id: str | None, cursor: int) -> int:
        """A model's cursor if it was trained on this ledger, or else the start of the history.

        The ledger keeps that fact, and not the model, so that a copy or a backup of the ledger
        doesn't claim a model that was trained after the two parted.
        """
        return cursor if model_id and self.calibration(model_id).trained_here else 0

    def last_run(self, chore: str) -> Run | None:
        row = self._database.fetch(sa.select(chores).where(chores.c.name == chore)).first()
        return Run(row.at, row.history_cursor) if row else None

    def ran(self, chore: str, run: Run) -> None:
        with self._database.write() as transaction:
            transaction.upsert(chores, [{"name": chore, **vars(run)}])

    def changes_to_history(self, after_cursor: int) -> int:
        return self._count(history, history.c.cursor > after_cursor)

    def verdicts_after(self, moment: datetime) -> int:
        return self._count(verdicts, verdicts.c.at > moment)

    def _count(self, table: sa.Table, condition: sa.ColumnElement[bool]) -> int:
        query = sa.select(sa.func.count()).select_from(table).where(condition)
        return self._database.fetch(query).scalar_one()
