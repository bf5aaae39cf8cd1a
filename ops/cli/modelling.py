"""`train` and `evaluate`."""

import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from ops.cli.home import open_ledger
from ops.cli.options import AppId, AsJson, Columns, Dates, Home
from ops.cli.output import counted, note, print_json, print_table, say
from ops.cli.reading import read_files
from rejoinder.errors import UserError
from rejoinder.models import Manifest
from rejoinder.settings import Settings

if TYPE_CHECKING:
    from nn.evaluation.metrics import Scores
    from rejoinder.ledger import Ledger

commands = typer.Typer()

_Device = Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")]


@commands.command()
def train(
    minutes: Annotated[
        float | None, typer.Option(help="The most that it may take. Default: 20.")
    ] = None,
    device: _Device = None,
    glove: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Start the embeddings from a GloVe file."),
    ] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Build a model from the history and put it in use. Goes on from where a killed run stopped."""
    started = time.monotonic()
    with open_ledger(home) as (settings, ledger):
        settings = settings.overridden("training", minutes=minutes, glove_file=glove)
        manifest = train_showing_progress(
            settings.overridden("drafting", device=device), ledger, started
        )
        stored = sum(ledger.history.counts().values())
    if as_json:
        print_json(manifest.model_dump(mode="json", exclude={"checksums"}))
        return
    learned = sum(manifest.pairs.values())
    replies, apps = counted(learned, "reply", "replies"), counted(len(manifest.pairs), "app")
    say(f"Model {manifest.model_id} is in use. It learned from {replies} of {apps}.")
    if stored > learned:
        say(
            f"It left out {stored - learned:,} that shouldn't be said again, such as one-off claims."
        )
    say("Next: `rejoinder draft FILE` shows what it would say.", "dim")


def train_showing_progress(settings: Settings, ledger: "Ledger", started: float) -> Manifest:
    """A bar on a terminal; elsewhere the log tells of each validation."""
    from workers.learn import learn

    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Starting", total=1)
        return learn(
            settings,
            ledger,
            lambda stage, share: bar.update(task, description=stage, completed=share),
            started,
        )


@commands.command()
def evaluate(
    file: Annotated[Path, typer.Argument(help="Reviews with their real replies.")],
    app: AppId = None,
    column: Columns = None,
    date_order: Dates = None,
    device: _Device = None,
    beam_size: Annotated[int | None, typer.Option(help="1 is greedy decoding.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Score drafts against a file's real replies, beside four baselines. Stores nothing."""
    from workers.assess import assess

    with open_ledger(home) as (settings, ledger):
        settings = settings.overridden("drafting", device=device, beam_size=beam_size)
        answered = [r for r in read_files([file], app, column, date_order).reviews if r.reply]
        if not answered:
            raise UserError(f"No review in {file} has a reply to compare the drafts with.")
        report, imported = assess(settings, ledger, answered)
    if imported:
        note(f"{counted(imported, 'review')} here stand in the history too, so CoRe may know them.")
    if as_json:
        print_json(asdict(report))
        return
    share = report.posted / report.reviews
    say(f"{counted(report.reviews, 'review')}; {share:.0%} would be posted.\n", "bold")
    _print_scores(report.systems)
    if report.without_rating_requests not in ({}, report.systems):
        say("\nWhere the real reply asks for no rating:\n", "bold")
        _print_scores(report.without_rating_requests)


def _print_scores(systems: dict[str, "Scores"]) -> None:
    print_table(
        ["System", "BLEU-4", "p1", "p2", "p3", "p4", "ROUGE-L", "BLEU-4 by app"],
        (
            [name, *("-" if value is None else f"{value:.1f}" for value in asdict(scores).values())]
            for name, scores in systems.items()
        ),
    )
