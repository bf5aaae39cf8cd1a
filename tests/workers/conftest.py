import pytest

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path)


@pytest.fixture
def ledger(settings):
    with Ledger(settings) as ledger:
        yield ledger
