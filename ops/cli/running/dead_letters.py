"""`dead-letters`: the Kafka messages that weren't reviews."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ops.actions.wording import counted
from ops.cli.home import open_ledger
from ops.cli.options import AsJson, Home
from ops.cli.output import note, one_line, plain, print_json, say
from rejoinder.errors import UserError

if TYPE_CHECKING:
    from collections.abc import Iterable

    from rejoinder.ledger import DeadLetter, Ledger

commands = typer.Typer()
_letters = typer.Typer()
commands.add_typer(_letters, name="dead-letters")

_Ids = Annotated[list[int] | None, typer.Argument(metavar="[ID]...")]
_All = Annotated[bool, typer.Option("--all", help="Every dead letter.")]
_PREVIEW_BYTES = 200


@_letters.callback(invoke_without_command=True)
def dead_letters(context: typer.Context, as_json: AsJson = False, home: Home = None) -> None:
    """List the Kafka messages that weren't reviews, or show, replay or discard them."""
    if not context.invoked_subcommand:
        list_letters(as_json, home)


@_letters.command("list")
def list_letters(as_json: AsJson = False, home: Home = None) -> None:
    """List them with their reasons, oldest first."""
    from ingest.kafka.dead_letters import describe

    with open_ledger(home) as (_, ledger):
        for letter in ledger.dead_letters.all():
            if as_json:
                print_json({"id": letter.id, **describe(letter)})
            else:
                place = f"{letter.topic}, partition {letter.partition}, offset {letter.offset}"
                say(one_line(f"{letter.id}  {place}: {letter.reason}"))
                say(f"  {one_line(letter.value[:_PREVIEW_BYTES].decode(errors='replace'))}", "dim")
        if not (as_json or ledger.dead_letters.count()):
            say("There are no dead letters.")


@_letters.command()
def show(id_: Annotated[int, typer.Argument(metavar="ID")], home: Home = None) -> None:
    """Print one message. Into a file or a pipe, it goes byte for byte."""
    with open_ledger(home) as (_, ledger):
        value = _find(ledger, id_).value
    if sys.stdout.isatty():
        print(plain(value.decode(errors="replace")))
    else:
        sys.stdout.buffer.write(value)


@_letters.command("replay")
def replay_letters(
    ids: _Ids = None,
    every: _All = False,
    corrected: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take this in place of one message.")
    ] = None,
    home: Home = None,
) -> None:
    """Read messages again. Each that is now a valid review is stored and leaves the list."""
    from ingest.kafka.dead_letters import replay
    from ingest.kafka.messages import InvalidMessageError

    if corrected and len(ids or ()) != 1:
        raise UserError("--corrected takes the place of one message. Give exactly one ID.")
    replayed = refused = 0
    with open_ledger(home) as (settings, ledger):
        for letter in _chosen(ledger, ids, every):
            value = corrected.read_bytes() if corrected else letter.value
            try:
                replay(ledger, letter, value, settings.kafka)
                replayed += 1
            except InvalidMessageError as error:
                note(f"{letter.id}: {error}")
                refused += 1
    say(f"Replayed {counted(replayed, 'message')}.")
    if refused:
        raise UserError(f"Kept {counted(refused, 'message')} that can't be taken in yet.")


@_letters.command()
def discard(ids: _Ids = None, every: _All = False, home: Home = None) -> None:
    """Delete messages from the list."""
    discarded = 0
    with open_ledger(home) as (_, ledger):
        for letter in _chosen(ledger, ids, every):
            ledger.dead_letters.remove(letter.id)
            discarded += 1
    say(f"Discarded {counted(discarded, 'message')}.")


def _chosen(ledger: "Ledger", ids: list[int] | None, every: bool) -> "Iterable[DeadLetter]":
    if bool(ids) == every:
        raise UserError("Give either IDs or --all.")
    return [_find(ledger, id_) for id_ in sorted(set(ids))] if ids else ledger.dead_letters.all()


def _find(ledger: "Ledger", id_: int) -> "DeadLetter":
    if 0 < id_ < 2**63 and (letter := ledger.dead_letters.get(id_)):
        return letter
    raise UserError(f"There is no dead letter {id_}. `rejoinder dead-letters` lists them.")
