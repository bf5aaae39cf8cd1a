import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from rejoinder.errors import UserError
from rejoinder.ledger import Ledger, LedgerUnavailableError
from rejoinder.ledger.schema.reviews import metadata
from rejoinder.settings import Settings
from tests.support.builders import post, review

pytestmark = pytest.mark.unmigrated


def test_migrations_match_the_models(ledger):
    with ledger.database.read() as transaction:
        assert compare_metadata(MigrationContext.configure(transaction.connection), metadata) == []


def test_migrations_have_the_models_checks_and_partial_indexes(tmp_path):
    """Alembic compares neither."""

    def described(engine):
        inspector = sa.inspect(engine)
        return {
            table: (
                {
                    check["name"]: check["sqltext"]
                    for check in inspector.get_check_constraints(table)
                },
                {
                    index["name"]: str(index["dialect_options"].get("sqlite_where"))
                    for index in inspector.get_indexes(table)
                },
            )
            for table in metadata.tables
        }

    modelled = sa.create_engine("sqlite://")
    metadata.create_all(modelled)
    with Ledger(Settings(home=tmp_path)) as ledger:
        assert described(ledger.database.engine) == described(modelled)


@pytest.mark.slow
def test_processes_may_open_a_new_ledger_at_once(url, tmp_path, open_ledger):
    script = f"""
import sys
import alembic.command
from rejoinder.ledger import Ledger
from rejoinder.records import Review
from rejoinder.settings import Settings
print(flush=True)
sys.stdin.read()
ledger = Ledger(Settings(home={str(tmp_path)!r}, ledger={{"url": {url!r}}}))
ledger.intake.receive([Review(app_id="app", review_id=sys.argv[1], text="Hello")])
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", script, name], **pipes) for name in "abc"]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert open_ledger().drafting.backlog() == 3


def test_a_newer_ledger_is_refused(ledger, open_ledger):
    with ledger.database.write() as transaction:
        transaction.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match="newer Rejoinder"):
        open_ledger()


def test_the_database_refuses_impossible_states(ledger, decide, deliver):
    decide(review("posted"), post())
    deliver()
    ledger.intake.receive([review("received")])
    for review_id, change in [
        ("received", "state = 'lost'"),
        ("received", "state = 'drafting'"),
        ("received", "state = 'answered'"),
        ("received", "state = 'posted', last_reply = 1"),
        ("posted", "state = 'received'"),
        ("posted", "state = 'held', reasons = 'paused'"),
    ]:
        with pytest.raises(sa.exc.IntegrityError), ledger.database.write() as transaction:
            transaction.execute(
                sa.text(f"UPDATE review SET {change} WHERE review_id = '{review_id}'")
            )


@pytest.mark.parametrize("bad", ["nonsense", "mysql://host/db", "sqlite://"])
def test_a_bad_url_is_explained(tmp_path, bad):
    with pytest.raises(UserError, match="must look like"):
        Ledger(Settings(home=tmp_path, ledger={"url": bad}))


def test_a_missing_database_is_named_without_its_password(tmp_path, postgres_url):
    url = sa.make_url(postgres_url).set(password="hunter2", database="missing")
    with pytest.raises(LedgerUnavailableError, match="missing") as raised:
        Ledger(Settings(home=tmp_path, ledger={"url": url.render_as_string(hide_password=False)}))
    assert "hunter2" not in str(raised.value)
