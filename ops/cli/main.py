"""The entry point. A user's mistake gives one line and exit status 2."""

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Annotated

import typer

from ops.cli.apps import answers, connecting, pins, syncing, topics, trust, voice
from ops.cli.models import backtest, load_tests, rehearse, switching, training
from ops.cli.options import Home
from ops.cli.output import note
from ops.cli.reviews import answering, data, importing, queue, reporting
from ops.cli.running import (
    accounts,
    dead_letters,
    deliveries,
    demo,
    doctor,
    serve,
    status,
    streaming,
)
from rejoinder.errors import UserError
from rejoinder.installs import naming_the_install
from rejoinder.telemetry.logs import configure_logging

_MISTAKE = 2
_INTERRUPTED = 130
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_FIRST_STEPS = demo, importing, training, switching, backtest, answering, queue, reporting
_EVERYDAY = answers, pins, voice, topics, trust, rehearse, load_tests, serve, status, doctor
_OPERATING = connecting, syncing, deliveries, accounts, data, streaming, dead_letters
for module in (*_FIRST_STEPS, *_EVERYDAY, *_OPERATING):
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def rejoinder(
    context: typer.Context,
    home: Home = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Answer app-store reviews in your team's own voice. Start with `rejoinder demo`."""
    if show_version:
        print(f"rejoinder {version('rejoinder')}")
        raise typer.Exit
    if not context.invoked_subcommand:
        print(context.get_help())


_command = cache(lambda: typer.main.get_command(app))


def main(arguments: Sequence[str] | None = None) -> int:
    configure_logging()
    try:
        with naming_the_install():
            exit_status = _command()(arguments, prog_name="rejoinder", standalone_mode=False)
        with suppress(BrokenPipeError):
            sys.stdout.flush()  # It may be a file on a full disk.
    except UserError as error:
        note(f"Error: {error}")
    except typer.TyperException as error:
        note(f"Error: {error.format_message()} (see --help)")
    except OSError as error:
        if error.filename is not None:
            note(f"Error: {error.filename}: {error.strerror}")
        elif error.errno in _NO_ROOM:
            note(f"Error: {error.strerror}. Make room on the disk, and run the command again.")
        else:
            raise
    except typer.Abort:
        return _INTERRUPTED
    else:
        return exit_status if isinstance(exit_status, int) else 0
    return _MISTAKE


def collect_garbage_seldom() -> None:
    """A batch makes thousands of short-lived objects, and by default 700 start a collection."""
    gc.set_threshold(50_000)


def run() -> None:
    collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show every review.
    exit_status = main()
    try:
        sys.stdout.flush()
    except OSError:  # `main` has told of it, and Python would again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(exit_status)
