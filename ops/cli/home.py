"""Finding the home folder, and setting it up on first use."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rejoinder.errors import UserError
from rejoinder.settings import SETTINGS_FILE, Settings, load_settings
from rejoinder.telemetry.logs import configure_logging

if TYPE_CHECKING:
    from rejoinder.ledger import Ledger

_DEFAULT = "rejoinder-home"
_FIRST_SETTINGS = """\
# Rejoinder's settings. All are optional. A variable such as REJOINDER_LEDGER__URL overrides one.

# log_level = "info"

# [ledger]
# url = "postgresql://rejoinder@localhost/rejoinder"  # For several machines. Default: SQLite, here.

# [drafting]
# device = "auto"  # Or "cpu", "cuda", "cuda:1".

# [training]
# minutes = 20

# [apps."com.example.app"]
# signature = "The Example team"
# contacts = ["help@example.com"]  # Addresses and links that its replies may give.
"""


def find_home(home: Path | None) -> Path:
    return (home or Path(os.environ.get("REJOINDER_HOME") or _DEFAULT)).expanduser()


def open_home(home: Path | None) -> Settings:
    """The settings of the home folder, which is made if it is new. Sets the log level too."""
    home = find_home(home)
    if home.exists() and not home.is_dir():
        raise UserError(f"The home {home} is a file. Give --home a folder.")
    if not (home / SETTINGS_FILE).exists():
        try:
            home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Can't make the home folder {home}: {error.strerror}.") from None
        # Another process may get there first, and a read-only home can do without.
        with suppress(OSError), (home / SETTINGS_FILE).open("x", encoding="utf-8") as file:
            file.write(_FIRST_SETTINGS)
    settings = load_settings(home)
    configure_logging(settings.log_level)
    return settings


@contextmanager
def open_ledger(home: Path | None) -> Iterator[tuple[Settings, "Ledger"]]:
    from rejoinder.ledger import Ledger

    settings = open_home(home)
    with Ledger(settings) as ledger:
        yield settings, ledger


def actor() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "command line"
