import itertools
import os
import shutil
import tempfile
import threading
import zipfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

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


def rewrite(archive, changes):
    with zipfile.ZipFile(archive) as zipped:
        comment, members = zipped.comment, {name: zipped.read(name) for name in zipped.namelist()}
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.comment = comment
        for name, content in (members | changes).items():
            zipped.writestr(name, content)


def restored(rejoinder, archive):
    """What it said of the models, and the one in use. The ledger must be there."""
    ran = rejoinder("restore", archive, "--home", "new")
    [status] = rejoinder("status", "--json", "--home", "new").lines
    assert (ran.status, status["states"]["posted"]) == (0, 1)
    return ran.err, status["model"] and status["model"]["model_id"]


@pytest.mark.parametrize("name", ["weights", "manifest.json", "../current"])
def test_a_broken_model_is_left_out_of_a_backup(site, archive, rejoinder, name):
    (ModelFolders(site.settings.models_folder).current() / name).write_bytes(b"\0\xff")
    ran = rejoinder("backup", "later.zip")
    assert (ran.status, ran.err.startswith("Left out: Model")) == (0, True)
    assert restored(rejoinder, "later.zip") == ("", None)


def test_stray_files_among_the_models_do_no_harm(site, archive, rejoinder):
    folder = ModelFolders(site.settings.models_folder).current()
    (folder / ".DS_Store").touch()
    shutil.copytree(folder, f"{folder} copy")
    assert rejoinder("backup", "later.zip").status == 0
    assert restored(rejoinder, "later.zip") == ("", folder.name)


@pytest.mark.parametrize("damage", ["weights", "pointer", "checksum"])
def test_an_archive_with_a_broken_model_gives_its_ledger(site, archive, rejoinder, damage):
    weights = f"models/{ModelFolders(site.settings.models_folder).current().name}/weights"
    changes = {"weights": {weights: b"changed"}, "pointer": {"models/current": b"../.."}}
    rewrite(archive, changes.get(damage, {}))
    if damage == "checksum":
        archive.write_bytes(archive.read_bytes().replace(b"scripted", b"scrapped"))
    said, in_use = restored(rejoinder, archive)
    assert (said.startswith("Left out: Model"), in_use) == (True, None)


@contextmanager
def only_reading(home):
    """Permissions don't bind root, so root becomes nobody meanwhile."""
    paths = [home, *home.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    with ExitStack() as stack:
        stack.callback(lambda: [path.chmod(0o755) for path in paths])
        if os.getuid() == 0:
            os.setresuid(65_534, 65_534, 0)
            stack.callback(os.setresuid, 0, 0, 0)
        yield


@pytest.mark.parametrize("state", ["closed", "killed", "open"])
def test_a_read_only_home_is_backed_up(site, archive, rejoinder, state):
    if state == "closed":
        site.ledger.close()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o777)
        settings, saved = Settings(home=Path(scratch, "home")), Path(scratch, "saved.zip")
        unwanted = shutil.ignore_patterns("*-shm") if state == "killed" else None
        shutil.copytree(site.settings.home, settings.home, ignore=unwanted)
        with only_reading(settings.home):
            assert back_up(settings, saved) == []
        assert restored(rejoinder, saved)[1]


def refused(rejoinder, archive):
    ran = rejoinder("restore", archive, "--home", "new/home")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert not [path for path in (archive.parent / "new").rglob("*") if path.name != "home"]
    return ran.err


def test_unsafe_or_broken_archives_restore_nothing(archive, rejoinder):
    whole = archive.read_bytes()
    for changes, cause in [
        ({"../outside": b"x"}, "no backup does"),
        ({"models/1/..": b"x"}, "no backup does"),
        ({"ledger.db": b"x" * 5_000}, "not a database"),
    ]:
        archive.write_bytes(whole)
        rewrite(archive, changes)
        assert cause in refused(rejoinder, archive)
    for damaged in (b"", whole[: len(whole) // 2], whole[:900] + b"????" + whole[904:]):
        archive.write_bytes(damaged)
        assert "Nothing was restored" in refused(rejoinder, archive)
