"""The columns that many tables have."""

from typing import Any

import sqlalchemy as sa
from sqlmodel import Field

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def serial() -> Any:
    return Field(sa_column=sa.Column(ID, primary_key=True))


def review_pointer(*, primary_key: bool) -> Any:
    return pointer("review.id", primary_key=primary_key, nullable=False)


def pointer(target: str, *, primary_key: bool = False, **options: Any) -> Any:
    """The id of another table's row, with which this one is deleted."""
    key = sa.ForeignKey(target, ondelete="CASCADE")
    return Field(sa_column=sa.Column(ID, key, primary_key=primary_key, **options))
