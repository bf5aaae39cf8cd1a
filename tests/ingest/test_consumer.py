"""The consumer, a poll at a time, between real Kafka and real PostgreSQL."""

import json
from contextlib import closing

import pytest
from kafka import KafkaProducer

from benchmarks.streaming.audit import read_topic
from benchmarks.streaming.proxy import Proxy
from ingest.kafka.consumer import Consumer
from ingest.kafka.dead_letters import announce
from ingest.kafka.messages import encode_review
from ops.deploy.services import Kafka, Postgres, free_port
from rejoinder.connectors.kafka import GroupProgress, Publisher
from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from rejoinder.settings.sections import KafkaSettings
from rejoinder.telemetry import metrics
from rejoinder.telemetry.monitor import Health
from tests.support.builders import day, post, review
from tests.support.services import eventually, installed


def produce(settings, *values, **options):
    """In order, on one partition."""
    with closing(KafkaProducer(bootstrap_servers=settings.servers, **options)) as producer:
        for value in values:
            raw = value if isinstance(value, bytes | None) else encode_review(value, "").value
            producer.send(settings.reviews_topic, raw, b"key")


def unread(settings):
    with closing(GroupProgress(settings)) as progress:
        return sum(end - committed for committed, end in progress.by_partition().values())


def poll_until(consumer, condition):
    eventually(lambda: consumer.step() or condition())


def consume_all(settings, ledger, wake=lambda: None):
    with closing(Consumer(settings, ledger, wake, Health())) as consumer:
        poll_until(consumer, lambda: not unread(settings))


def is_paused():
    return metrics.PAUSED.collect()[0].samples[0].value == 1


@pytest.fixture
def cluster(open_cluster, kafka_settings):
    return open_cluster(kafka=kafka_settings.model_dump(mode="json"))


def test_it_stores_then_wakes_then_commits(cluster, kafka_settings):
    produce(kafka_settings, review())
    at_wake_up = []

    def wake():
        at_wake_up.append((cluster.ledger.drafting.backlog(), unread(kafka_settings)))

    consume_all(kafka_settings, cluster.ledger, wake)
    assert (at_wake_up, unread(kafka_settings)) == ([(1, 1)], 0)


