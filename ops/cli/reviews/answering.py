"""`draft` and `answer`."""

from collections import Counter
from typing import TYPE_CHECKING

import typer

from ingest.files import ReviewFile
from ops.actions.setup.importing import keep_rejected
from ops.actions.wording import counted
from ops.cli.home import open_ledger
from ops.cli.options import AppId, AsJson, Columns, Dates, Encoding, Files, Home
from ops.cli.output import note, progress, say
from ops.cli.reviews.files import read_files
from ops.cli.reviews.results import Result, print_results, result_of
from rejoinder.installs import require_drafting
from rejoinder.records import Review, Route
from rejoinder.settings import Settings

if TYPE_CHECKING:
    from rejoinder.ledger import Entry, Ledger

commands = typer.Typer()


@commands.command()
def draft(
    files: Files,
    app: AppId = None,
    column: Columns = None,
    date_order: Dates = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Show what would be said to each review, and whether it would be posted. Stores nothing."""
    from ops.actions.preview import Preview

    with open_ledger(home) as (settings, ledger):
        read = read_files(files, app, column, date_order, encoding, ignore_replies=True)
        preview = Preview(settings, ledger)
        with progress("Drafting", len(read.reviews)) as advance:
            decisions = preview.decide(read.reviews, advance)
    results = [Result(r, d.route, d) for r, d in zip(read.reviews, decisions, strict=True)]
    print_results(results, as_json=as_json, stored=False)
    for failure, count in Counter(preview.failures).most_common():
        note(f"{counted(count, 'review')} kept the ordinary draft. {failure}")
    _note_bare_ratings(read)


@commands.command()
def answer(
    files: Files,
    app: AppId = None,
    column: Columns = None,
    date_order: Dates = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Post the replies that can be vouched for, and queue the rest. Safe to run twice."""
    from rejoinder.ledger import State

    with open_ledger(home) as (settings, ledger):
        read = read_files(files, app, column, date_order, encoding, to_answer=True)
        keep_rejected(ledger, read)
        entries = answer_reviews(settings, ledger, read.reviews)
    results = list(map(result_of, entries))
    print_results(results, as_json=as_json, stored=True)
    _note_bare_ratings(read)
    if waiting := {entry.review.key for entry in entries if entry.state is State.APPROVED}:
        note(
            f"{counted(len(waiting), 'reply', 'replies')} couldn't be delivered yet. "
            "Running this command again retries what is due."
        )
    routes = {result.route for result in results if not result.review.synthetic}
    if Route.POST in routes and not as_json:
        say(f"Posted replies are in {settings.outbox_file}.", "dim")
    if Route.HOLD in routes and not as_json:
        say("`rejoinder queue` lists what waits for a person.", "dim")


def answer_reviews(settings: Settings, ledger: "Ledger", reviews: list[Review]) -> list["Entry"]:
    """Store, draft, route and deliver. Gives where each review stands, in the order given."""
    from workers.models.live_drafter import LiveDrafter
    from workers.runtime.one_process import run_stages

    require_drafting(settings.drafting)
    reviews = ledger.apps.with_known_ids(reviews)
    # A stable sort: copies of one review keep their order, and each batch has few apps.
    by_app = sorted(reviews, key=lambda review: review.app_id)
    ledger.intake.receive(by_app)
    with progress("Answering", ledger.drafting.backlog()) as advance:
        keys = [review.key for review in by_app]
        run_stages(settings, ledger, LiveDrafter(settings, ledger), keys=keys, on_drafted=advance)
    entries = ledger.reviews.get_many([review.key for review in reviews])
    return [entries[review.key] for review in reviews]


def _note_bare_ratings(read: ReviewFile) -> None:
    if read.without_text:
        note(f"Skipped {counted(read.without_text, 'rating')} without text.")
