"""`connect` and `stores`: which apps are read from a store, and which are posted to."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ops.actions.wording import counted
from ops.cli.home import open_ledger
from ops.cli.options import AppArgument, AsJson, Home
from ops.cli.output import print_json, print_table, say
from rejoinder.errors import UserError
from rejoinder.records import Store
from rejoinder.settings import Settings

if TYPE_CHECKING:
    from rejoinder.ledger import Ledger
    from rejoinder.ledger.delivery.connections import Connection

commands = typer.Typer()
_connect = typer.Typer(help="Connect an app to its store. Posting stays off.")
_stores = typer.Typer()
commands.add_typer(_connect, name="connect")
commands.add_typer(_stores, name="stores")

_PACKAGE = re.compile(r"[A-Za-z]\w*(\.[A-Za-z]\w*)+", re.ASCII)
_APPLE_ID = re.compile(r"(?:ios:|id)?([0-9]{1,20})")
_KEY_ID = re.compile(r"[A-Za-z0-9]{1,64}")
_ISSUER_ID = re.compile(r"[A-Za-z0-9-]{1,64}")
_KEY_FILE_NAME = re.compile(r"(?:Auth|Api)Key_([A-Za-z0-9]+)")


@_connect.command()
def play(
    key_file: Annotated[Path, typer.Argument(metavar="FILE", help="A service account's JSON key.")],
    apps: Annotated[
        list[str], typer.Option("--app", metavar="PACKAGE", help="The package name. Repeatable.")
    ],
    home: Home = None,
) -> None:
    """Connect apps on Google Play, after checking the key with one read of each."""
    for app in apps:
        if not _PACKAGE.fullmatch(app):
            raise UserError(f"{app} isn't a package name, such as com.example.app.")
    _check_and_keep(home, Store.PLAY, apps, key_file)


@_connect.command()
def appstore(
    key_file: Annotated[Path, typer.Argument(metavar="FILE", help="The API key's .p8 file.")],
    apps: Annotated[
        list[str], typer.Option("--app", metavar="NUMBER", help="The app's Apple ID. Repeatable.")
    ],
    issuer_id: Annotated[
        str | None, typer.Option(metavar="ID", help="For a team key. An individual's has none.")
    ] = None,
    key_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: from the name AuthKey_ID.p8.")
    ] = None,
    home: Home = None,
) -> None:
    """Connect apps on the App Store, after checking the key with one read of each."""
    app_ids = []
    for app in apps:
        if not (number := _APPLE_ID.fullmatch(app)):
            raise UserError(f"{app} isn't an Apple ID. That is the number under App Information.")
        app_ids.append(f"ios:{number[1]}")
    if not key_id and (named := _KEY_FILE_NAME.match(key_file.name)):
        key_id = named[1]
    if not key_id or not _KEY_ID.fullmatch(key_id):
        raise UserError("Give --key-id, the letters and digits that App Store Connect lists.")
    if issuer_id and not _ISSUER_ID.fullmatch(issuer_id):
        raise UserError("--issuer-id should be the UUID that stands above the list of team keys.")
    _check_and_keep(home, Store.APPSTORE, app_ids, key_file, key_id, issuer_id)


def _check_and_keep(
    home: Path | None,
    store: Store,
    app_ids: list[str],
    key_file: Path,
    key_id: str | None = None,
    issuer_id: str | None = None,
) -> None:
    from rejoinder.connectors.stores.errors import KeyRejectedError
    from rejoinder.connectors.stores.health import clear_alerts
    from rejoinder.connectors.stores.opening import open_client
    from rejoinder.ledger.delivery.connections import Access

    with open_ledger(home) as (settings, ledger):
        # A link to the file stays a link: that is how mounted secrets are replaced.
        path = key_file.expanduser().parent.resolve() / key_file.name
        if path.is_relative_to(settings.home):
            path = path.relative_to(settings.home)
        for app_id in map(ledger.apps.known_id, app_ids):
            access = Access(app_id, store, str(path), key_id, issuer_id)
            with open_client(access, settings, ledger.quotas) as client:
                try:
                    page = client.page()
                except KeyRejectedError as error:
                    if store is Store.PLAY or issuer_id:
                        raise
                    raise UserError(f"{error} A team key also needs --issuer-id.") from None
            ledger.connections.connect(access)
            clear_alerts(ledger, app_id)
            posting = "on" if ledger.connections.require(app_id).posting else "off"
            listed = counted(len(page.reviews), "review") + (" and more" if page.next else "")
            say(f"Connected {app_id}. {client.name} lists {listed}. Posting is {posting}.")
    say(f"Keep the key at {settings.home / path}. `rejoinder sync` brings the reviews in.", "dim")


@_stores.callback(invoke_without_command=True)
def stores(context: typer.Context, as_json: AsJson = False, home: Home = None) -> None:
    """List the connected apps, or switch posting to a store on or off."""
    if context.invoked_subcommand:
        return
    from rejoinder.ledger.delivery.store_replies import store_destination

    with open_ledger(home) as (_, ledger):
        connections, backlog = ledger.connections.all(), ledger.deliveries.backlog()
    listed = [(one, backlog.get(store_destination(one.app_id), 0)) for one in connections]
    if as_json:
        for connection, waiting in listed:
            print_json(_as_json(connection) | {"waiting": waiting})
    elif listed:
        headers = ("App", "Store", "Posting", "Last good poll", "Replies waiting", "Problem")
        print_table(headers, (_as_row(*pair) for pair in listed))
    else:
        say("No app is connected. See `rejoinder connect --help`.")


@_stores.command()
def on(app: AppArgument, home: Home = None) -> None:
    """Post this app's replies to its store, starting with the next one that is decided."""
    with open_ledger(home) as (_, ledger):
        app_id = ledger.connections.require(app).app_id
        ledger.connections.switch_posting(app_id, on=True)
    say(f"Replies for {app_id} go to its store from now on. Earlier ones are not sent.")