def test_a_crash_while_storing_commits_nothing(cluster, kafka_settings, monkeypatch):
    produce(kafka_settings, review())
    monkeypatch.setattr(cluster.ledger.intake, "receive", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        consume_all(kafka_settings, cluster.ledger)
    assert unread(kafka_settings) == 1


def test_a_quiet_app_passes_a_flood_and_a_crash_then_loses_nothing(cluster, kafka_settings):
    flood, quiet = [review(str(number)) for number in range(1_600)], review("quiet", app_id="other")
    produce(kafka_settings, *flood, quiet)
    ledger = cluster.ledger
    with closing(Consumer(kafka_settings, ledger, lambda: None, Health())) as consumer:
        poll_until(consumer, lambda: ledger.reviews.get(quiet.key))
    stored = ledger.drafting.backlog()
    assert stored < len(flood)
    assert unread(kafka_settings) == len(flood) - (stored - 1) + 1
    consume_all(kafka_settings, ledger)
    assert ledger.drafting.backlog() == len(flood) + 1


def test_odd_messages_do_no_harm_and_older_copies_lose(cluster, kafka_settings):
    newer, older = review(text="Newer", updated_at=day(2)), review(text="Older", updated_at=day(1))
    with_nuls = b'{"app_id": "app", "review_id": "nul\\u0000", "text": "a\\u0000b"}'
    produce(kafka_settings, newer, None, with_nuls, older)
    for codec in ("gzip", "lz4", "snappy", "zstd"):
        produce(kafka_settings, review(codec, "Good " * 100), compression_type=codec)
    consume_all(kafka_settings, cluster.ledger)
    stored = dict(cluster.rows("SELECT review_id, text FROM review"))
    assert stored.keys() == {"r1", "nul", "gzip", "lz4", "snappy", "zstd"}
    assert (stored["r1"], stored["nul"], cluster.ledger.dead_letters.count()) == ("Newer", "ab", 0)


def test_dead_letters_are_kept_copied_and_replayed(cluster, kafka_settings, command, tmp_path):
    strict = kafka_settings.model_copy(update={"max_message_bytes": 200})
    long, wrong = review("long", "word " * 99), b'{"app_id": "app", "review_id": [], "text": ""}'
    produce(strict, b"\x00\xff\x1b[2J", wrong, long, review("after"))
    consume_all(strict, cluster.ledger)
    assert cluster.rows("SELECT review_id FROM review") == [("after",)]

    with Publisher(strict) as publisher:
        assert [announce(cluster.ledger, publisher, strict) for _ in range(2)] == [None, None]
    copies = read_topic(strict, strict.dead_letters_topic)
    reasons = [dict(copy.headers)["dead-letter-reason"].decode() for copy in copies]
    assert [reason.split(":")[0] for reason in reasons] == ["not JSON", "review_id", "too large"]
    assert (copies[1].key, copies[1].value) == (b"key", wrong)
    listed = command(cluster, "dead-letters", "--json")[1].splitlines()
    assert [json.loads(line)["reason"] for line in listed] == reasons
    assert "\x1b" not in command(cluster, "dead-letters")[1]
    assert command(cluster, "dead-letters", "show", 2) == (0, wrong.decode())

    status, said = command(cluster, "dead-letters", "replay", "--all")  # With the default limit.
    assert (status, said.splitlines()[0]) == (2, "Replayed 1 message.")
    (corrected := tmp_path / "corrected.json").write_bytes(wrong.replace(b"[]", b'"mended"'))
    assert command(cluster, "dead-letters", "replay", 2, "--corrected", corrected)[0] == 0
    assert cluster.ledger.drafting.backlog() == 3
    assert command(cluster, "dead-letters", "discard", 1) == (0, "Discarded 1 message.\n")
    assert command(cluster, "dead-letters", "show", 1)[0] == 2


def test_a_replay_never_replaces_a_later_copy(cluster, kafka_settings, command):
    strict = kafka_settings.model_copy(update={"max_message_bytes": 200})
    produce(strict, review(text="older " * 99), review(text="Later"))
    consume_all(strict, cluster.ledger)
    assert "another copy came since" in command(cluster, "dead-letters", "replay", 1)[1]
    assert cluster.rows("SELECT text FROM review") == [("Later",)]


def test_a_full_backlog_pauses_it_without_leaving_the_group(cluster, kafka_settings):
    settings, ledger = kafka_settings.model_copy(update={"max_backlog": 2}), cluster.ledger
    produce(settings, review("a"), review("b"))
    with closing(Consumer(settings, ledger, lambda: None, Health())) as consumer:
        poll_until(consumer, lambda: ledger.drafting.backlog() == 2)
        produce(settings, review("c"))
        for _ in range(3):
            consumer.step()
        assert (is_paused(), ledger.drafting.backlog(), unread(settings)) == (True, 2, 1)
        ledger.drafting.decide(ledger.drafting.lease(), [post(), post()])
        poll_until(consumer, lambda: ledger.reviews.get(review("c").key))


@pytest.mark.slow
def test_it_goes_on_when_its_connections_to_kafka_go_silent(tmp_path):
    port, slow_to_join = free_port(), {"group.initial.rebalance.delay.ms": 3_000}
    with installed(Kafka, None, slow_to_join, port) as kafka, Proxy(kafka, port) as proxy:
        settings = KafkaSettings(servers=proxy.url, timeout_seconds=4)
        produce(settings, review("before"))
        with (
            Ledger(Settings(home=tmp_path)) as ledger,
            closing(Consumer(settings, ledger, lambda: None, Health())) as consumer,
        ):
            poll_until(consumer, lambda: consumer._kafka._coordinator._generation.member_id)
            proxy.silence()  # While it waits to join the group,
            poll_until(consumer, ledger.drafting.backlog)
            proxy.silence()  # and while it reads.
            produce(settings, review("after"))
            eventually(lambda: consumer.step() or ledger.drafting.backlog() == 2, seconds=25)


def test_what_was_polled_while_the_ledger_was_down_is_stored_later(kafka_settings, tmp_path):
    health = Health()
    health.mark_started()
    with (
        installed(Postgres, fsync=False) as postgres,
        Ledger(Settings(home=tmp_path, ledger={"url": postgres.url})) as ledger,
        closing(Consumer(kafka_settings, ledger, lambda: None, health)) as consumer,
    ):
        receive = ledger.intake.receive

        def lose_the_ledger_first(reviews):
            ledger.intake.receive = receive
            postgres.stop()
            return receive(reviews)

        ledger.intake.receive = lose_the_ledger_first
        produce(kafka_settings, review())
        poll_until(consumer, health.readiness_problems)
        consumer.step()
        assert (is_paused(), unread(kafka_settings)) == (True, 1)
        postgres.start()
        poll_until(consumer, lambda: not unread(kafka_settings))
        assert (ledger.drafting.backlog(), health.readiness_problems()) == (1, [])
