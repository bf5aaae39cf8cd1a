"""The tables for what a team tells the drafter. They point at reviews, and copy none of them."""

from datetime import datetime

import sqlalchemy as sa
from sqlmodel import Field, SQLModel

from rejoinder.ledger.schema.columns import pointer, review_pointer, serial
from rejoinder.ledger.schema.reviews import metadata


class VoiceEditRow(SQLModel, table=True):
    __tablename__ = "voice_edit"

    app_id: str = Field(primary_key=True)
    subject: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    action: str
    text: str = Field(description="What is said instead, or an alert term; otherwise empty.")
    actor: str
    at: datetime


class StarterApprovalRow(SQLModel, table=True):
    """A person approved these exact words: outright, or as the reply to one review."""

    __tablename__ = "starter_approval"

    id: int = serial()
    app_id: str
    template: str
    review_pk: int | None = pointer("review.id")
    actor: str
    at: datetime


class PinRow(SQLModel, table=True):
    __tablename__ = "pin"

    id: int = serial()
    app_id: str
    text: str
    phrases: list[str] = Field(sa_type=sa.JSON)
    topic_id: int | None = Field(
        sa_type=sa.BigInteger, description="Outlives an ended pin's topic."
    )
    praise_too: bool
    until: datetime
    clear_at: datetime | None = Field(description="When to take its drafts out of the queue.")
    actor: str


class PinExampleRow(SQLModel, table=True):
    __tablename__ = "pin_example"

    pin_id: int = pointer("pin.id", primary_key=True)
    review_pk: int = review_pointer(primary_key=True)


voice_edits = metadata.tables["voice_edit"]
starter_approvals = metadata.tables["starter_approval"]
pins = metadata.tables["pin"]
pin_examples = metadata.tables["pin_example"]
