"""The real drafter, with no trained model, over a ledger."""

import pytest

from tests.support.builders import review
from workers.models.live_drafter import LiveDrafter
from workers.stages.draft import draft_batch


@pytest.fixture(scope="session")
def untrained(encoder):
    from nn.model_files import Model

    return Model.untrained()


@pytest.fixture
def live_drafter(settings, ledger, untrained):
    from nn.drafting.drafter import Drafter

    return LiveDrafter(settings, ledger, lambda *_: Drafter(untrained), refresh_seconds=0)


@pytest.fixture
def arrive(ledger, live_drafter):
    """Receives and drafts a review, and gives its entry."""

    def arriving(review_id, text="Lovely app", **fields):
        ledger.intake.receive([review(review_id, text, **fields)])
        draft_batch(ledger, live_drafter)
        return ledger.reviews.get(review(review_id).key)

    return arriving
