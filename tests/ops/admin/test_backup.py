import itertools
import threading
import zipfile

import pytest

from ops.actions.backup import back_up, restore
from rejoinder.ledger import Ledger, State
from rejoinder.ledger.schema.reviews import deliveries
from rejoinder.model_folders import ModelFolders
from rejoinder.settings import Settings
from tests.support.builders import day, outbox_lines, post, publish_model, review
from workers.runtime.one_process import run_stages


@pytest.fixture
def archive(site, rejoinder, tmp_path):
    publish_model(site.settings)
    site.decide(review(), post())
    site.deliver()
    (site.settings.home / "rejoinder.toml").write_text('log_level = "error"')
    assert rejoinder("backup", "saved.zip").status == 0
    return tmp_path / "saved.zip"


def test_a_restored_home_is_the_same(site, archive, rejoinder, tmp_path):
    assert rejoinder("restore", archive, "--home", "new").status == 0
    assert (
        rejoinder("status", "--json", "--home", "new").lines == rejoinder("status", "--json").lines
    )
    assert ModelFolders(tmp_path / "new" / "models").require_current().is_dir()
    for name in ("outbox.jsonl", "rejoinder.toml"):
        assert (tmp_path / "new" / name).read_bytes() == (site.settings.home / name).read_bytes()
    assert archive.stat().st_mode & 0o077 == 0


def test_nothing_is_overwritten(archive, rejoinder, monkeypatch):
    assert "never overwrites" in rejoinder("restore", archive).err
    assert "exists" in rejoinder("backup", archive).err
    assert "no ledger" in rejoinder("backup", "x.zip", "--home", "nowhere").err
    monkeypatch.setenv("REJOINDER_LEDGER__URL", "postgresql://nobody@127.0.0.1/none")
    assert "pg_dump" in rejoinder("backup", "x.zip").err


def test_backups_made_during_work_post_each_reply_once(site, tmp_path):
    done = threading.Event()

    def work():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            site.decide(review(f"r{number}"), post())
            site.deliver()

    site.decide(review("first"), post())
    worker = threading.Thread(target=work)
    worker.start()
    try:
        for number in range(5):
            back_up(site.settings, tmp_path / f"{number}.zip")
    finally:
        done.set()
        worker.join()
    for number in range(5):
        settings = Settings(home=tmp_path / f"home{number}")
        restore(tmp_path / f"{number}.zip", settings.home)
        with Ledger(settings) as ledger:
            with ledger.database.write() as transaction:
                transaction.execute(deliveries.update().values(due_at=day(1)))
            run_stages(settings, ledger)
            posted = [line["review_id"] for line in outbox_lines(settings)]
            assert len(posted) == len(set(posted)) == ledger.reviews.counts()[State.POSTED] > 0


def refused(rejoinder, archive):
    ran = rejoinder("restore", archive, "--home", "new/home")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert not [path for path in (archive.parent / "new").rglob("*") if path.name != "home"]
    return ran.err


def test_unsafe_or_broken_archives_restore_nothing(archive, rejoinder):
    whole = archive.read_bytes()
    with zipfile.ZipFile(archive) as zipped:
        comment, members = zipped.comment, {name: zipped.read(name) for name in zipped.namelist()}
    weights = next(name for name in members if name.endswith("weights"))
    for changes, cause in [
        ({"../outside": b"x"}, "no backup does"),
        ({"models/1/..": b"x"}, "no backup does"),
        ({"models/current": b"../.."}, "lacks the model"),
        ({"ledger.db": b"x" * 5_000}, "not a database"),
        ({weights: b"changed"}, "broken"),
    ]:
        with zipfile.ZipFile(archive, "w") as zipped:
            zipped.comment = comment
            for name, content in (members | changes).items():
                zipped.writestr(name, content)
        assert cause in refused(rejoinder, archive)
    for damaged in (b"", whole[: len(whole) // 2], whole[:900] + b"????" + whole[904:]):
        archive.write_bytes(damaged)
        assert "Nothing was restored" in refused(rejoinder, archive)
