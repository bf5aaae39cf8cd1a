"""`voice`, `starters` and `alert-terms`: what a team has said about an app's drafts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ops.actions.wording import (
    TERM_REMOVED,
    counted,
    edit_previewed,
    edit_saved,
    stopped,
    term_added,
)
from ops.cli.home import actor, open_ledger
from ops.cli.options import AppArgument, AsJson, Home
from ops.cli.output import note, one_line, print_json, print_table, say
from rejoinder.installs import can_draft
from rejoinder.settings import Settings
from rejoinder.voice import Starter

if TYPE_CHECKING:
    from ops.actions.voice import Effect, VoiceEditor
    from rejoinder.ledger import Ledger
    from rejoinder.voice import Edit

commands = typer.Typer()
_voice = typer.Typer(help="Keep, replace or retire an app's commonest replies and its contacts.")
_starters = typer.Typer(help="Edit and approve the replies for an app with no history.")
_terms = typer.Typer(help="The words and phrases that hold a review and raise an alert.")
commands.add_typer(_voice, name="voice")
commands.add_typer(_starters, name="starters")
commands.add_typer(_terms, name="alert-terms")

Template = Annotated[str, typer.Argument(metavar="TEXT", help="May have {name}, {app}, {contact}.")]
_What = Annotated[
    str, typer.Argument(metavar="CONTACT|ID", help="A contact, or a reply's id from `voice show`.")
]
_Which = Annotated[Starter, typer.Argument(metavar="STARTER", help="From `starters show`.")]
_Term = Annotated[str, typer.Argument(metavar="TERM", help="A word or a phrase; not a pattern.")]
_Limit = Annotated[int, typer.Option(min=1, metavar="N", help="How many replies to list.")]
_Preview = Annotated[
    bool,
    typer.Option("--preview", help="Say how many waiting reviews would change; store nothing."),
]


@_voice.command()
def show(app: AppArgument, limit: _Limit = 20, as_json: AsJson = False, home: Home = None) -> None:
    """List every address, link and number in the app's replies, and its commonest replies."""
    with _editor(home, app) as editor:
        voice, summary = editor.voice(), editor.summary().with_edits(editor.voice(), limit)
    if as_json:
        print_json({"app_id": app, **asdict(summary)})
        return
    if not summary.pairs:
        say(f"{voice.name or app} has no past replies. See `rejoinder starters show`.")
    if summary.contacts:
        rows = [
            (h.text, h.uses, _standing(h.edit) or "stale" * h.is_stale) for h in summary.contacts
        ]
        print_table(["Contact", "Replies", "Now"], rows)
    for item in summary.replies:
        say(f"\n{item.key}  {counted(item.uses, 'use')}", "bold")
        say(f"  {one_line(item.text)}")
        if item.edit:
            say(f"  {one_line(_standing(item.edit))}", "green")


@_voice.command()
def keep(app: AppArgument, what: _What, preview: _Preview = False, home: Home = None) -> None:
    """Keep it as it was written, undoing any edit. A kept contact is never taken for stale."""
    _edit(home, app, what, "keep", preview)


@_voice.command()
def replace(
    app: AppArgument,
    what: _What,
    new: Annotated[str, typer.Argument(metavar="NEW")],
    preview: _Preview = False,
    home: Home = None,
) -> None:
    """Replace a contact everywhere, or rewrite a reply, in waiting and later drafts."""
    _edit(home, app, what, "replace", preview, new)


@_voice.command()
def retire(app: AppArgument, what: _What, preview: _Preview = False, home: Home = None) -> None:
    """Never draft this reply again, or any reply that gives this contact."""
    _edit(home, app, what, "retire", preview)


@_starters.command("show")
def show_starters(app: AppArgument, as_json: AsJson = False, home: Home = None) -> None:
    """List the app's starter replies, and whether each is approved."""
    with _editor(home, app) as editor:
        voice = editor.voice()
    for starter in Starter:
        text = voice.starter(starter)
        is_approved = text in voice.approved
        if as_json:
            print_json({"starter": starter, "text": text, "approved": is_approved})
        else:
            standing = "approved" if is_approved else "held until approved"
            say(f"{starter}  {starter.audience}: {standing}", "bold")
            say(f"  {one_line(text)}\n")


@_starters.command("edit")
def edit_starter(
    app: AppArgument, starter: _Which, text: Template, preview: _Preview = False, home: Home = None
) -> None:
    """Change a starter's words. They need a new approval."""
    _change(home, app, preview, lambda it: it.edit_starter(starter, text, preview=preview))


