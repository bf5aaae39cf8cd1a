"""Real worker processes on real brokers."""

import json

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.streaming.audit import read_topic
from benchmarks.streaming.cluster import CONSUME, DELIVER, DRAFT, REAL
from benchmarks.streaming.proxy import Proxy
from ops.deploy.services import RabbitMQ, Valkey, free_port
from rejoinder.model_folders import seal
from tests.support.builders import review
from tests.support.services import eventually, installed
from workers import Queue
from workers.models.publishing import Models
from workers.runtime.wakeups import Waker

SCRIPTED = ("-m", "tests.support.blocking_command")
NEVER = 3_600


def states(cluster):
    return dict(cluster.rows("SELECT review_id, state FROM review"))


def scrape(process):
    text = httpx.get(f"http://127.0.0.1:{process.port}/metrics", timeout=60).text
    return {
        (sample.name.removeprefix("rejoinder_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def is_ready(process):
    return httpx.get(f"http://127.0.0.1:{process.port}/readyz", timeout=60).is_success


def test_from_a_file_through_kafka_to_every_destination(
    open_cluster, kafka_settings, valkey_url, receiver, command, tmp_path
):
    cluster = open_cluster(
        kafka=kafka_settings.model_dump(mode="json"),
        workers={"broker_url": valkey_url, "sweep_seconds": NEVER},
        webhook=receiver.settings,
    )
    consumer, drafter, deliverer = (cluster.start(r, SCRIPTED) for r in (CONSUME, DRAFT, DELIVER))
    cluster.wait_for_start()
    reviews = [review("good", rating=5), review("bad", rating=1), review("probe", synthetic=True)]
    (file := tmp_path / "reviews.jsonl").write_text("\n".join(r.model_dump_json() for r in reviews))
    assert json.loads(command(cluster, "publish", file, "--json")[1])["published"] == 3
    eventually(lambda: cluster.has_finished(3))

    [reply] = read_topic(kafka_settings, kafka_settings.replies_topic)
    [escalation] = read_topic(kafka_settings, kafka_settings.escalations_topic)
    bodies = [json.loads(escalation.value), json.loads(reply.value)]
    assert sorted(receiver.received, key=lambda body: body["type"]) == bodies
    assert (reply.key, bodies[0]["reasons"]) == (b"app/good", ["low_confidence"])
    assert reply.headers == [("idempotency-key", bodies[1]["idempotency_key"].encode())]
    assert json.loads((deliverer.home / "outbox.jsonl").read_text())["reply"] == bodies[1]["reply"]

    for process, event in ((consumer, "consumed"), (drafter, "decided"), (deliverer, "delivered")):
        eventually(lambda p=process: is_ready(p))
        eventually(lambda p=process, e=event: "good" in {n["review_id"] for n in p.events(e)})
    eventually(lambda: scrape(consumer).get(("kafka_lag_messages", "0")) == 0)
    eventually(lambda: scrape(drafter)["decisions_total", "hold"] == 1)
    eventually(lambda: scrape(drafter).get(("synthetic_decisions_total", "post")) == 1)
    measured = scrape(consumer) | scrape(drafter) | scrape(deliverer)
    assert measured["backlog_reviews", "held"] == 1
    assert measured["oldest_review_seconds", "held"] > 0
    assert measured["batch_size_sum", "draft"] == 3
    assert measured["latency_seconds_count", "stored"] == measured["messages_total", "new"] == 2

    for process in cluster.processes:
        process.child.terminate()
    assert [process.child.wait(60) for process in cluster.processes] == [0, 0, 0]


def test_rabbitmq_needs_only_its_url(open_cluster, rabbitmq_url):
    cluster = open_cluster(workers={"broker_url": rabbitmq_url, "sweep_seconds": NEVER})
    cluster.start(["worker"]).wait_for_start()
    waker = Waker(cluster.settings.workers)
    for count in (1, 2):  # The first could be found by the sweep that a worker makes as it starts.
        cluster.ledger.intake.receive([review(str(count))])
        eventually(lambda n=count: waker.wake(Queue.DRAFT) or cluster.has_finished(n))
    assert states(cluster) == {"1": "posted", "2": "posted"}


@pytest.mark.parametrize("kind", [Valkey, RabbitMQ])
def test_wake_ups_and_sigterm_outlast_silent_connections_to_the_broker(open_cluster, kind):
    with installed(kind) as broker, Proxy(broker) as proxy:
        cluster = open_cluster(workers={"broker_url": proxy.url, "sweep_seconds": NEVER})
        (worker := cluster.start(DRAFT)).wait_for_start()
        waker = Waker(cluster.settings.workers)
        for name in ("found by the first sweep", "before", "after"):
            if name == "after":
                proxy.silence()
            cluster.ledger.intake.receive([review(name)])
            eventually(lambda: waker.wake(Queue.DRAFT) or not cluster.ledger.drafting.backlog())
        proxy.silence()
        worker.child.terminate()
        assert worker.child.wait(60) == 0


def test_a_worker_is_not_ready_while_its_ledger_is_silent_and_then_goes_on(
    open_cluster, postgres_server, postgres_url, valkey_url
):
    with Proxy(postgres_server) as proxy:
        cluster = open_cluster(workers={"broker_url": valkey_url, "sweep_seconds": 0.1})
        by_proxy = json.dumps({"url": proxy.route(postgres_url)})
        worker = cluster.start(["worker"], REJOINDER_LEDGER=by_proxy)
        eventually(lambda: worker.started() and is_ready(worker))
        proxy.silence()
        cluster.ledger.intake.receive([review()])
        eventually(lambda: not is_ready(worker))
        eventually(lambda: cluster.has_finished(1) and is_ready(worker))
        proxy.silence()
        worker.child.terminate()
        assert worker.child.wait(60) == 0


def test_work_finishes_when_every_wake_up_is_dropped(open_cluster):
    nobody_listens = f"redis://127.0.0.1:{free_port()}"
    cluster = open_cluster(workers={"broker_url": nobody_listens, "sweep_seconds": 0.1})
    drafter, _ = cluster.start(DRAFT), cluster.start(DELIVER)
    for count in (1, 2):
        cluster.ledger.intake.receive([review(str(count))])
        eventually(lambda n=count: cluster.has_finished(n))
    assert states(cluster) == {"1": "posted", "2": "posted"}
    assert any(drafter.events("wake_up_lost"))


@pytest.mark.parametrize("started_by", ["the sweep", "a wake-up"])
def test_sigterm_finishes_the_batch_and_takes_no_other(
    open_cluster, valkey_url, tmp_path, started_by
):
    workers = {"broker_url": valkey_url, "sweep_seconds": NEVER}
    cluster, gate = open_cluster({"batch_size": 2}, workers=workers), tmp_path / "gate"
    reviews = [review(name, str(gate), title="wait for") for name in "abc"]
    if started_by == "the sweep":
        cluster.ledger.intake.receive(reviews)
    worker = cluster.start(DRAFT, SCRIPTED)
    if started_by == "a wake-up":
        eventually(lambda: worker.started() and is_ready(worker))
        cluster.ledger.intake.receive(reviews)
        Waker(cluster.settings.workers).wake(Queue.DRAFT)
    eventually(lambda: states(cluster)["a"] == "drafting")
    worker.child.terminate()
    eventually(lambda: not is_ready(worker))
    gate.touch()
    assert worker.child.wait(60) == 0
    assert states(cluster) == {"a": "approved", "b": "approved", "c": "received"}


def test_a_review_that_kills_its_worker_is_held_and_the_rest_go_on(open_cluster, valkey_url):
    cluster = open_cluster(
        {"lease_seconds": 1, "draft_attempts": 2},
        workers={"broker_url": valkey_url, "sweep_seconds": 0.1},
    )
    cluster.ledger.intake.receive([review("a"), review("b", "lethal"), review("c")])
    worker = cluster.start(["worker"], SCRIPTED)

    def supervise():
        if worker.child.poll() is not None:
            worker.start()
        return cluster.has_finished(3)

    eventually(supervise)
    assert states(cluster) == {"a": "posted", "b": "held", "c": "posted"}
    assert cluster.ledger.reviews.get(review("b").key).reasons == ("draft_failed",)


def test_models_reach_a_worker_on_another_machine(open_cluster, valkey_url, command, tmp_path):
    cluster = open_cluster(workers={"broker_url": valkey_url, "sweep_seconds": 0.1})

    def publish(weights):
        (folder := tmp_path / "sealed").mkdir()
        (folder / "weights").write_bytes(weights)
        (folder / "empty").touch()
        seal(folder, history_cursor=0, pairs={"app": 1}, scores={})
        return Models(cluster.settings, cluster.ledger).publish(folder).model_id

    def wait_for(model_id):
        eventually(lambda: [*worker.events("model_loaded")][-1]["model_id"] == model_id)

    def drafted_by(name):
        cluster.ledger.intake.receive([review(name)])
        return eventually(lambda: cluster.ledger.reviews.get(review(name).key).decision).model_id

    first = publish(b"first" * 1_000_000)
    (worker := cluster.start(DRAFT)).wait_for_start()
    wait_for(second := publish(b"second"))
    assert drafted_by("a") == second

    worker.freeze()
    third = publish(b"third")
    with cluster.ledger.database.write() as transaction:
        damage = "UPDATE model_part SET content = 'rot' WHERE content = 'third'"
        transaction.connection.exec_driver_sql(damage)
    worker.thaw()
    assert eventually(lambda: next(worker.events("model_refused"), None))["model_id"] == third
    assert drafted_by("b") == second

    for expected in (second, first):
        assert expected in command(cluster, "models", "rollback", home="laptop")[1]
    wait_for(first)
    assert command(cluster, "models", "rollback", home="laptop")[0] == 2
    assert "broken" in command(cluster, "models", "use", third, home="laptop")[1]
    listed = map(json.loads, command(cluster, "models", "--json", home="laptop")[1].splitlines())
    in_use = [(model["model_id"], model["in_use"]) for model in listed]
    assert in_use == [(first, True), (second, False), (third, False)]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["worker"], "workers.broker_url"), (["consume"], "kafka.servers")],
)
def test_a_missing_setting_is_named(open_cluster, arguments, complaint):
    process = open_cluster().start(arguments, REAL)
    assert process.child.wait(90) == 2
    [line] = process.home.with_suffix(".log").read_text().splitlines()
    assert complaint in line
