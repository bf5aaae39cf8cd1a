"""The table that lets retention go on where it stopped, in any process."""

import sqlalchemy as sa
from sqlmodel import Field, SQLModel


class RetentionRow(SQLModel, table=True):
    """At most one row."""

    __tablename__ = "retention"

    id: int = Field(primary_key=True)
    checked_to: int = Field(sa_type=sa.BigInteger, description="The last batch's last review.")


retention = SQLModel.metadata.tables["retention"]
