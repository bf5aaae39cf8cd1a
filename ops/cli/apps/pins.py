"""`pin`: today's answer."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from ops.actions.wording import LEFT_ALONE, counted
from ops.cli.apps.voice import Template, redraft_now
from ops.cli.home import actor, open_ledger
from ops.cli.options import AppArgument, AsJson, Home
from ops.cli.output import one_line, print_json, say
from ops.cli.reviews.results import Result, print_results

commands = typer.Typer()
_pin = typer.Typer(help="Give one answer to the reviews about one thing, for a while.")
commands.add_typer(_pin, name="pin")

_Phrases = Annotated[
    list[str] | None,
    typer.Option("--phrase", metavar="WORDS", help="For reviews with these words. Repeatable."),
]
_Examples = Annotated[
    list[str] | None,
    typer.Option("--like", metavar="REVIEW_ID", help="For reviews like this one. Repeatable."),
]
_Topic = Annotated[
    str, typer.Option("--topic", metavar="TOPIC", help="For reviews about this and little else.")
]
_Lasts = Annotated[str, typer.Option("--for", metavar="TIME", help="Such as 90m, 12h or 3d.")]
_PraiseToo = Annotated[bool, typer.Option("--praise-too", help="Also for contented reviews.")]
_Preview = Annotated[bool, typer.Option("--preview", help="Show what it matches; store nothing.")]


@_pin.command()
def add(
    app: AppArgument,
    text: Template,
    phrases: _Phrases = None,
    examples: _Examples = None,
    topic: _Topic = "",
    lasts: _Lasts = "24h",
    praise_too: _PraiseToo = False,
    preview: _Preview = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Answer the waiting and arriving reviews that match. Sensitive ones are still held."""
    from ops.actions import pins

    with open_ledger(home) as (settings, ledger):
        pin = pins.make_pin(
            settings,
            ledger,
            app,
            text,
            phrases=phrases or (),
            example_ids=examples or (),
            lasts=lasts,
            praise_too=praise_too,
            actor=actor(),
            topic=topic,
        )
        if preview:
            matched = pins.preview(settings, ledger, pin)
            results = [Result(m.entry.review, m.decision.route, m.decision) for m in matched]
            print_results(results, as_json=as_json, stored=False)
            if not as_json and (count := sum(match.is_left_alone for match in matched)):
                say(f"Left alone: {counted(count, 'review')}. {LEFT_ALONE}")
            return
        id_, count = pins.apply(settings, ledger, pin)
        redraft_now(settings, ledger, count)
    if as_json:
        print_json({"id": id_, "until": pin.until.isoformat(), "decided_again": count})
    else:
        say(f"Pin {id_} is in force until {pin.until:%Y-%m-%d %H:%M} UTC.")
        say(f"{counted(count, 'waiting review')} got a new draft.")


@_pin.command("list")
def list_pins(as_json: AsJson = False, home: Home = None) -> None:
    """List the pins in force, and those that ended in the last 30 days."""
    with open_ledger(home) as (_, ledger):
        pins = ledger.pins.recent()
    if not pins and not as_json:
        say("There are no pins.")
    for pin in pins:
        in_force = pin.until > datetime.now(UTC)
        like = [example.review_id for example in pin.examples]
        if as_json:
            fields = {"examples": like, "until": pin.until.isoformat(), "in_force": in_force}
            print_json(vars(pin) | fields | {"topic": pin.topic and pin.topic.id})
            continue
        when = f"{'until' if in_force else 'ended'} {pin.until:%Y-%m-%d %H:%M} UTC"
        cues = [*(f'"{phrase}"' for phrase in pin.phrases), *(f"like {id_}" for id_ in like)]
        if pin.topic:
            cues.append(f"topic {pin.topic.id} ({pin.topic.name})")
        say(one_line(f"{pin.id}  {pin.app_id}  {when}  {', '.join(cues)}"), "bold")
        say(f"  {one_line(pin.text)}\n")


@_pin.command()
def end(
    id_: Annotated[int, typer.Argument(metavar="ID", min=1, max=10**15)], home: Home = None
) -> None:
    """End a pin now. Its unsent replies are stopped, and its waiting drafts replaced."""
    from ops.actions import pins

    with open_ledger(home) as (settings, ledger):
        count = pins.end(ledger, id_)
        redraft_now(settings, ledger, count)
    say(f"Pin {id_} has ended. Its words were taken from {counted(count, 'waiting review')}.")
