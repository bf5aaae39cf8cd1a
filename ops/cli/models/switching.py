"""`models`: the trained models, and which one is in use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ops.cli.home import open_ledger
from ops.cli.options import AsJson, Home
from ops.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from workers.models.publishing import Models

commands = typer.Typer()
_models = typer.Typer()
commands.add_typer(_models, name="models")


@_models.callback(invoke_without_command=True)
def models(context: typer.Context, as_json: AsJson = False, home: Home = None) -> None:
    """List the models, or switch to another. Running workers follow."""
    if not context.invoked_subcommand:
        list_models(as_json, home)


@_models.command("list")
def list_models(as_json: AsJson = False, home: Home = None) -> None:
    """List the models, oldest first."""
    with _open_models(home) as store:
        manifests, current = store.published(), store.current_id()
    if as_json:
        for manifest in manifests:
            shown = {"model_id", "created_at", "pairs", "scores"}
            in_use = {"in_use": manifest.model_id == current}
            print_json(manifest.model_dump(mode="json", include=shown) | in_use)
    elif manifests:
        print_table(
            ["Model", "Apps", "Replies", "In use"],
            (
                [m.model_id, len(m.pairs), sum(m.pairs.values()), "yes" * (m.model_id == current)]
                for m in manifests
            ),
        )
    else:
        say("There is no model yet. Run `rejoinder train`.")


@_models.command()
def rollback(home: Home = None) -> None:
    """Go back to the model that was trained before the one in use."""
    with _open_models(home) as store:
        say(f"Model {store.roll_back()} is in use.")


@_models.command()
def use(model_id: Annotated[str, typer.Argument(metavar="MODEL")], home: Home = None) -> None:
    """Switch to a listed model."""
    with _open_models(home) as store:
        store.use(model_id)
    say(f"Model {model_id} is in use.")


@contextmanager
def _open_models(home: Path | None) -> Iterator["Models"]:
    from workers.models.publishing import Models

    with open_ledger(home) as (settings, ledger):
        yield Models(settings, ledger)
