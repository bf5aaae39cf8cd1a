"""`sync` and `post`: one round with the stores, by hand or from a scheduler."""

from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ops.actions.wording import counted
from ops.cli.home import open_ledger
from ops.cli.options import AsJson, Home
from ops.cli.output import note, print_json, print_table, progress, say
from rejoinder.errors import UserError
from rejoinder.records import ReviewKey, Route
from rejoinder.settings import Settings

if TYPE_CHECKING:
    from ingest.poller import Poll
    from rejoinder.ledger import Ledger
    from rejoinder.ledger.delivery.connections import Connection
    from rejoinder.ledger.delivery.store_replies import OutgoingReply

commands = typer.Typer()

_Apps = Annotated[
    list[str] | None, typer.Option("--app", metavar="ID", help="Only this app. Repeatable.")
]


@commands.command()
def sync(
    app: _Apps = None,
    answer_since: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="Also answer unanswered reviews from before the connection, back to this day.",
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Read every page, even if that was done lately.")
    ] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Bring in reviews, edits and replies from the stores. Never drafts or posts."""
    from ingest.poller import poll
    from rejoinder.connectors.stores.health import gap

    with open_ledger(home) as (settings, ledger):
        connections = _chosen(ledger, app)
        if answer_since:
            for connection in connections:
                since = min(answer_since.replace(tzinfo=UTC), connection.connected_at)
                ledger.connections.answer_from(connection.app_id, since)
            connections = _chosen(ledger, app)
        for warning in filter(None, map(gap, connections)):
            note(warning)
        with ThreadPoolExecutor(len(connections)) as pool:
            polls = list(
                pool.map(lambda c: poll(settings, ledger, c, everything=everything), connections)
            )
    for result in polls:
        if as_json:
            print_json(vars(result))
        elif result.read or not result.error:
            _tell(result)
    if not as_json and any(result.to_answer for result in polls):
        where = "`rejoinder consume`" if settings.kafka.servers else "`rejoinder post` or `serve`"
        say(f"{where} takes up the reviews that are to be answered.", "dim")
    if failures := [f"{result.app_id}: {result.error}" for result in polls if result.error]:
        raise UserError(" ".join(failures))


@commands.command()
def post(
    app: _Apps = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be sent, and change nothing.")
    ] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Draft the reviews that `sync` brought in, and post what is due to the stores."""
    with open_ledger(home) as (settings, ledger):
        connections = _chosen(ledger, app)
        if dry_run:
            for connection in connections:
                _dry_run(settings, ledger, connection, as_json)
        else:
            _post(settings, ledger, connections, as_json)


def _chosen(ledger: "Ledger", names: list[str] | None) -> list["Connection"]:
    connections = ledger.connections
    if chosen := list(map(connections.require, names or ())) or connections.all():
        return list({connection.app_id: connection for connection in chosen}.values())
    raise UserError("No app is connected to a store. See `rejoinder connect --help`.")


def _tell(result: "Poll") -> None:
    rest = "" if result.complete else " The quota ran out; the next sync goes on from there."
    if result.repeated:
        rest = " The store's pages began to repeat, so older reviews may be unread."
    say(
        f"{result.app_id}: read {counted(result.read, 'review')}; {result.to_answer:,} to answer, "
        f"{result.history:,} new in history.{rest}"
    )


def _post(
    settings: Settings, ledger: "Ledger", connections: list["Connection"], as_json: bool
) -> None:
    from rejoinder.ledger import State
    from workers.models.live_drafter import LiveDrafter
    from workers.runtime.one_process import run_stages

    keys: dict[str, list[ReviewKey]] = {}
    for app_id in (connection.app_id for connection in connections):
        waiting = [one.review for one in ledger.store_replies.waiting(app_id).values()]
        keys[app_id] = [one.key for one in (*waiting, *ledger.store_replies.undrafted(app_id))]
    with progress("Drafting", ledger.drafting.backlog()) as advance:
        every = [key for of_app in keys.values() for key in of_app]
        run_stages(settings, ledger, LiveDrafter(settings, ledger), keys=every, on_drafted=advance)
    for app_id, of_app in keys.items():
        connection = ledger.connections.require(app_id)
        states = Counter(entry.state for entry in ledger.reviews.get_many(of_app).values())
        counts = {str(s): states.pop(s, 0) for s in (State.POSTED, State.HELD, State.ANSWERED)}
        counts["waiting"] = states.total()
        if as_json:
            print_json({"app_id": app_id, "posting": connection.posting, **counts})
        else:
            where = "posted" if connection.posting else "in the outbox only (posting is off)"
            say(
                f"{app_id}: {counts['posted']:,} {where}, {counts['held']:,} for a person, "
                f"{counts['answered']:,} answered elsewhere, {counts['waiting']:,} still waiting."
            )
        if connection.problem and counts["waiting"]:
            note(f"{app_id}: {connection.problem}")


def _dry_run(settings: Settings, ledger: "Ledger", connection: "Connection", as_json: bool) -> None:
    from rejoinder.connectors.stores.opening import open_client
    from rejoinder.connectors.stores.posting import dry_run

    app_id = connection.app_id
    waiting = ledger.store_replies.waiting(app_id)
    ours = ledger.store_replies.ours(list(waiting))
    replies: list[tuple[OutgoingReply, Collection[str]]] = [(waiting[n], ours[n]) for n in waiting]
    replies += [(outgoing, ()) for outgoing in _automatic_replies(settings, ledger, app_id)]
    with open_client(connection.access, settings, ledger.quotas) as client:
        found = list(dry_run(settings, ledger, connection.access, client, replies))
    if as_json:
        for (review, text, origin), action, problem in found:
            about = {**review.key._asdict(), "reply": text, "origin": origin}
            print_json({**about, "action": action, "problem": problem})
        return
    switch = "" if connection.posting else ", once posting is switched on"
    say(f"{app_id}: {counted(len(found), 'reply', 'replies')} to check and send{switch}.")
    if found:
        rows = ((p.review.review_id, action, p.text, why or "") for p, action, why in found)
        print_table(("Review", "Action", "Reply", "Problem"), rows)


def _automatic_replies(settings: Settings, ledger: "Ledger", app_id: str) -> list["OutgoingReply"]:
    from ops.actions.preview import Preview
    from rejoinder.ledger import Origin
    from rejoinder.ledger.delivery.store_replies import OutgoingReply

    if not (reviews := ledger.store_replies.undrafted(app_id)):
        return []
    decisions = Preview(settings, ledger).decide(reviews, as_stored=True)
    return [
        OutgoingReply(review, decision.draft.text, Origin.AUTOMATIC)
        for review, decision in zip(reviews, decisions, strict=True)
        if decision.draft and decision.route is Route.POST
    ]