@_starters.command("reset")
def reset_starter(
    app: AppArgument, starter: _Which, preview: _Preview = False, home: Home = None
) -> None:
    """Bring back the words that it came with."""
    _change(home, app, preview, lambda it: it.edit_starter(starter, None, preview=preview))


@_starters.command("approve")
def approve_starter(
    app: AppArgument,
    starter: _Which,
    waiting: Annotated[
        bool, typer.Option("--waiting", help="Also answer the reviews that wait only for it.")
    ] = False,
    home: Home = None,
) -> None:
    """Let a starter be posted to the reviews that pass the guards."""
    from ops.actions.voice import VoiceEditor

    with open_ledger(home) as (settings, ledger):
        editor = VoiceEditor(settings, ledger, app, actor())
        editor.approve_starter(starter)
        say(f"Approved: {one_line(editor.voice().starter(starter))}")
        if waiting:
            count = editor.release_starters()
            redraft_now(settings, ledger, count)
            say(f"{counted(count, 'waiting review')} got a new draft.")


@_starters.command("withdraw")
def withdraw_starter(app: AppArgument, starter: _Which, home: Home = None) -> None:
    """Take its approval back, so that it is held again."""
    from ops.actions.voice import VoiceEditor

    with open_ledger(home) as (settings, ledger):
        count = VoiceEditor(settings, ledger, app, actor()).withdraw_starter(starter)
        redraft_now(settings, ledger, count)
    say(f"It is held until it is approved again.{stopped(count)}")


@_terms.command("show")
def show_terms(app: AppArgument, as_json: AsJson = False, home: Home = None) -> None:
    """List the app's alert terms, with those in the settings."""
    with _editor(home, app) as editor:
        terms = editor.alert_terms()
    for term, in_settings in terms.items():
        if as_json:
            print_json({"term": term, "in_settings": in_settings})
        else:
            say(one_line(term) + "  (in the settings)" * in_settings)
    if not (terms or as_json):
        say(f"{app} has no alert terms. See `rejoinder alert-terms add`.")


@_terms.command("add")
def add_term(app: AppArgument, term: _Term, home: Home = None) -> None:
    """Hold waiting and later reviews that have it as whole words, and stop their unsent replies."""
    with _editor(home, app) as editor:
        say(term_added(editor.add_alert_term(term)))


@_terms.command("remove")
def remove_term(app: AppArgument, term: _Term, home: Home = None) -> None:
    """Remove one that isn't in the settings. Nothing is posted because of this."""
    with _editor(home, app) as editor:
        editor.remove_alert_term(term)
    say(TERM_REMOVED)


def redraft_now(settings: Settings, ledger: "Ledger", count: int) -> None:
    """Draft and deliver here, since no worker may be running to bring these back to the queue."""
    from workers.models.live_drafter import LiveDrafter
    from workers.runtime.one_process import run_stages

    if count and can_draft():
        run_stages(settings, ledger, LiveDrafter(settings, ledger), post_only_for=())
    elif count:
        note("This is a desk-only install, so the new drafts will come from a worker.")


@contextmanager
def _editor(home: Path | None, app: str) -> Iterator["VoiceEditor"]:
    from ops.actions.voice import VoiceEditor

    with open_ledger(home) as (settings, ledger):
        yield VoiceEditor(settings, ledger, app, actor())


def _edit(
    home: Path | None, app: str, what: str, action: str, preview: bool, new: str = ""
) -> None:
    from rejoinder.voice import Action, is_reply_key

    def change(editor: "VoiceEditor") -> "Effect":
        edit = editor.edit_reply if is_reply_key(what) else editor.edit_contact
        return edit(what, Action(action), new, preview=preview)

    _change(home, app, preview, change)


def _change(
    home: Path | None, app: str, preview: bool, change: Callable[["VoiceEditor"], "Effect"]
) -> None:
    from ops.actions.voice import VoiceEditor

    with open_ledger(home) as (settings, ledger):
        effect = change(VoiceEditor(settings, ledger, app, actor()))
        if not preview:
            redraft_now(settings, ledger, effect.redrafted + effect.stopped)
    say(edit_previewed(effect) if preview else edit_saved(effect))


def _standing(edit: "Edit | None") -> str:
    if edit is None:
        return ""
    return {"keep": "kept", "retire": "retired", "replace": f"replaced by {edit.text}"}[edit.action]
