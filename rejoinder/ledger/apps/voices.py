"""Each app's voice: its edits to replies, contacts and starters, approvals and alert terms."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rejoinder.ledger.answers.rows import AnswerCache
from rejoinder.ledger.database import Database, LedgerPart, Row, Transaction
from rejoinder.ledger.schema.desk import verdicts
from rejoinder.ledger.schema.reviews import apps, reviews
from rejoinder.ledger.schema.voice import starter_approvals, voice_edits
from rejoinder.reasons import Reason
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.tokens import contact_key
from rejoinder.voice import Action, Edit, Starter, Subject, Voice

_FIELDS = {
    Subject.CONTACT: "contacts",
    Subject.REPLY: "replies",
    Subject.STARTER: "starters",
    Subject.ALERT_TERM: "alert_terms",
}


class Voices(LedgerPart):
    def __init__(self, database: Database, answers: AnswerCache) -> None:
        super().__init__(database)
        self._answers = answers

    def all(self) -> dict[str, Voice]:
        """Of the apps that are described or have anything set."""
        with self._database.read() as transaction:
            return read_voices(transaction, self._answers)

    def of(self, app_id: str) -> Voice:
        with self._database.read() as transaction:
            return read_voices(transaction, self._answers, [app_id]).get(app_id, Voice())

    def edited_at(self, app_id: str, subject: Subject, key: str) -> datetime | None:
        query = sa.select(voice_edits.c.at).filter_by(app_id=app_id, subject=subject, key=key)
        return self._database.fetch(query).scalar()

    def edit(self, app_id: str, subject: Subject, key: str, edit: Edit | None, actor: str) -> None:
        """None takes an edit back."""
        about = {"app_id": app_id, "subject": subject, "key": key}
        with self._database.write() as transaction:
            transaction.take_turn("voice")
            if edit is None:
                transaction.execute(voice_edits.delete().filter_by(**about))
                return
            if subject is Subject.CONTACT and edit.action is Action.REPLACE:
                _shorten_chains(transaction, app_id, key, edit)
            done = about | vars(edit)
            # The same edit again keeps its time, from which an undo finds the drafts to restore.
            if not transaction.execute(sa.select(voice_edits).filter_by(**done)).first():
                transaction.upsert(voice_edits, [done | {"actor": actor, "at": transaction.now}])

    def approve_starter(self, app_id: str, template: str, actor: str) -> None:
        with self._database.write() as transaction:
            _approve(transaction, app_id, template, actor)

    def withdraw_starter(self, app_id: str, template: str) -> None:
        with self._database.write() as transaction:
            theirs = starter_approvals.delete().filter_by(app_id=app_id, template=template)
            transaction.execute(theirs)


def note_starter_approval(
    transaction: Transaction, review: Row, text: str, voice: Voice, policy: AppPolicy, actor: str
) -> None:
    """A person who sends a new starter as it stands has approved it."""
    if Reason.NEW_STARTER in review.reasons.split():
        for template in map(voice.starter, Starter):
            if voice.reply(template, review.author, policy).split() == text.split():
                _approve(transaction, review.app_id, template, actor, review.id)


def read_voices(
    transaction: Transaction, answers: AnswerCache, app_ids: Collection[str] | None = None
) -> dict[str, Voice]:
    fields: dict[str, dict[str, Any]] = defaultdict(lambda: {"approved": frozenset()})
    for app_id, subject, text, key, action in transaction.of_apps(_ALL_SAID, app_ids):
        if subject == _NAME:
            fields[app_id]["name"] = text
        elif subject == _APPROVED:
            fields[app_id]["approved"] |= {text}
        else:
            edits = fields[app_id].setdefault(_FIELDS[Subject(subject)], {})
            edits[key] = Edit(Action(action), text)
    for app_id, in_force in answers.in_force(transaction, app_ids).items():
        fields[app_id]["answers"] = in_force
    return {app_id: Voice(**of_app) for app_id, of_app in fields.items()}


def _approve(
    transaction: Transaction, app_id: str, template: str, actor: str, review_pk: int | None = None
) -> None:
    transaction.execute(
        starter_approvals.insert().values(
            app_id=app_id, template=template, review_pk=review_pk, actor=actor, at=transaction.now
        )
    )


def _as_edits(subject: str, texts: sa.Column[str]) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(texts.table.c.app_id, sa.literal(subject), texts, sa.null(), sa.null())


_NAME, _APPROVED = "name", "approved"
# One made on a review counts once that reply is past its undo, and until it is flagged as bad.
_STANDING_APPROVALS = _as_edits(_APPROVED, starter_approvals.c.template).where(
    starter_approvals.c.review_pk.is_(None)
    | sa.exists().where(
        reviews.c.id == starter_approvals.c.review_pk,
        verdicts.c.review_pk == reviews.c.id,
        verdicts.c.revision == reviews.c.replied_revision,
        verdicts.c.at == starter_approvals.c.at,
        verdicts.c.good,
    )
)
# In one statement, since every batch reads them three times on its way.
_SAID = sa.union_all(
    sa.select(*voice_edits.c["app_id", "subject", "text", "key", "action"]),
    _as_edits(_NAME, apps.c.name),
    _STANDING_APPROVALS,
).subquery()
_ALL_SAID = sa.select(_SAID)


def _shorten_chains(transaction: Transaction, app_id: str, key: str, edit: Edit) -> None:
    """What led to this contact now leads where it does, so one look-up is always enough."""
    of_app = {"app_id": app_id, "subject": Subject.CONTACT}
    new_key = contact_key(edit.text) if edit.text else None
    for row in transaction.execute(sa.select(voice_edits).filter_by(**of_app)).all():
        change = voice_edits.update().filter_by(**of_app, key=row.key)
        if row.key == new_key:
            transaction.execute(change.values(action=Action.KEEP, text=""))
        elif row.text and contact_key(row.text) == key:
            transaction.execute(change.values(action=edit.action, text=edit.text))
