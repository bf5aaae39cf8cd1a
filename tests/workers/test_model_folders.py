"""A model on a ledger that isn't its own, in a format that isn't today's, or no longer wanted."""

import json
import shutil

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.ledger.database import Database
from rejoinder.ledger.schema.migrations import FOLDER
from rejoinder.model_folders import ModelFolders, verify
from rejoinder.settings import Settings
from tests.support.builders import ScriptedDrafter, day, publish_model, review
from workers.models.live_drafter import LiveDrafter
from workers.models.publishing import Models
from workers.models.schedule import training_advice
from workers.runtime.one_process import run_stages


@pytest.mark.parametrize("other", ["a new ledger", "an earlier copy"])
def test_on_another_ledger_a_model_takes_all_its_changes(settings, tmp_path, other):
    with Ledger(settings) as ledger:
        ledger.intake.import_history([review("hers", reply="Hi")])
    if other == "an earlier copy":
        shutil.copy(settings.home / "ledger.db", tmp_path / "other.db")
    with Ledger(settings) as ledger:
        for name in "abc":
            ledger.intake.import_history([review(name, reply="Hi")])
        publish_model(settings, history_cursor=ledger.history.all()[1])
        assert LiveDrafter(settings, ledger, ScriptedDrafter).refresh().changes == []

    settings = settings.overridden("ledger", url=f"sqlite:///{tmp_path}/other.db")
    with Ledger(settings) as ledger:
        ledger.intake.import_history([review(name, reply="Hi") for name in ("hers", "new")])
        ledger.erasure.erase([review("hers").key], actor="ada")
        drafter = LiveDrafter(settings, ledger, ScriptedDrafter).refresh()
        assert drafter.changes == [(["new"], [review("hers").key])]
        assert "so far, 1." in training_advice(settings, ledger).text


@pytest.mark.unmigrated
@pytest.mark.parametrize(("paused_by", "is_admins"), [("ann", False), ("shell user", True)])
def test_an_upgrade_finds_a_ledgers_own_models_and_whose_the_pause_is(
    url, tmp_path, open_ledger, paused_by, is_admins
):
    database = Database(url or tmp_path / "ledger.db")
    with database.write() as transaction:
        config = Config(attributes={"connection": transaction.connection})
        config.set_main_option("script_location", str(FOLDER))
        command.upgrade(config, "0010")
        (schema := sa.MetaData()).reflect(transaction.connection)

        def add(table, **row):
            transaction.execute(schema.tables[table].insert(), row)

        blank = dict.fromkeys(["app_id", "review_id", "title", "text", "author", "reasons"], "")
        zero = dict.fromkeys(["revision", "last_reply", "attempts", "synthetic"], 0)
        add("review", **blank, **zero, state="imported", written_at=day(1), queued_at=day(10))
        for model_id in ("20250109-235959-abcd", "20250110-000000-abcd"):
            add("calibration", model_id=model_id, thresholds={}, shift=[], verdicts=0)
        add("account", name="ann", role="agent", created_at=day(1))
        transaction.execute(schema.tables["pause"].update().values(actor=paused_by, at=day(1)))
    database.engine.dispose()

    ledger = open_ledger()
    ids = ("20250109-235959-abcd", "20250110-000000-abcd", "20250111-000000-abcd")
    assert [ledger.calibrations.cursor_here(id_, 9) for id_ in ids] == [0, 9, 0]
    assert ledger.database.fetch(sa.text("SELECT by_admin FROM pause")).scalar() == is_admins


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"format_version": 0}, "no release has had its format, 0"),
        ({"format_version": None}, "format_version: Field required"),
        ({"format_version": 3, "pairs": None}, "newer Rejoinder"),
    ],
)
def test_a_model_of_another_format_is_not_read_as_todays(settings, written, said):
    path = settings.models_folder / publish_model(settings) / "manifest.json"
    fields = json.loads(path.read_text()) | written
    path.write_text(json.dumps({name: v for name, v in fields.items() if v is not None}))
    with pytest.raises(UserError, match=said):
        verify(path.parent)


def test_retention_keeps_the_newest_models_and_the_one_in_use(url, tmp_path):
    settings = Settings(home=tmp_path, ledger={"url": url})
    with Ledger(settings) as ledger:
        models, ids = Models(settings, ledger), []
        for _ in range(7):
            ids.append(publish_model(settings))
            models.use(ids[-1])
        models.use(ids[0])
        run_stages(settings, ledger)
        assert [one.model_id for one in models.published()] == ids
        run_stages(settings.overridden("retention", models=2), ledger)
        assert [one.model_id for one in models.published()] == [ids[0], *ids[-2:]]
        assert verify(models.require_current()).model_id == ids[0]
        assert len(ModelFolders(settings.models_folder).folders()) == 3
