"""`serve`, `pause` and `resume`."""

import socket
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ops.actions.wording import counted, stopped
from ops.cli.home import actor, open_ledger
from ops.cli.options import Home
from ops.cli.output import say
from rejoinder.errors import NotInstalledError
from rejoinder.installs import require_drafting
from rejoinder.settings import Settings

if TYPE_CHECKING:
    from rejoinder.ledger import Ledger
    from workers.stages.pipeline import Stage

commands = typer.Typer()

_Port = Annotated[int | None, typer.Option(metavar="N", help="Default: 8000. 0 takes a free one.")]
_Host = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Default: 127.0.0.1.")]
_DeskOnly = Annotated[
    bool, typer.Option("--desk-only", help="Leave drafting and delivering to the workers.")
]
_Redraft = Annotated[
    bool, typer.Option("--redraft", help="Draft again for what was held only for the pause.")
]


@commands.command()
def serve(
    port: _Port = None, host: _Host = None, desk_only: _DeskOnly = False, home: Home = None
) -> None:
    """Run the desk, with drafting and delivering, in one process."""
    from ops.desk.server import listen

    with open_ledger(home) as (settings, ledger):
        settings = settings.overridden("desk", host=host, port=port)
        if not desk_only:
            _require_the_stages(settings)
        with listen(settings.desk.host, settings.desk.port) as listener:
            open_desk(settings, ledger, listener, desk_only=desk_only)


@commands.command()
def pause(home: Home = None) -> None:
    """Stop all automatic posting at once. Reviews wait for a person instead."""
    with open_ledger(home) as (_, ledger):
        count = ledger.pause.set(actor())
    say(f"Automatic posting is paused.{stopped(count)} `rejoinder resume` starts it again.")


@commands.command()
def resume(redraft: _Redraft = False, home: Home = None) -> None:
    """Post automatically again."""
    with open_ledger(home) as (_, ledger):
        again = ledger.pause.lift(actor(), redraft=redraft)
    say("Automatic posting is on.")
    if redraft:
        say(f"{counted(again, 'review')} will be drafted again by `serve` or a worker.")


def _require_the_stages(settings: Settings) -> None:
    try:
        require_drafting(settings.drafting)
    except NotInstalledError as error:
        raise NotInstalledError(f"{error} `serve --desk-only` works as it is.") from None


def open_desk(
    settings: Settings,
    ledger: "Ledger",
    listener: socket.socket,
    *,
    desk_only: bool = False,
    also: Sequence["Stage"] = (),
) -> None:
    """Say where the desk is, and serve it until it is stopped."""
    from ops.auth.links import first_sign_in_link
    from ops.desk import server

    def announce() -> None:
        address = settings.access.base_url or server.address_of(listener)
        say(f"The desk is at {address} (Ctrl-C stops it).", "bold")
        if link := first_sign_in_link(ledger, address):
            say(f"Sign in with this link, which works once: {link}")

    server.serve(settings, ledger, listener, desk_only=desk_only, also=also, on_ready=announce)