@_stores.command()
def off(app: AppArgument, home: Home = None) -> None:
    """Stop posting to this app's store. Replies that were on their way go to a person."""
    with open_ledger(home) as (settings, ledger):
        app_id = _stop_posting(settings, ledger, app)
    say(f"Posting to the store is off for {app_id}. Its reviews are still read.")


@_stores.command()
def disconnect(app: AppArgument, home: Home = None) -> None:
    """Stop reading from and posting to this app's store. Its reviews and key file stay."""
    from rejoinder.connectors.stores.health import clear_alerts

    with open_ledger(home) as (settings, ledger):
        app_id = _stop_posting(settings, ledger, app)
        ledger.connections.disconnect(app_id)
        clear_alerts(ledger, app_id)
    say(f"Disconnected {app_id}.")


def _stop_posting(settings: Settings, ledger: "Ledger", app: str) -> str:
    from workers.runtime.one_process import run_stages

    app_id = ledger.connections.require(app).app_id
    ledger.connections.switch_posting(app_id, on=False)
    if waiting := len(ledger.store_replies.waiting(app_id)):
        ledger.store_replies.make_due(app_id)
        run_stages(settings, ledger, post_only_for=[app_id])
        say(f"Sending {counted(waiting, 'waiting reply', 'waiting replies')} back to the queue.")
    return app_id


def _as_json(connection: "Connection") -> dict[str, object]:
    return {
        "app_id": connection.app_id,
        "store": connection.access.store,
        "posting": connection.posting,
        "answer_from": connection.answer_from.isoformat(),
        "polled_at": connection.polled_at and connection.polled_at.isoformat(),
        "problem": connection.problem,
    }


def _as_row(connection: "Connection", waiting: int) -> tuple[object, ...]:
    polled = f"{connection.polled_at:%Y-%m-%d %H:%M} UTC" if connection.polled_at else "never"
    posting = "on" if connection.posting else "off"
    about = (connection.app_id, connection.access.store, posting)
    return (*about, polled, waiting, connection.problem or "")
