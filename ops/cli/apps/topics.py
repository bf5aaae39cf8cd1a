"""`topics`: what each app's reviews are about."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ops.actions.wording import counted, stopped
from ops.cli.apps.voice import redraft_now
from ops.cli.home import actor, open_ledger
from ops.cli.options import AsJson, Home, OfApp
from ops.cli.output import note, one_line, print_json, progress, say, stars
from rejoinder.errors import UserError
from rejoinder.installs import can_draft
from rejoinder.reasons import Reason
from rejoinder.settings import Settings

if TYPE_CHECKING:
    from ops.actions.topic_report import TopicReport
    from rejoinder.ledger import Ledger
    from rejoinder.topics import Topic

commands = typer.Typer()
_topics = typer.Typer()
commands.add_typer(_topics, name="topics")

_BUILT_IN = "subject:"  # Without it, "login" could also be a topic's keyword.
_Which = Annotated[str, typer.Argument(metavar="TOPIC", help="Its number, name or a keyword.")]
_Subject = Annotated[
    str, typer.Argument(help="A subject's id or name, or a topic's number or keyword.")
]
_OneApp = Annotated[str, typer.Option("--app", metavar="ID", help="The app whose list it is.")]
_Redraft = Annotated[
    bool, typer.Option("--redraft", help="Draft again for the reviews that this has held.")
]


@_topics.callback(invoke_without_command=True)
def list_topics(
    context: typer.Context, app: OfApp = None, as_json: AsJson = False, home: Home = None
) -> None:
    """List what reviews are about, or rename or hold a topic. Learns them if that is due."""
    if context.invoked_subcommand:
        if app or as_json:
            raise UserError(f"Put the options after `topics {context.invoked_subcommand}`.")
        return
    from ops.actions.topic_report import report_topics

    with open_ledger(home) as (_, ledger):
        if can_draft():
            _learn(ledger, app, force=False)
        app_ids = sorted(ledger.topics.freshness(app))
        if not app_ids:
            note("There are no reviews yet. Run `rejoinder import FILE` first.")
        for app_id in app_ids:
            reports = report_topics(ledger, app_id)
            if not reports and not can_draft():
                note(f"{app_id} has no topics yet, and a desk-only install can't learn them.")
            elif not reports:
                note(f"{app_id} has too few reviews that say something to have topics.")
            elif as_json:
                for report in reports:
                    print_json(report.model_dump(mode="json"))
            else:
                say(one_line(f"{app_id}: {counted(len(reports), 'topic')}") + "\n", "bold")
                for report in reports:
                    _print(report)


@_topics.command()
def learn(
    app: OfApp = None,
    if_due: Annotated[bool, typer.Option("--if-due", help="Only with enough new reviews.")] = False,
    home: Home = None,
) -> None:
    """Learn the topics again. Any that is named, merged, held, pinned or surging stays as it is."""
    from ops.actions.topics import note_learned

    with open_ledger(home) as (_, ledger):
        learned = _learn(ledger, app, force=not if_due)
        for app_id in learned:
            note_learned(ledger, app_id, actor())
    say(f"Learned the topics of {counted(len(learned), 'app')}.")


@_topics.command()
def rename(
    topic: _Which,
    name: Annotated[str, typer.Argument(help="An empty one gives it back its keywords.")],
    app: OfApp = None,
    home: Home = None,
) -> None:
    """Give a topic a name of your own. With --app, `subject:ID` names a built-in subject."""
    from ops.actions import subjects, topics

    if app and topic.startswith(_BUILT_IN):
        with _list_of(home, app) as ledger:
            called = subjects.rename(ledger, app, topic.removeprefix(_BUILT_IN), name, actor())
        say(one_line(f"It is called {called}."))
        return
    with _chosen(home, app, topic) as (_, ledger, found):
        renamed = topics.rename(ledger, found, name, actor())
    say(one_line(f"Topic {found.id} is called {renamed.name}."))


@_topics.command("subjects")
def list_subjects(app: _OneApp, as_json: AsJson = False, home: Home = None) -> None:
    """List an app's built-in subjects and its topics together, the largest first."""
    from ops.actions.subjects import report_subjects

    with _list_of(home, app) as ledger:
        listed = report_subjects(ledger, app).subjects
    for one in listed:
        figure = f"in {one.merged_into}" if one.merged_into else counted(one.reviews, "review")
        if as_json:
            print_json(one.model_dump(mode="json"))
        else:
            mostly = f", mostly {one.mostly.subject}" if one.mostly else ""
            say(f"{one.id:16} {one_line(one.name)}: {figure}{mostly}")


