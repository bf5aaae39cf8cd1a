import socket

import pytest

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from tests.support.stores import specs
from tests.support.stores.appstore import AppStoreStandIn
from tests.support.stores.play import PlayStandIn
from tests.support.stores.rig import APPLE_APP, PLAY_APP, Rig


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """Fails a test in which anything, google-auth included, looks up another host."""
    looked_up, resolve = [], socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost", socket.gethostname()):
            looked_up.append(host)
            raise socket.gaierror(f"{host} is not on loopback")
        return resolve(host, *arguments, **options)

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    yield
    assert looked_up == []


def _checked(stand_in, check):
    with stand_in:
        yield stand_in
    for exchange in stand_in.exchanges if specs.FOLDER.is_dir() else ():
        check(*exchange)


@pytest.fixture
def play_store():
    yield from _checked(PlayStandIn(), specs.check_play)


@pytest.fixture
def apple_store():
    yield from _checked(AppStoreStandIn(), specs.check_appstore)


@pytest.fixture
def database(request):
    """SQLite, unless the test is marked with `on_both_databases`."""
    on_postgres = getattr(request, "param", None) == "postgres"
    return request.getfixturevalue("postgres_url") if on_postgres else None


@pytest.fixture
def settings(tmp_path, database, play_store, apple_store):
    return Settings(
        home=tmp_path,
        ledger={"url": database, "lease_seconds": 600, "delivery_attempts": 4},
        workers={"sweep_seconds": 0.02},
        stores={"play_url": play_store.url, "appstore_url": apple_store.url, "timeout_seconds": 60},
    )


@pytest.fixture
def ledger(settings):
    with Ledger(settings) as ledger:
        yield ledger


@pytest.fixture
def play(play_store, settings, ledger):
    return Rig(play_store, settings, ledger, PLAY_APP)


@pytest.fixture
def apple(apple_store, settings, ledger):
    return Rig(apple_store, settings, ledger, APPLE_APP)


@pytest.fixture(params=["play", "apple"])
def rig(request, ledger):
    return request.getfixturevalue(request.param)
