"""From SQLite to PostgreSQL."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from rejoinder.ledger import Ledger, State, copying
from rejoinder.ledger.schema.reviews import metadata
from rejoinder.ledger.schema.topics import topics
from rejoinder.model_folders import ModelFolders
from rejoinder.settings import Settings
from tests.support.builders import ScriptedDrafter, day, hold, post, publish_model, read_as, review
from workers.models.live_drafter import LiveDrafter
from workers.models.publishing import Models

pytestmark = pytest.mark.slow
bare = pytest.mark.unmigrated
ODD = "Tab\t, line\n, \\N, \\. and 😀"


@pytest.fixture
def home(site, ledger):
    """At rest, with two models of which the older is in use."""
    ledger.intake.import_history(
        [review(name, ODD, reply="Hi", created_at=day(2)) for name in "ab"]
    )
    first = publish_model(site.settings, history_cursor=ledger.history.all()[1])
    publish_model(site.settings)
    Models(site.settings, ledger).use(first)
    ledger.erasure.erase([review("a").key], actor="ada")
    site.decide(review("posted"), post())
    site.deliver()
    site.decide(review("held"), read_as(hold(text=ODD), "crash"))
    ledger.corrections.correct(review("held").key, actor="ada", risks=["money"])
    site.program()
    ledger.pause.set("ada")
    ledger.database.change(topics.insert().values(id=7, app_id="app", wording={}))
    ledger.database.change(topics.delete())
    ledger.close()
    return site.settings.home


def rows_of(ledger):
    tables = set(metadata.tables) - {"model", "model_part"}
    queries = {name: metadata.tables[name].select() for name in tables}
    return {name: sorted(map(repr, ledger.database.fetch(q))) for name, q in queries.items()}


def tables_in(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'").fetchall()


@pytest.mark.parametrize("_target", [pytest.param("bare", marks=bare), "opened before"])
def test_everything_arrives_and_work_goes_on(home, postgres_url, rejoinder, tmp_path, _target):
    before = (home / "ledger.db").read_bytes()
    ran = rejoinder("move", postgres_url)
    assert (ran.status, ran.err, "REJOINDER_LEDGER__URL" in ran.out) == (0, "", True)
    assert (home / "ledger.db").read_bytes() == before

    elsewhere = Settings(home=tmp_path / "elsewhere", ledger={"url": postgres_url})
    with Ledger(Settings(home=home)) as old, Ledger(elsewhere) as new:
        assert rows_of(new) == rows_of(old)
        assert len(Models(elsewhere, new).published()) == 2
        drafter = LiveDrafter(elsewhere, new, ScriptedDrafter).refresh()
        assert drafter.model_id == ModelFolders(home / "models").current().name
        assert drafter.changes == [([], [review("a").key])]

        new.queue.approve(review("held").key, "We'll look.", actor="ada")
        new.intake.receive([review("new")])
        assert new.reviews.get(review("new").key).state is State.RECEIVED
        with new.database.write() as transaction:
            adding = topics.insert().values(app_id="app", wording={}).returning(topics.c.id)
            assert transaction.execute(adding).scalar() == 8
    assert "already has data" in rejoinder("move", postgres_url).err


@bare
def test_what_cant_be_moved_leaves_the_database_empty(home, postgres_url, rejoinder, monkeypatch):
    def refusal(*options):
        ran = rejoinder("move", postgres_url, *options)
        assert (ran.status, ran.err.count("\n"), tables_in(postgres_url)) == (2, 1, [])
        return ran.err

    assert "no ledger" in refusal("--home", "nowhere")
    assert "postgresql://" in rejoinder("move", "sqlite:///other.db").err
    with Ledger(Settings(home=home)):
        assert "is in use" in refusal()
    with monkeypatch.context() as patch:
        write = copying._write
        patch.setattr(
            copying,
            "_write",
            lambda to, table, rows: write(
                to, table, [[c.upper() if c == ODD else c for c in row] for row in rows]
            ),
        )
        assert "differs from its copy" in refusal()
    with closing(sqlite3.connect(home / "ledger.db")) as ledger, ledger:
        ledger.execute("UPDATE pause SET actor = ?", ["a\0b"])
    assert "the table pause" in refusal()
    (ModelFolders(home / "models").current() / "weights").write_text("")
    assert "is broken" in refusal()


@bare
def test_a_killed_move_can_be_run_again(home, postgres_url, rejoinder, request):
    script = f"""
import os, signal, ops.actions.move, ops.cli.main
ops.actions.move.is_stored_intact = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
ops.cli.main.main(["move", {postgres_url!r}, "--home", {str(home)!r}])
"""
    environment = os.environ | {"PYTHONPATH": str(request.config.rootpath)}
    killed = subprocess.run([sys.executable, "-c", script], env=environment)
    assert (killed.returncode, tables_in(postgres_url)) == (-signal.SIGKILL, [])
    assert rejoinder("move", postgres_url).status == 0
