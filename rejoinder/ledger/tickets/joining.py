"""Later reviews joining their problem's ticket, and rules opening one.

Drafting only notes that a review has arrived, so it never waits for a ticket.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import sqlalchemy as sa

from rejoinder.ledger.apps.policies import read_policies
from rejoinder.ledger.database import Insertion, Row, Transaction
from rejoinder.ledger.reviews.entries import Entry
from rejoinder.ledger.reviews.lookup import read_entry, select_entries
from rejoinder.ledger.reviews.transitions import lock_reviews
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.schema.tickets import (
    TURN,
    ticket_arrivals,
    ticket_reviews,
    tickets,
    trackers,
)
from rejoinder.ledger.statements import among_given, kept
from rejoinder.ledger.tickets.rows import (
    IS_CONNECTED,
    IS_IN,
    add_reviews,
    duplicate_keys,
    read_tickets,
    start_ticket,
)
from rejoinder.ledger.tickets.trackers import connected_to
from rejoinder.ledger.topics.subjects import Subjects
from rejoinder.ledger.trust.router import RoutedPart
from rejoinder.records import Review
from rejoinder.settings.rules import Rule
from rejoinder.subjects import SubjectList
from rejoinder.text.versions import is_older
from rejoinder.tickets import (
    ALIKE,
    OF_A_RULE,
    Joining,
    Ticket,
    TicketState,
    Tracker,
    is_sensitive,
    problems_of,
)

_BATCH = 200
_A_RULE = "A rule"


def note_arrivals(transaction: Transaction, ids: Collection[int]) -> None:
    """Of these drafted reviews, the real ones whose app has a tracker."""
    transaction.execute(_noting(transaction.insertion(ticket_arrivals)), {"ids": ids})


@kept
def _noting(adding: Insertion) -> sa.Insert:
    has_tracker = reviews.c.app_id.in_(sa.select(trackers.c.app_id).where(IS_CONNECTED))
    theirs = sa.select(reviews.c.id).where(among_given(reviews.c.id), has_tracker)
    noting = adding.from_select(["review_pk"], theirs.where(~reviews.c.synthetic))
    return noting.on_conflict_do_nothing()


class Arrivals(RoutedPart):
    def place(self) -> int:
        """Put a batch of arrivals in their tickets, and say how many arrivals that was."""
        oldest = sa.select(ticket_arrivals).order_by(ticket_arrivals.c.review_pk).limit(_BATCH)
        if not (ids := self._database.fetch(oldest).scalars().all()):
            return 0
        subjects = Subjects(self._router).all()
        with self._database.write() as transaction:
            rows = lock_reviews(transaction, transaction.among(reviews.c.id, ids))
            transaction.take_turn(TURN)
            done = transaction.among(ticket_arrivals.c.review_pk, ids)
            transaction.execute(ticket_arrivals.delete().where(done))
            by_app = defaultdict(list)
            for row in rows:
                if not row.synthetic:  # As an erased one is.
                    by_app[row.app_id].append(row)
            policy_of = read_policies(transaction, self._settings, by_app)
            for app_id, theirs in by_app.items():
                rules = [rule for rule in policy_of(app_id).rules if rule.tracker]
                for tracker in connected_to(transaction, app_id).values():
                    _Placing(transaction, tracker, rules, subjects[app_id]).place(theirs)
        return len(ids)


class _Placing:
    """For one tracker. By itself, a review joins at most one of its tickets."""

    def __init__(
        self, transaction: Transaction, tracker: Tracker, rules: Sequence[Rule], listed: SubjectList
    ) -> None:
        self._transaction, self._tracker, self._listed = transaction, tracker, listed
        self._rules = [rule for rule in rules if rule.tracker is tracker.kind]
        self._its = tickets.c.tracker_id == tracker.id
        with_problems = read_tickets(transaction, self._its, tickets.c.problem != "")
        # Open ones before closed ones, and the newest first.
        self._tickets = sorted(with_problems, key=lambda one: (not one.state.is_live, -one.id))

    def place(self, rows: Sequence[Row]) -> None:
        transaction, by_id = self._transaction, {row.id: row for row in rows}
        has_had_one = sa.select(ticket_reviews.c.review_pk).join(tickets).where(self._its)
        has_had_one = has_had_one.where(transaction.among(ticket_reviews.c.review_pk, by_id))
        ids = set(by_id).difference(transaction.connection.scalars(has_had_one))
        keys = duplicate_keys(transaction, ids)
        alike = self._tickets_with(set(filter(None, keys.values())))
        entries = select_entries().add_columns(reviews.c.id).order_by(reviews.c.id)
        joining = defaultdict(list)
        for row in transaction.execute(entries.where(transaction.among(reviews.c.id, ids))).all():
            if ticket := self._ticket_for(read_entry(row), alike[keys.get(row.id)]):
                joining[ticket.id].append(by_id[row.id])
        for ticket_id, theirs in joining.items():
            add_reviews(transaction, ticket_id, theirs, by=None)

    def _ticket_for(self, entry: Entry, alike: Collection[int]) -> Ticket | None:
        problems = problems_of(entry.reading, entry.topics, self._listed)
        read = entry.review, entry.reading, entry.decision
        rule = next((one for one in self._rules if one.hands_over(*read)), None)
        if rule is None and is_sensitive(entry.reading, entry.decision):
            return None
        with_its_words = [one for one in self._tickets if one.id in alike and one.problem == ALIKE]
        for ticket in (*with_its_words, *self._about(problems)):
            if ticket.joining is Joining.ALL and _takes(ticket, entry.review):
                return ticket
        return self._by_rule(rule, entry.review, problems) if rule else None

    def _by_rule(self, rule: Rule, review: Review, problems: Sequence[str]) -> Ticket | None:
        """A rule that names words is about them. Any other has a ticket for each subject."""
        named = self._listed.of_review(rule.subjects)
        subject = next((one for one in problems if one in named or not named), None)
        if subject and not rule.words:
            problem, title = subject, f"{self._listed.name(subject)}, from app store reviews"
        else:
            problem, title = f"{OF_A_RULE}{rule.id}", f"A review {rule.conditions}"
        known = [one for one in self._about([problem]) if _takes(one, review)]
        if taking := next((one for one in known if one.joining is not Joining.NONE), None):
            return taking
        if any(one.state.is_live for one in known):  # A person has stopped reviews from joining.
            return None
        given = self._tracker.id, title, problem, Joining.BY_RULE, _A_RULE
        self._tickets.insert(0, started := start_ticket(self._transaction, *given))
        return started

    def _about(self, problems: Sequence[str]) -> Iterator[Ticket]:
        merged = self._listed.merged_into
        for problem in problems:
            yield from (t for t in self._tickets if merged.get(t.problem, t.problem) == problem)

    def _tickets_with(self, keys: Collection[str]) -> defaultdict[str | None, set[int]]:
        key = ticket_reviews.c.duplicate_key
        query = sa.select(key, ticket_reviews.c.ticket_id).distinct()
        found = defaultdict(set)
        for row in self._transaction.execute(
            query.where(self._transaction.among(key, keys), IS_IN)
        ):
            found[row.duplicate_key].add(row.ticket_id)
        return found


def _takes(ticket: Ticket, review: Review) -> bool:
    """A fixed one takes those who lack the fix. A declined one keeps a rule from asking again."""
    if ticket.state is TicketState.FIXED:
        return is_older(review.app_version, ticket.fixed_in)
    return ticket.state is not TicketState.GONE
