from types import SimpleNamespace

import pytest

from rejoinder.ledger import Ledger
from workers.models.live_drafter import LiveDrafter
from workers.stages import pacing
from workers.stages.pacing import Paced
from workers.stages.pipeline import Pipeline


@pytest.mark.parametrize(("rows", "looks"), [(999, 3), (1_000_000, 1)])
def test_only_a_large_table_is_looked_at_more_seldom(rows, looks):
    made = []
    look = Paced(lambda: made.append(rows), lambda: rows, rows_a_second=1_000)
    for _ in range(3):
        look()
    assert len(made) == looks


def test_no_table_is_left_for_over_a_minute(monkeypatch):
    made, look = [], Paced(lambda: made.append(1), lambda: 10**9, rows_a_second=1_000)
    for now in (0, 59, 60):
        monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda at=now: at))
        look()
    assert len(made) == 2


def test_a_spare_worker_slows_only_the_work_that_others_share(settings):
    with Ledger(settings) as ledger:
        drafter = LiveDrafter(settings, ledger)
        usual, spare = (
            {
                s.name: s.idle_seconds
                for s in Pipeline(settings, ledger, drafter, is_spare=on).stages()
            }
            for on in (False, True)
        )
    assert {name for name in usual if spare[name] == usual[name]} == {"draft", "read"}
    assert (usual["sensitive reviews"], spare["sensitive reviews"]) == (0.5, 5)
    assert max(filter(None, spare.values())) == 60
