"""An App Store app keeps the spelling of its id that the ledger met first."""

from collections.abc import Collection, Sequence
from typing import TypeVar

import sqlalchemy as sa

from rejoinder.ledger.database import Transaction
from rejoinder.ledger.schema.answers import answers
from rejoinder.ledger.schema.reviews import apps, reviews
from rejoinder.ledger.schema.stores import connections
from rejoinder.records import App, Review, other_spelling

_OfApp = TypeVar("_OfApp", App, Review)


def is_known(transaction: Transaction, *app_ids: str) -> bool:
    """Whether any of them is."""
    tables = connections, apps, reviews, answers
    named = (sa.exists().where(transaction.among(table.c.app_id, app_ids)) for table in tables)
    return transaction.execute(sa.select(sa.or_(*named))).scalar_one()


def known_app_ids(transaction: Transaction, app_ids: Collection[str]) -> dict[str, str]:
    known: dict[str, str] = {}
    others = list(filter(None, map(other_spelling, app_ids)))
    any_known = bool(others) and is_known(transaction, *others)
    for app_id in sorted(app_ids):
        other = other_spelling(app_id)
        is_taken = other and (
            known.get(other) == other or (any_known and is_known(transaction, other))
        )
        known[app_id] = (
            other if other and is_taken and not is_known(transaction, app_id) else app_id
        )
    return known


def with_known_app_ids(transaction: Transaction, given: Sequence[_OfApp]) -> list[_OfApp]:
    known = known_app_ids(transaction, {one.app_id for one in given})
    return [
        one
        if known[one.app_id] == one.app_id
        else one.model_copy(update={"app_id": known[one.app_id]})
        for one in given
    ]
