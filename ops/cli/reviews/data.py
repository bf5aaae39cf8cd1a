"""`export`, `erase`, `backup` and `restore`: taking data out, and putting it back."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ops.actions.wording import counted, still_public
from ops.cli.home import actor, find_home, open_ledger
from ops.cli.options import Home, OfApp
from ops.cli.output import one_line, print_table, say
from rejoinder.errors import UserError
from rejoinder.records import ReviewKey
from rejoinder.settings import load_settings

commands = typer.Typer()

_SHOWN = 50
_Archive = Annotated[Path, typer.Argument(metavar="FILE", help="A zip file.")]


@commands.command()
def export(
    app: OfApp = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=36_500, metavar="N", help="Only the last N days.")
    ] = None,
    home: Home = None,
) -> None:
    """Print the reviews and their replies as CSV, for a spreadsheet."""
    from rejoinder.ledger.desk.export import export_csv

    with open_ledger(home) as (_, ledger):
        sys.stdout.buffer.writelines(export_csv(ledger.database, app, days))


@commands.command()
def erase(
    wanted: Annotated[str, typer.Argument(metavar="AUTHOR_OR_REVIEW_ID")],
    app: OfApp = None,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
    home: Home = None,
) -> None:
    """Erase a review, or all by one author, for good. Lists them and asks first."""
    from ops.actions import erase as erasing

    with open_ledger(home) as (settings, ledger):
        found = ledger.erasure.find(wanted, app)
        # An id that was erased before is erased again, which finishes an interrupted run.
        again = [key for key in ledger.reviews.keys_named(wanted) if app in (None, key.app_id)]
        keys: list[ReviewKey] = [review.key for review in found] or again
        if not keys:
            raise UserError(f"No review has the author or id {wanted}.")
        if found:
            print_table(
                ["App", "Review", "Author", "Text"],
                [(*r.key, r.author, one_line(r.full_text, 60)) for r in found[:_SHOWN]],
            )
        if found and not yes:
            what = counted(len(found), "review")
            if not sys.stdin.isatty():
                raise UserError(f"Nothing was erased. Add --yes to erase {what} for good.")
            typer.confirm(f"Erase {what} for good?", abort=True, err=True)
        erased = erasing.erase(settings, ledger, keys, actor=actor())
    also = counted(erased.unreadable, "unreadable row or message", "unreadable rows or messages")
    say(f"Erased {counted(erased.reviews, 'review')}{f' and {also}' if erased.unreadable else ''}.")
    if erased.still_public:
        say(still_public(erased.still_public))


@commands.command()
def backup(archive: _Archive, home: Home = None) -> None:
    """Save the settings, ledger, outbox and models in one file. Safe while serving."""
    from ops.actions.backup import back_up

    back_up(load_settings(find_home(home)), archive)
    say(f"Saved {archive} ({archive.stat().st_size / 1e6:,.1f} MB). Keep it private.")


@commands.command()
def restore(archive: _Archive, home: Home = None) -> None:
    """Unpack a backup into a new or empty home folder."""
    from ops.actions import backup as backups

    backups.restore(archive, find_home(home))
    say(f"Restored {find_home(home)}. Repeat any erasure or revocation made since the backup.")