@_topics.command()
def merge(subject: _Subject, into: _Subject, app: _OneApp, home: Home = None) -> None:
    """Count and find one subject's reviews under another. It changes no reply, and no hold."""
    from ops.actions import subjects

    with _list_of(home, app) as ledger:
        merged, kept = (subjects.find(ledger, app, typed) for typed in (subject, into))
        say(one_line(subjects.merge(ledger, app, merged, kept, actor())))


@_topics.command()
def unmerge(subject: _Subject, app: _OneApp, home: Home = None) -> None:
    """Count a merged subject by itself again."""
    from ops.actions import subjects

    with _list_of(home, app) as ledger:
        say(one_line(subjects.unmerge(ledger, app, subjects.find(ledger, app, subject), actor())))


@_topics.command()
def hold(topic: _Which, app: OfApp = None, home: Home = None) -> None:
    """Always hold a topic's reviews for a person, and stop its unsent automatic replies."""
    from ops.actions import topics

    with _chosen(home, app, topic) as (_, ledger, found):
        count = topics.hold(ledger, found, actor())
    say(one_line(f"Topic {found.id} ({found.name}) is held.{stopped(count)}"))


@_topics.command()
def release(topic: _Which, redraft: _Redraft = False, app: OfApp = None, home: Home = None) -> None:
    """Stop holding a topic."""
    from ops.actions import topics

    with _chosen(home, app, topic) as (settings, ledger, found):
        topics.release(ledger, found, actor())
        say(one_line(f"Topic {found.id} ({found.name}) is no longer always held."))
        if redraft:
            _redraft(settings, ledger, found, Reason.HELD_TOPIC)


@_topics.command()
def end_surge(
    topic: _Which, redraft: _Redraft = False, app: OfApp = None, home: Home = None
) -> None:
    """End a surge's alert and its hold now."""
    from ops.actions import topics

    with _chosen(home, app, topic) as (settings, ledger, found):
        topics.end_surge(ledger, found, actor())
        say(one_line(f"The surge in topic {found.id} ({found.name}) has ended."))
        if redraft:
            _redraft(settings, ledger, found, Reason.TOPIC_SURGE)


@contextmanager
def _chosen(
    home: Path | None, app: str | None, typed: str
) -> Iterator[tuple[Settings, "Ledger", "Topic"]]:
    from rejoinder.topics import resolve

    with open_ledger(home) as (settings, ledger):
        yield settings, ledger, resolve(ledger.topics.all(app), typed)


@contextmanager
def _list_of(home: Path | None, app: str) -> Iterator["Ledger"]:
    with open_ledger(home) as (_, ledger):
        _require_reviews(ledger, app)
        yield ledger


def _require_reviews(ledger: "Ledger", app: str) -> None:
    if not ledger.topics.freshness(app):
        raise UserError(f"There are no reviews of {app}. `rejoinder apps` lists the apps.")


def _learn(ledger: "Ledger", app: str | None, *, force: bool) -> list[str]:
    from workers.models.topics import apps_due, learn_topics

    if app is not None:
        _require_reviews(ledger, app)
    due = apps_due(ledger, app, force=force)
    with progress("Learning topics", len(due)) as advance:
        learn_topics(ledger, due, advance)
    return due


def _redraft(settings: Settings, ledger: "Ledger", topic: "Topic", reason: Reason) -> None:
    from workers.models.topics import redraft_held

    count = redraft_held(ledger, topic, reason)
    redraft_now(settings, ledger, count)
    say(f"{counted(count, 'waiting review')} got a new draft.")


def _print(report: "TopicReport") -> None:
    figures = [f"{counted(report.reviews, 'review')} ({report.share:.0%})"]
    if report.mean_stars:
        figures.append(f"{report.mean_stars:.1f} stars")
    if trend := report.trend:
        figures.append(str(trend))
    marks = ["always held"] * report.held + [f"pin {id_}" for id_ in report.pins]
    say(one_line(f"{report.id}  {report.name}"), "bold")
    say(f"  {', '.join([*figures, *marks])}")
    if report.surge:
        say(f"  Surge: {report.surge} Its replies are held.", "yellow")
    say(f"  Keywords: {one_line(', '.join(report.keywords))}")
    sides = [
        (counted(report.complaints.reviews, "complaint"), report.complaints.examples),
        (f"{report.praise.reviews:,} in praise", report.praise.examples),
    ]
    for heading, examples in sides if report.mean_stars else [("Such as", report.examples)]:
        if examples:
            say(f"  {heading}:")
        for example in examples:
            say(f"    {stars(example.rating)}  {one_line(example.text, 140)}", "dim")
    say()
