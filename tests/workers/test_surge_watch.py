from structlog.testing import capture_logs

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from tests.support.builders import ScriptedDrafter, review
from workers.models.live_drafter import LiveDrafter
from workers.stages.draft import draft_batch
from workers.stages.surges import SurgeWatch


def test_a_watch_that_fails_on_one_app_stops_nothing_else(tmp_path, monkeypatch):
    settings, watched = Settings(home=tmp_path), []

    def written_between(app_id, *_, **__):
        watched.append(app_id)
        if app_id == "a":
            raise ValueError("a fault in the watch")
        return []

    with Ledger(settings) as ledger, capture_logs() as logged:
        monkeypatch.setattr(ledger.surges, "written_between", written_between)
        ledger.intake.receive([review(app_id=app_id, rating=1) for app_id in "ab"])
        draft_batch(
            ledger, LiveDrafter(settings, ledger, ScriptedDrafter), watch=SurgeWatch(ledger)
        )
        assert (ledger.drafting.backlog(), watched) == (0, ["a", "b"])
    assert [line["app_id"] for line in logged if line["event"] == "surge_watch_failed"] == ["a"]
