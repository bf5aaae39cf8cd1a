"""Each app's mode and risk budget, and where its audits leave it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from rejoinder.errors import FieldError, UserError
from rejoinder.evidence import Evidence, Status
from rejoinder.ledger.access.change_log import record_change
from rejoinder.ledger.database import Transaction
from rejoinder.ledger.reviews.transitions import wait_for_drafters
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.schema.trust import audits, trust
from rejoinder.ledger.trust.audits import Audit, Scored, read_audits, read_scored
from rejoinder.ledger.trust.router import RoutedPart, is_paused_in
from rejoinder.routing import MODE_NAMES, AppState, Mode
from rejoinder.settings.sections import LEAST_BUDGET, MOST_BUDGET

_LONGEST_NAME = 255
_RECENT_DRAFTS = 5_000


@dataclass(frozen=True)
class Terms:
    """A row of the `trust` table."""

    app_id: str
    mode: str = Mode.AUTO
    budget: float | None = None
    pool: str | None = None
    status: str = Status.UNCALIBRATED
    forgotten_to: int = 0
    recount_after: int = 0
    writer_status: str = Status.UNCALIBRATED
    writer_forgotten_to: int = 0


@dataclass(frozen=True)
class AppTrust:
    terms: Terms
    evidence: Evidence  # Its pool's, if it is in one.
    writer_evidence: Evidence
    pooled_with: tuple[str, ...]

    @property
    def mode(self) -> Mode:
        return Mode(self.terms.mode)

    def state(self, audit_share: float = 0) -> AppState:
        return AppState(
            mode=self.mode,
            status=self.evidence.status,
            writer_status=self.writer_evidence.status,
            usual_audit_share=audit_share,
        )


class Trust(RoutedPart):
    def all(self, model_id: str | None, also: Collection[str] = ()) -> dict[str, AppTrust]:
        """The apps with terms or audits, and those in `also`, given the model in use."""
        with self._database.read() as transaction:
            return self._weigh(transaction, model_id, also)

    def states(self, app_ids: Collection[str]) -> dict[str, AppState]:
        """With only the pause, the mode and the status that drafters read, which is quick."""
        with self._database.read() as transaction:
            stored = _read_terms(transaction)
            is_paused = is_paused_in(transaction)
        common = AppState(is_paused=is_paused, usual_audit_share=self._settings.trust.audit_share)
        return {
            t.app_id: replace(common, mode=Mode(t.mode), status=Status(t.status))
            for t in (stored.get(app_id) or Terms(app_id) for app_id in app_ids)
        }

    def settle(self, model_id: str | None) -> dict[str, AppTrust]:
        """Bring the status that drafters read up to date with the audits."""
        apps = self.all(model_id)
        if not _changed(apps):
            return apps
        with self._database.write() as transaction:
            wait_for_drafters(transaction)
            apps = self._weigh(transaction, model_id)
            changed = _changed(apps)
            transaction.upsert(trust, list(map(vars, changed)))
            suspended = [
                t.app_id for t in changed if Status.SUSPENDED in (t.status, t.writer_status)
            ]
            if suspended:
                self._withdraw(transaction, suspended, None)
        return apps

    def set(
        self,
        app_id: str,
        *,
        actor: str,
        mode: Mode | None = None,
        budget: float | None = None,
        pool: str | None = None,
    ) -> int:
        """Change what is given; an empty `pool` leaves one. Says how many replies it stopped."""
        _check(app_id, budget, pool)
        with self._database.write() as transaction:
            wait_for_drafters(transaction)
            old = _read_terms(transaction).get(app_id) or Terms(app_id)
            new = replace(
                old,
                mode=mode or old.mode,
                budget=budget or old.budget,
                pool=old.pool if pool is None else pool.strip() or None,
            )
            # Audits of praise alone say nothing of complaints, nor a pool's of a newcomer.
            if old.mode == Mode.PRAISE != new.mode or new.pool not in (None, old.pool):
                new = replace(new, recount_after=_last_audit(transaction))
            transaction.upsert(trust, [vars(new)])
            for change in _in_words(old, new):
                record_change(transaction, actor, change, app_id)
            return self._withdraw(transaction, [app_id], actor)

    def restart(self, app_id: str, *, actor: str, writer: bool = False) -> None:
        """Set aside the whole pool's audits so far, or its writer's, which lifts a suspension."""
        _check(app_id)
        with self._database.write() as transaction:
            wait_for_drafters(transaction)
            stored = _read_terms(transaction)
            own = stored.get(app_id) or Terms(app_id)
            members = [t for t in stored.values() if t.pool == own.pool] if own.pool else [own]
            anew = {"forgotten_to": _last_audit(transaction), "status": Status.UNCALIBRATED}
            if writer:
                anew = {f"writer_{column}": value for column, value in anew.items()}
            transaction.upsert(trust, [vars(terms) | anew for terms in members])
            whose = "the writer's" if writer else "the"
            record_change(transaction, actor, f"Set aside {whose} random checks so far.", app_id)

    def audits_drawn(self) -> int:
        with self._database.read() as transaction:
            return _last_audit(transaction)

    def recent_drafts(self, app_id: str) -> list[Scored]:
        with self._database.read() as transaction:
            return read_scored(transaction, app_id, _RECENT_DRAFTS)

    def _withdraw(self, transaction: Transaction, app_ids: Sequence[str], actor: str | None) -> int:
        theirs = transaction.among(reviews.c.app_id, app_ids)
        return self._router.withdraw(transaction, "Stopped on its way out.", actor, theirs)

    def _weigh(
        self, transaction: Transaction, model_id: str | None, also: Collection[str] = ()
    ) -> dict[str, AppTrust]:
        drawn = read_audits(transaction)
        terms = {app_id: Terms(app_id) for app_id in {*also, *(audit.app_id for audit in drawn)}}
        terms |= _read_terms(transaction)
        group_of = {a: (t.pool, None if t.pool else a) for a, t in terms.items()}
        members, audits_of = defaultdict(list), defaultdict(list)
        for app_id in sorted(terms):
            members[group_of[app_id]].append(terms[app_id])
        for audit in drawn:
            own = terms[audit.app_id]
            if audit.id > (own.writer_forgotten_to if audit.by_writer else own.forgotten_to):
                audits_of[group_of[audit.app_id], audit.by_writer].append(audit)
        apps = {}
        for group, pooled in members.items():
            budget = min(member.budget or self._settings.trust.budget for member in pooled)
            recount_after = max(member.recount_after for member in pooled)
            evidence, of_writer = (
                _replay(audits_of[group, by_writer], budget / 100, recount_after, in_use)
                for by_writer, in_use in ((False, model_id), (True, self._settings.writer.model))
            )
            for member in pooled:
                others = tuple(other.app_id for other in pooled if other is not member)
                apps[member.app_id] = AppTrust(member, evidence, of_writer, others)
        return apps


def _replay(
    drawn: Sequence[Audit], budget: float, recount_after: int, model_in_use: str | None
) -> Evidence:
    evidence, model_id, last_id = Evidence(budget), None, 0
    for audit in drawn:
        if audit.model_id not in (None, model_id) or last_id <= recount_after < audit.id:
            evidence.recount()
        model_id, last_id = audit.model_id or model_id, audit.id
        evidence.add(audit.outcome)
    if model_in_use not in (None, model_id) or last_id <= recount_after:
        evidence.recount()
    return evidence


def _in_words(old: Terms, new: Terms) -> Iterator[str]:
    if new.mode != old.mode:
        yield f"Set what goes out unread to “{MODE_NAMES[Mode(new.mode)]}”."
    if new.budget != old.budget:
        yield f"Set the bad replies tolerated to {new.budget:g} in a hundred."
    if new.pool != old.pool:
        yield f"Shared random checks as “{new.pool}”." if new.pool else "Stopped sharing checks."


def _changed(apps: dict[str, AppTrust]) -> list[Terms]:
    now = (
        replace(app.terms, status=app.evidence.status, writer_status=app.writer_evidence.status)
        for app in apps.values()
    )
    return [terms for terms in now if terms != apps[terms.app_id].terms]


def _read_terms(transaction: Transaction) -> dict[str, Terms]:
    return {row.app_id: Terms(**row._asdict()) for row in transaction.execute(sa.select(trust))}


def _last_audit(transaction: Transaction) -> int:
    return transaction.execute(sa.select(sa.func.max(audits.c.id))).scalar() or 0


def _check(app_id: str, budget: float | None = None, pool: str | None = None) -> None:
    if budget is not None and not LEAST_BUDGET <= budget <= MOST_BUDGET:
        said = f"A budget is {LEAST_BUDGET} to {MOST_BUDGET} bad replies in a hundred."
        raise FieldError("budget", said)
    if not app_id.strip():
        raise UserError("Name the app.")
    for field, name in (("app_id", app_id), ("pool", pool or "")):
        if len(name) > _LONGEST_NAME or not name.isprintable():
            raise FieldError(field, f"A name has up to {_LONGEST_NAME} plain characters.")
