"""Replies that a team keeps at hand, with slots such as `{name}`."""

from dataclasses import dataclass

import sqlalchemy as sa

from rejoinder.errors import UserError
from rejoinder.ledger.database import LedgerPart
from rejoinder.ledger.desk.queue import StaleActionError
from rejoinder.ledger.schema.desk import saved_replies
from rejoinder.text.tokens import tidied

NAME_LENGTH = 60
TEXT_LENGTH = 6_000


@dataclass(frozen=True)
class SavedReply:
    id: int
    app_id: str | None
    name: str
    text: str


class SavedReplies(LedgerPart):
    def all(self, app_id: str | None = None) -> list[SavedReply]:
        """By name. With `app_id`, those for that app or for every app."""
        query = sa.select(saved_replies).order_by(sa.func.lower(saved_replies.c.name))
        saved = [SavedReply(**row._asdict()) for row in self._database.fetch(query)]
        return [reply for reply in saved if app_id is None or reply.app_id in (None, app_id)]

    def store(
        self, name: str, text: str, app_id: str | None = None, id_: int | None = None
    ) -> None:
        """Add one, or change the one with this id. Adding the same one twice keeps one."""
        name, text = tidied(name), tidied(text)
        if not 0 < len(name) <= NAME_LENGTH:
            raise UserError(f"Give the reply a name of at most {NAME_LENGTH} characters.")
        if not 0 < len(text) <= TEXT_LENGTH:
            raise UserError(f"Write a reply of at most {TEXT_LENGTH:,} characters.")
        values = {"name": name, "text": text, "app_id": tidied(app_id or "") or None}
        with self._database.write() as transaction:
            transaction.take_turn("saved replies")
            if id_ is not None:
                change = saved_replies.update().where(saved_replies.c.id == id_).values(values)
                if not transaction.execute(change).rowcount:
                    raise StaleActionError("That saved reply was deleted meanwhile.")
            elif not transaction.execute(sa.select(saved_replies).filter_by(**values)).first():
                transaction.execute(saved_replies.insert().values(values))

    def delete(self, id_: int) -> None:
        self._database.change(saved_replies.delete().where(saved_replies.c.id == id_))
