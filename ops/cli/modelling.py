"""`train` and `evaluate`."""

import typer

commands = typer.Typer()
