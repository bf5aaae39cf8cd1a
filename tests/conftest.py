import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = [
    "tests.support.services",
    "tests.support.ledger_fixtures",
    "tests.support.command_fixtures",
    "tests.support.cluster_fixtures",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("REJOINDER_")]:
        monkeypatch.delenv(name)
    # Most tests count posted replies. Those of the audits turn them on again.
    monkeypatch.setenv("REJOINDER_TRUST__AUDIT_SHARE", "0")


@pytest.fixture(scope="session")
def real_data():
    """The public data set, which is kept beside the checkout and never in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data set is not at ../shared/data")
    return folder
