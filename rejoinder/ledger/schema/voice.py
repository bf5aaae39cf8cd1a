"""The tables for what a team tells the drafter. They point at reviews, and copy none of them."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from rejoinder.ledger.schema.columns import pointer, serial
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


voice_edits = metadata.tables["voice_edit"]
starter_approvals = metadata.tables["starter_approval"]
