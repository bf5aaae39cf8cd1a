"""What each release offered and stored still works."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from rejoinder.ledger import Ledger

RELEASED = Path(__file__).parents[2] / "shared" / "released"
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason="there is no ../shared/released"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "release", sorted(home.parent.name for home in RELEASED.glob("*/home.tar.gz")) or [ABSENT]
)
def test_a_released_home_opens_whole_behind_the_same_interface(release):
    program = Path(sys.executable).with_name("rejoinder")
    check = [sys.executable, RELEASED / "surface.py", "check", program, RELEASED / release]
    done = subprocess.run(check, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"0 differences from {release}\n"), done.stderr


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("ingest.files", "read_reviews"),
        ("nn.capsule.generator", "Generator"),
        ("nn.capsule.records", "Prompt Triple Written"),
        ("rejoinder.ledger.sending", "Destination Delivery Sent Retry Postponed Refused"),
        ("ops.deploy.services.__main__", "main"),
    ],
)
def test_the_public_names_import(module, names):
    assert set(names.split()) <= vars(import_module(module)).keys()


def test_a_ledger_keeps_its_public_methods(settings):
    with Ledger(settings) as ledger:
        ledger.alerts.raise_("own_check", "key", "Look at this.")
        assert [alert.text for alert in ledger.alerts.open()] == ["Look at this."]
        ledger.alerts.clear("own_check", "key")
        assert (ledger.alerts.open(), ledger.verdicts.all()) == ([], [])
