"""`deliveries`: the replies and escalations that a destination still lacks."""

from typing import TYPE_CHECKING, Annotated

import typer

from ops.actions.wording import counted
from ops.cli.home import actor, open_ledger
from ops.cli.options import AsJson, Home
from ops.cli.output import print_json, print_table, say
from rejoinder.errors import UserError

if TYPE_CHECKING:
    from rejoinder.ledger import Ledger
    from rejoinder.ledger.delivery.unsent import Unsent

commands = typer.Typer()
_deliveries = typer.Typer()
commands.add_typer(_deliveries, name="deliveries")

_Destination = Annotated[str, typer.Argument(metavar="DESTINATION")]


@_deliveries.callback(invoke_without_command=True)
def deliveries(context: typer.Context, as_json: AsJson = False, home: Home = None) -> None:
    """List what each destination still lacks, or send it again, or drop it."""
    if context.invoked_subcommand:
        return
    with open_ledger(home) as (_, ledger):
        unsent = ledger.unsent.by_destination()
    rows = [(one.destination, one.waiting, one.failed, _problem(one)) for one in unsent]
    if as_json:
        for row in rows:
            print_json(dict(zip(("destination", "waiting", "failed", "problem"), row, strict=True)))
    elif rows:
        shown = ((*counts, problem or "") for *counts, problem in rows)
        print_table(("Destination", "Waiting", "Failed", "Problem"), shown)
    else:
        say("Everything has been delivered.")


@_deliveries.command()
def retry(destination: _Destination, home: Home = None) -> None:
    """Send again, now, what has failed at a destination. Exits with 2 if any fails again."""
    from rejoinder.ledger.schema.states import STORE_PREFIX
    from workers.runtime.one_process import run_stages

    with open_ledger(home) as (settings, ledger):
        if not _require(ledger, destination).is_set_up:
            raise UserError(
                f"{destination} isn't in the settings. Put it back, or run "
                f"`rejoinder deliveries drop {destination}`."
            )
        count = ledger.unsent.retry(destination)
        run_stages(settings, ledger, post_only_for=[destination.removeprefix(STORE_PREFIX)])
        left = _find(ledger, destination)
    say(f"Tried {counted(count, 'delivery', 'deliveries')} to {destination} again.")
    if left and left.error:
        raise UserError(
            f"{destination} still lacks {left.waiting + left.failed:,}. {left.error} "
            "A reply that came back to the queue is sent again by approving it."
        )


@_deliveries.command()
def drop(destination: _Destination, home: Home = None) -> None:
    """Give up on all that a destination lacks. A reply that can't be posted then is held."""
    from rejoinder.ledger.desk.alert_rules import watch_deliveries

    with open_ledger(home) as (settings, ledger):
        _require(ledger, destination)
        count = ledger.unsent.drop(destination, actor())
        watch_deliveries(ledger, settings.alerts)
    say(f"Dropped {counted(count, 'delivery', 'deliveries')} to {destination}.")


def _problem(unsent: "Unsent") -> str | None:
    return unsent.error if unsent.is_set_up else "It isn't in the settings."


def _find(ledger: "Ledger", destination: str) -> "Unsent | None":
    return next((u for u in ledger.unsent.by_destination() if u.destination == destination), None)


def _require(ledger: "Ledger", destination: str) -> "Unsent":
    if unsent := _find(ledger, destination):
        return unsent
    raise UserError(f"Nothing is unsent to {destination}. `rejoinder deliveries` lists what is.")
