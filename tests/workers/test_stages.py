import subprocess
import sys

import pytest
import sqlalchemy as sa

from rejoinder.errors import UserError
from rejoinder.ledger import Filter, Ledger, State
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.sending import Sent
from rejoinder.reasons import Reason
from rejoinder.settings import Settings
from tests.support.builders import ScriptedDrafter, outbox_lines, publish_model, review
from tests.support.services import eventually
from workers.models.live_drafter import LiveDrafter
from workers.runtime.one_process import run_stages
from workers.stages.deliver import deliver_batch
from workers.stages.draft import draft_batch


def warm(settings, ledger, load=ScriptedDrafter):
    return LiveDrafter(settings, ledger, load, refresh_seconds=0)


def test_a_review_that_crashes_its_batch_is_held_alone(settings, ledger):
    ledger.intake.receive([review(str(n), "poison" if n == 7 else "fine") for n in range(20)])
    run_stages(settings, ledger, warm(settings, ledger))
    (held,) = ledger.browse.page(Filter())
    assert (held.review.review_id, held.reasons) == ("7", (Reason.DRAFT_FAILED,))
    assert len(outbox_lines(settings)) == 19


def test_the_lease_is_renewed_while_drafting(tmp_path):
    settings = Settings(home=tmp_path, ledger={"lease_seconds": 0.05})

    def lease_until():
        with ledger.database.read() as transaction:
            return transaction.execute(sa.select(reviews.c.lease_until)).scalar_one()

    class Slow(ScriptedDrafter):
        def draft(self, reviews, policy):
            first = lease_until()
            eventually(lambda: lease_until() > first)
            return super().draft(reviews, policy)

    with Ledger(settings) as ledger:
        ledger.intake.receive([review()])
        draft_batch(ledger, warm(settings, ledger, Slow))
        assert ledger.reviews.get(review().key).state is State.APPROVED


def test_an_interrupted_batch_is_given_back_at_once(settings, ledger):
    class Interrupted(ScriptedDrafter):
        def draft(self, reviews, policy):
            raise KeyboardInterrupt

    ledger.intake.receive([review()])
    with pytest.raises(KeyboardInterrupt):
        draft_batch(ledger, warm(settings, ledger, Interrupted))
    assert ledger.reviews.get(review().key).state is State.RECEIVED


def test_new_models_are_picked_up_and_broken_ones_refused(settings, ledger):
    drafter = warm(settings, ledger)
    assert drafter.refresh().model_id is None
    good = publish_model(settings)
    assert drafter.refresh().model_id == good
    (settings.models_folder / publish_model(settings) / "weights").write_text("damaged")
    assert drafter.refresh().model_id == good

    ledger.intake.receive([review()])
    with pytest.raises(UserError, match="broken"):
        draft_batch(ledger, warm(settings, ledger))
    assert ledger.reviews.get(review().key).state is State.RECEIVED


def test_each_change_of_history_is_laid_over_once(settings, ledger):
    ledger.intake.import_history([review("trained", reply="Hi")])
    publish_model(settings, history_cursor=ledger.history.all()[1])
    ledger.intake.import_history([review("later", reply="Hi")])
    drafter = warm(settings, ledger)
    drafter.refresh()
    ledger.history.retire([review("trained").key])
    drafter.refresh()
    assert drafter.refresh().changes == [(["later"], []), ([], [review("trained").key])]


def test_a_destination_that_raises_keeps_what_it_had_sent(settings, ledger):
    class Faulty:
        name, request_seconds = "outbox", 0

        def send(self, deliveries, renew):
            yield deliveries[0].id, Sent()
            raise RuntimeError("bug")

    ledger.intake.receive([review("a"), review("b")])
    draft_batch(ledger, warm(settings, ledger))
    deliver_batch(ledger, Faulty())
    assert ledger.reviews.get(review("a").key).state is State.POSTED
    (again,) = eventually(lambda: ledger.deliveries.lease("outbox")).deliveries
    assert (again.review.review_id, again.outcome_unknown) == ("b", True)


@pytest.mark.slow
def test_the_desk_and_a_delivery_worker_import_no_model_library():
    script = "import sys, ops.cli.main, ops.desk.server, workers.runtime.celery_worker\n"
    script += "print(*{'torch', 'faiss', 'sklearn', 'numba'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
