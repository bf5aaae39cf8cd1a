"""`rehearsals`: what came of the load tests."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ops.actions.wording import counted
from ops.cli.home import open_ledger
from ops.cli.options import AsJson, Home
from ops.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from rejoinder.ledger.reviews.load_tests import LoadTest

commands = typer.Typer()

_COLUMNS = {
    "run": "Run",
    "app_id": "App",
    "waiting": "Waiting",
    "posted": "Would post",
    "held": "Would hold",
    "rate": "Routed a second",
    "median_seconds": "Median wait (s)",
    "p95_seconds": "p95 (s)",
}


@commands.command()
def rehearsals(
    clear: Annotated[
        bool, typer.Option("--clear", help="Delete them now, and not after a day.")
    ] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Show how the synthetic reviews of each load test were routed, and how fast."""
    with open_ledger(home) as (_, ledger):
        if clear:
            deleted = sum(iter(lambda: ledger.load_tests.expire(timedelta(0)), 0))
            if as_json:
                print_json({"deleted": deleted})
            else:
                say(f"Deleted {counted(deleted, 'synthetic review')}.")
            return
        tests = list(map(_fields, ledger.load_tests.load_tests()))
    if as_json:
        for test in tests:
            print_json(test)
    elif tests:
        rows = ([("-" if test[n] is None else test[n]) for n in _COLUMNS] for test in tests)
        print_table(list(_COLUMNS.values()), rows)
    else:
        say("No synthetic review has arrived in the last day. Is `rejoinder consume` running?")


def _fields(test: "LoadTest") -> dict[str, Any]:
    return {
        "run": test.run,
        "app_id": test.app_id,
        "waiting": test.waiting,
        "posted": test.posted,
        "held": test.held,
        "reasons": dict(test.reasons.most_common()),
        "rate": test.rate,
        "median_seconds": test.wait(0.5),
        "p95_seconds": test.wait(0.95),
    }
