"""`report` and `export`: a period's figures, and its reviews."""

import sys
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ops.actions.wording import counted
from ops.cli.home import open_ledger
from ops.cli.options import AsJson, Days, From, Home, OfApp, To
from ops.cli.output import note, one_line, print_json, print_table, progress, say
from rejoinder.errors import UserError
from rejoinder.installs import can_draft
from rejoinder.reports.period import Period, Scope

if TYPE_CHECKING:
    from rejoinder.ledger import Ledger
    from rejoinder.reports.shapes import Figures, Report
    from rejoinder.settings import Settings

commands = typer.Typer()

_SHOWN = 10
_HEADERS = "Reviews", "Stars", "Replied to", "Time to reply", "Posted unread"
_Read = Annotated[
    int,
    typer.Option(
        min=0, metavar="N", help="First find the subjects of at most N past reviews that lack them."
    ),
]


@commands.command()
def report(
    app: OfApp = None,
    first: From = None,
    last: To = None,
    days: Days = None,
    read: _Read = 2_000,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    home: Home = None,
) -> None:
    """Say what reviewers wrote in a period, by their own dates. Default: all time."""
    from ops.actions.report_csv import report_csv

    if as_json and as_csv:
        raise UserError("Choose either --json or --csv.")
    period = _period(first, last, days)
    with open_ledger(home) as (settings, ledger):
        scope = Scope(app and ledger.apps.known_id(app), None, period)
        while ledger.facts.count_next():
            pass
        if can_draft():
            _read_latest(settings, ledger, scope, read)
        found = ledger.reports.report(scope)
    if as_json:
        print_json(found.model_dump(mode="json"))
    elif as_csv:
        sys.stdout.buffer.write(report_csv(found))
    else:
        _print(found, period)
    if found.unread:
        note(f"Subjects leave out {counted(found.unread, 'review')} not yet read. See --read.")


@commands.command()
def export(
    app: OfApp = None, first: From = None, last: To = None, days: Days = None, home: Home = None
) -> None:
    """Print the reviews and their replies as CSV, for a spreadsheet."""
    from rejoinder.ledger.desk.export import export_csv

    scope = Scope(app, None, _period(first, last, days))
    with open_ledger(home) as (_, ledger):
        sys.stdout.buffer.writelines(export_csv(ledger.database, scope))


def _period(first: datetime | None, last: datetime | None, days: int | None) -> Period:
    if first and days:
        raise UserError("Choose either --from or --days.")
    return Period.of(first and first.date(), last and last.date(), days)


def _read_latest(settings: "Settings", ledger: "Ledger", scope: Scope, most: int) -> None:
    from workers.stages.read import HistoryReader

    facts = ledger.facts.of(scope.with_period_before())
    unread = facts[facts.has_text & ~facts.is_read]
    ids = unread.id[(-unread.written).argsort()[:most]].tolist()
    reader, at_once = HistoryReader(settings, ledger), 256
    with progress("Reading", len(ids)) as advance:
        for start in range(0, len(ids), at_once):
            rows = ledger.unread.among(ids[start : start + at_once])
            if rows and not reader.read(rows):
                return
            advance(len(rows))


def _print(found: "Report", period: Period) -> None:
    from rejoinder.reports.wording import KINDS, percent

    if not found.reviews:
        say(f"No review was written in this period ({period}).")
        return
    periods: dict[str, Figures] = {str(period): found}
    if found.before:
        periods[str(period.before)] = found.before
    _print_figures("Period", periods)
    say("Ratings without text in a file or a store aren't counted.", "dim")
    for kind, subjects in found.top.items():
        if subjects:
            say(f"\n{KINDS[kind]}", "bold")
        for subject in subjects:
            was = "" if subject.share_before is None else f", was {percent(subject.share_before)}"
            say(f"  {one_line(subject.name)}: {subject.reviews:,} ({percent(subject.share)}{was})")
            for quotation in subject.quotations[:1]:
                say(f"    “{one_line(quotation.text, 100)}”", "dim")
    first = ("App", found.by_app) if len(found.by_app) > 1 else ("Version", found.by_version)
    others = ("Country", found.by_country), ("Language", found.by_language)
    for title, groups in (first, *others, ("Person", found.by_agent)):
        if groups:
            say()
            _print_figures(title, groups)
    if (effect := found.effect).raised or effect.lowered:
        say(f"\nStars after a reply: {effect.raised:,} raised, {effect.lowered:,} lowered.")


def _print_figures(title: str, named: Mapping[str, "Figures"]) -> None:
    from rejoinder.reports.wording import duration, mean_stars, percent

    def cells(one: "Figures") -> Iterator[object]:
        yield from (one.reviews, mean_stars(one.mean_stars), percent(one.reply_rate))
        yield from (duration(one.median_reply_seconds), percent(one.posted_unread_share))

    print_table([title, *_HEADERS], [(name, *cells(one)) for name, one in named.items()][:_SHOWN])
    if len(named) > _SHOWN:
        say(f"And {len(named) - _SHOWN:,} more, which --json and --csv have.", "dim")
