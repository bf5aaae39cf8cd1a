"""Each app's settings: those chosen at the desk, under those in the file and the environment."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import sqlalchemy as sa

from rejoinder.ledger.database import Transaction
from rejoinder.ledger.schema.app_settings import app_settings
from rejoinder.settings import Settings
from rejoinder.settings.policy import AppPolicy, WriterMode

PolicyOf = Callable[[str], AppPolicy]
_CHOSEN = sa.select(app_settings.c.app_id, app_settings.c.chosen)


def read_chosen(
    transaction: Transaction, app_ids: Collection[str] | None = None
) -> dict[str, dict[str, Any]]:
    return {row.app_id: row.chosen for row in transaction.of_apps(_CHOSEN, app_ids)}


def read_policies(
    transaction: Transaction, settings: Settings, app_ids: Collection[str] | None = None
) -> PolicyOf:
    """As they stand now, for these apps or for all."""
    chosen = read_chosen(transaction, app_ids)
    return cache(lambda app_id: merged(settings, app_id, chosen.get(app_id, {})))


def merged(settings: Settings, app_id: str, chosen: Mapping[str, Any]) -> AppPolicy:
    fixed = settings.fixed_policy(app_id)
    if not chosen:
        return fixed
    values = {**chosen, **fixed.model_dump(exclude_unset=True)}
    if not settings.writer.base_url:  # It has been taken out of the settings since.
        values["writer"] = WriterMode.OFF
    return AppPolicy.model_validate(values)
