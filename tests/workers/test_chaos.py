import pytest

from benchmarks.streaming.audit import audit_messages, hash_endings
from benchmarks.streaming.chaos import RESUMING, run_chaos
from benchmarks.streaming.material import sample_reviews
from ops.deploy.services import Kafka, Postgres, Valkey
from rejoinder.records import ReviewKey
from tests.support.services import installed

REPLY = {"app_id": "app", "review_id": "posted", "idempotency_key": "1", "reply": "Thanks"}
ESCALATION = {"app_id": "app", "review_id": "held", "idempotency_key": "2"}


@pytest.mark.slow
def test_nothing_is_lost_or_doubled_under_every_kind_of_fault(tmp_path):
    for server in (Postgres, Kafka, Valkey):
        installed(server)
    figures = run_chaos(
        tmp_path, sample_reviews(1_000), None, faults=6, seconds=36, short_times=True
    )
    # How soon work resumes depends on the machine's load, so that is left to `make chaos`.
    assert [figure for figure in figures if not figure.met and figure.name != RESUMING] == []


@pytest.mark.parametrize(
    ("messages", "passes"),
    [
        ([REPLY, REPLY, ESCALATION], True),
        ([ESCALATION], False),
        ([REPLY], False),
        ([REPLY, REPLY | {"idempotency_key": "3"}, ESCALATION], False),
        ([REPLY | {"reply": "Other words"}, ESCALATION], False),
        ([REPLY, ESCALATION, REPLY | {"review_id": "held"}], False),
        ([REPLY, ESCALATION, REPLY | {"review_id": "unknown"}], False),
    ],
)
def test_the_audit_notices_a_lost_or_doubled_message(messages, passes):
    replies = {ReviewKey("app", "posted"): "Thanks", ReviewKey("app", "held"): None}
    assert audit_messages("the receiver", hash_endings(replies.items()), messages).met is passes
