"""`demo`: the whole job on a small invented sample."""

import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ingest.files import read_apps, read_reviews
from ops.actions.wording import counted
from ops.cli.home import open_ledger
from ops.cli.models.training import train_showing_progress
from ops.cli.options import Home
from ops.cli.output import say
from ops.cli.reviews.answering import answer_reviews
from ops.cli.reviews.results import print_results, result_of
from ops.cli.running.serve import open_desk
from rejoinder.errors import UserError
from rejoinder.settings import Settings

if TYPE_CHECKING:
    from rejoinder.ledger import Ledger

commands = typer.Typer()

_SAMPLE = Path(__file__).parents[2] / "sample"
_ARRIVAL_SECONDS = 6
_MINUTES = 0.6


@commands.command()
def demo(home: Home = None) -> None:
    """Learn from two invented apps and answer their new reviews, in ./demo-home.

    On a terminal it ends at the desk.
    """
    from nn.precompile import precompile
    from workers.models.publishing import Models
    from workers.models.topics import apps_due, learn_topics

    home = home or Path(os.environ.get("REJOINDER_HOME") or "demo-home")
    apps = read_apps(_SAMPLE / "apps.jsonl")
    with open_ledger(home) as (settings, ledger):
        has_other_apps = set(ledger.reviews.app_ids()) - {app.app_id for app in apps}
        if has_other_apps or settings.ledger.url:
            raise UserError(
                f"{home} is set up for real reviews. Give the demo a --home of its own."
            )
        history = read_reviews(_SAMPLE / "history.jsonl").reviews
        say(
            f"1. Importing {len(history)} invented reviews and replies of two invented apps", "bold"
        )
        ledger.apps.store(apps)
        ledger.intake.import_history(history)

        say("2. Training on them", "bold")
        if not Models(settings, ledger).current():
            precompile()  # Or it would take most of the short time for training.
            quiet = settings.overridden("training", minutes=_MINUTES)
            train_showing_progress(quiet, ledger, time.monotonic())
        learn_topics(ledger, apps_due(ledger))

        arriving = read_reviews(_SAMPLE / "new-reviews.jsonl").reviews
        say(f"3. Answering {counted(len(arriving), 'new review')}\n", "bold")
        entries = answer_reviews(settings, ledger, arriving)
        print_results(list(map(result_of, entries)), as_json=False, stored=True)
        say(f"\nPosted replies are in {settings.outbox_file}.")
        if sys.stdin.isatty() and sys.stdout.isatty():
            say("\n4. Opening the desk, where more invented reviews will arrive", "bold")
            _end_at_the_desk(settings, ledger)
        else:
            say(f"`rejoinder queue --home {home}` lists what waits for a person.")


def _end_at_the_desk(settings: Settings, ledger: "Ledger") -> None:
    from ops.desk.server import listen
    from workers.stages.pipeline import Stage

    # New ids, so that they arrive again when the demo is run again.
    run = int(time.time())
    to_come = iter(read_reviews(_SAMPLE / "arriving.jsonl").reviews)

    def arrive() -> None:
        if review := next(to_come, None):
            fresh = {"review_id": f"{review.review_id}-{run}", "created_at": datetime.now(UTC)}
            ledger.intake.receive([review.model_copy(update=fresh)])

    try:
        listener = listen(settings.desk.host, settings.desk.port)
    except UserError:
        listener = listen(settings.desk.host, 0)
    with listener:
        arrivals = Stage("arrivals", arrive, idle_seconds=_ARRIVAL_SECONDS)
        open_desk(settings, ledger, listener, also=[arrivals])
