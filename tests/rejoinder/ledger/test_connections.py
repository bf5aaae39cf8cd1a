"""What becomes of the ledger when its connections are silent, shared or all in use."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from benchmarks.streaming.proxy import Proxy
from ops.deploy.services import PgBouncer
from rejoinder.errors import UserError
from rejoinder.ledger import Ledger, LedgerUnavailableError
from rejoinder.settings import Settings
from tests.support.builders import post, review
from tests.support.services import from_debian, installed


@pytest.fixture
def pooled_url(postgres_server, postgres_url):
    installed(from_debian, "pgbouncer")
    with installed(PgBouncer, postgres_server) as pooler:
        yield postgres_url.replace(f":{postgres_server.port}/", f":{pooler.port}/")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("rejoinder.ledger.postgres._QUIET_TICKS", 3)


@pytest.fixture
def proxied(postgres_server, postgres_url, tmp_path, impatient):
    with (
        Proxy(postgres_server) as proxy,
        Ledger(Settings(home=tmp_path, ledger={"url": proxy.route(postgres_url)})) as ledger,
    ):
        yield proxy, ledger


def test_idle_connections_that_went_silent_are_replaced(proxied):
    proxy, ledger = proxied
    ledger.intake.receive([review()])
    proxy.silence()
    assert (ledger.drafting.backlog(), ledger.database.silence()) == (1, None)


def test_a_transaction_that_goes_silent_fails_and_frees_its_locks(proxied):
    proxy, ledger = proxied
    ledger.intake.receive([review()])

    def lock_and_commit():
        with ledger.database.write() as transaction:
            transaction.execute(sa.text("SELECT 1 FROM review FOR UPDATE"))
            proxy.silence()

    with pytest.raises(LedgerUnavailableError, match="silent"):
        lock_and_commit()
    with ledger.database.write() as transaction:
        transaction.execute(sa.text("SET LOCAL lock_timeout = '10s'"))
        assert transaction.execute(sa.text("SELECT 1 FROM review FOR UPDATE")).all() == [(1,)]


@pytest.mark.parametrize("way", ["postgres_url", "pooled_url"])
def test_a_long_statement_and_a_long_wait_for_a_lock_both_finish(
    request, way, postgres_server, tmp_path, impatient
):
    def take_long(_):
        with ledger.database.write() as transaction:
            transaction.take_turn("one at a time")
            return transaction.execute(sa.text("SELECT 1 FROM pg_sleep(1.2)")).scalar_one()

    settings = Settings(home=tmp_path, ledger={"url": request.getfixturevalue(way)})
    with Ledger(settings) as ledger, ThreadPoolExecutor() as threads:
        assert list(threads.map(take_long, range(2))) == [1, 1]


@pytest.mark.parametrize("way", ["postgres_url", "pooled_url"])
def test_nothing_is_left_in_a_session_for_its_next_user(request, way, postgres_server, tmp_path):
    settings = Settings(home=tmp_path, ledger={"url": request.getfixturevalue(way)})
    for process in ("first", "second"):
        with Ledger(settings) as ledger:
            for number in range(8):
                ledger.intake.receive([review(f"{process} {number}")])
                assert ledger.drafting.decide(ledger.drafting.lease(), [post()])
            limit = "SHOW idle_in_transaction_session_timeout"
            with ledger.database.write() as transaction:
                assert transaction.execute(sa.text(limit)).scalar() == "20s"
                session = transaction.connection.connection.driver_connection
            assert session.execute(limit).fetchall() == [("0",)]
            assert session.execute("SELECT name FROM pg_prepared_statements").fetchall() == []


def test_a_full_pool_is_an_outage_like_any_other(open_ledger, monkeypatch):
    monkeypatch.setattr("rejoinder.ledger.database._POOL_SECONDS", 0)
    ledger = open_ledger()
    with ExitStack() as in_use:
        for _ in range(15):
            in_use.enter_context(ledger.database.read())
        with pytest.raises(LedgerUnavailableError, match="connections stayed busy"):
            ledger.drafting.backlog()
    assert ledger.drafting.backlog() == 0


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(UserError, match=r"SQLite 3\.35 or newer, and this Python has 3\.34\.1"):
        Ledger(Settings(home=tmp_path))
