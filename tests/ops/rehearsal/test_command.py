"""`rehearse` on the demo's sample, with a real generator that has a moment to train."""

import shutil
from pathlib import Path

import grimp
import pytest
from structlog.testing import capture_logs

import ops
from ingest.files import read_apps, read_reviews
from ops.actions.preview import Preview
from ops.actions.rehearsal import Outcome, by_topic, rehearse_on
from ops.actions.rehearsal_generator import AppGenerator
from rejoinder.ledger import Ledger
from rejoinder.records import App
from rejoinder.settings import Settings
from tests.ingest.test_consumer import consume_all
from tests.ops.rehearsal.test_mark import everything_stored
from tests.support.builders import ScriptedDrafter, review
from workers.models.live_drafter import LiveDrafter, load_drafter
from workers.models.topics import topics_of
from workers.runtime.one_process import run_stages

pytestmark = pytest.mark.slow

SAMPLE = Path(ops.__file__).with_name("sample")
APP = "com.example.stopwise"
REHEARSE = ("rehearse", "--minutes", 0.01, "--count", 12, "--app")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    settings = Settings.model_construct(home=tmp_path_factory.mktemp("prepared"))
    with Ledger(settings) as ledger:
        new = App(app_id="new", description="Keeps your notebooks in order.")
        ledger.apps.store([*read_apps(SAMPLE / "apps.jsonl"), new])
        ledger.intake.import_history(read_reviews(SAMPLE / "history.jsonl").reviews)
        AppGenerator(settings, ledger, APP).train(0.5, lambda _share: None)
    return settings.home


@pytest.fixture(autouse=True)
def settings(prepared, tmp_path):
    return Settings(home=shutil.copytree(prepared, tmp_path / "rejoinder-home"))


@pytest.fixture
def ledger(settings):
    with Ledger(settings) as ledger, capture_logs():
        yield ledger


def test_it_reports_by_topic_and_stores_nothing(rejoinder, ledger):
    before = everything_stored(ledger)
    ran = rejoinder(*REHEARSE, APP, "--json", "--stars", 2)
    [report] = ran.lines
    assert "Training" not in ran.err
    assert sum(topic["count"] for topic in report["topics"]) == report["posted"] == 12
    assert {(r["rating"], r["synthetic"], r["review_id"][:10]) for r in report["reviews"]} == {
        (2, True, "synthetic:")
    }
    assert rejoinder(*REHEARSE, APP, "--json", "--stars", 2).lines == [report]
    [other] = rejoinder(*REHEARSE, APP, "--json", "--stars", 2, "--seed", 1).lines
    assert [r["text"] for r in other["reviews"]] != [r["text"] for r in report["reviews"]]
    assert everything_stored(ledger) == before

    rejoinder("mode", APP, "shadow")
    said = rejoinder(*REHEARSE, APP, "--topic", "widget").out
    assert "0 would be posted, 12 held by a rule" in said
    assert "shadow (12): This would have been posted" in said


def test_the_real_drafter_applies_pins_and_topic_holds(rejoinder, settings, ledger, monkeypatch):
    monkeypatch.setattr("workers.models.live_drafter.load_drafter", load_drafter)
    texts = ["The widget never updates", "Do you sell umbrellas to penguins in the winter?"]
    reviews = [review(text=text, app_id=APP, rating=2, synthetic=True) for text in texts]

    def outcomes():
        rehearsed = rehearse_on(Preview(settings, ledger), reviews, topics_of(ledger, APP))
        return [
            (bool(tally.topic and "widget" in tally.topic.keywords), one.outcome)
            for tally in by_topic(rehearsed)
            for one in tally.rehearsed
        ]

    assert rejoinder("pin", "add", APP, "We are on it.", "--topic", "widget").status == 0
    assert outcomes() == [(True, Outcome.POSTED), (False, Outcome.NO_GOOD_ANSWER)]
    assert rejoinder("topics", "hold", "widget", "--app", APP).status == 0
    assert outcomes()[0] == (True, Outcome.HELD_BY_RULE)


def test_a_synthetic_outage_moves_no_topic_and_raises_no_alert(rejoinder, settings, ledger):
    def outage(**fields):
        texts = (f"The widget is blank since {n} o'clock" for n in range(60))
        ledger.intake.receive(
            [review(f"{t}{fields}", t, app_id=APP, rating=1, author=t, **fields) for t in texts]
        )
        run_stages(settings, ledger, LiveDrafter(settings, ledger))
        return rejoinder("topics", "--app", APP, "--json").lines, ledger.alerts.open()

    before = rejoinder("topics", "--app", APP, "--json").lines
    assert outage(synthetic=True) == (before, [])
    topics, alerts = outage()
    assert (topics != before, [alert.kind for alert in alerts]) == (True, ["topic_surge"])


def test_an_app_with_no_reviews_borrows_and_is_trained_on_first_use(rejoinder):
    ran = rejoinder(*REHEARSE, "new", "--json")
    [report] = ran.lines
    assert "Training the generator: 100%" in ran.err
    assert report["learned_from"]["own"] == 0 < report["learned_from"]["borrowed"]
    assert {(r["app_id"], r["topic_id"]) for r in report["reviews"]} == {("new", None)}


def test_when_the_generator_is_trained_again(rejoinder, settings, ledger):
    def is_kept(**options):
        return AppGenerator(settings, ledger, APP, **options).load() is not None

    def add(count, **fields):
        ledger.intake.receive([review(str(n), app_id=APP, **fields) for n in range(count)])

    add(99, synthetic=True)
    add(5)
    assert (is_kept(), is_kept(retrain=True)) == (True, False)
    add(50)
    assert not is_kept()


@pytest.mark.parametrize("change", ["erased elsewhere", "described anew", "damaged"])
def test_a_generator_that_is_out_of_date_is_never_used(settings, ledger, change):
    if change == "erased elsewhere":
        ledger.erasure.erase([ledger.history.all()[0][0].key], actor="ada")
    elif change == "described anew":
        ledger.apps.store([App(app_id=APP, developer="Someone else")])
    else:
        next(settings.generators_folder.glob("*/*.safetensors")).write_bytes(b"rot")
    assert AppGenerator(settings, ledger, APP).load() is None


def test_erasing_deletes_the_generators_even_one_in_training(rejoinder, settings, ledger):
    in_training = AppGenerator(settings, ledger, APP, retrain=True)
    assert rejoinder("erase", ledger.history.all()[0][0].review_id, "--yes").status == 0
    assert not settings.generators_folder.exists()
    in_training.train(0, lambda _share: None)
    assert list(settings.generators_folder.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["nobody"], "no app nobody"),
        ([APP, "--topic", "zebras"], "no topic “zebras”"),
        ([APP, "--stars", 6], "--stars"),
        ([APP, "--count", 100_001], "100000"),
        ([APP, "--rate", "nan"], "--rate"),
        ([APP, "--rate", 5], "kafka.servers"),
        ([APP, "--minutes", 0], "--minutes"),
    ],
)
def test_bad_input_is_one_line_before_any_training(rejoinder, arguments, complaint):
    ran = rejoinder(*REHEARSE, *arguments, "--retrain")
    [line] = ran.err.splitlines()
    assert ran.status == 2
    assert complaint in line


def test_with_nothing_to_learn_from_it_says_so(rejoinder):
    rejoinder("apps", "import", SAMPLE / "apps.jsonl", "--home", "empty")
    assert "needs 40 reviews" in rejoinder(*REHEARSE, APP, "--home", "empty").err


def test_a_load_test_goes_through_kafka(rejoinder, settings, ledger, kafka_settings, monkeypatch):
    monkeypatch.setenv("REJOINDER_KAFKA", kafka_settings.model_dump_json())
    [sent] = rejoinder(*REHEARSE, APP, "--rate", 40, "--json").lines
    assert (sent["published"], sent["rate"] <= 40) == (12, True)
    consume_all(kafka_settings, ledger)
    assert rejoinder("rehearsals", "--json").lines[0]["waiting"] == 12
    run_stages(settings, ledger, LiveDrafter(settings, ledger, ScriptedDrafter))

    [outcome] = rejoinder("rehearsals", "--json").lines
    assert (outcome["run"], outcome["waiting"], outcome["posted"]) == (sent["run"], 0, 12)
    assert 0 < outcome["median_seconds"] <= outcome["p95_seconds"]
    assert sent["run"] in rejoinder("rehearsals").out
    assert not settings.outbox_file.exists()
    assert rejoinder("rehearsals", "--clear", "--json").lines == [{"deleted": 12}]
    assert rejoinder("rehearsals", "--json").lines == []


def test_no_import_leads_from_answering_to_the_generator():
    """Imports inside functions count too. That `--help` loads no torch is tested with it."""
    graph = grimp.build_graph("ops", "workers", "ingest", "nn", "rejoinder", cache_dir=None)
    callers = graph.find_downstream_modules("nn.capsule.network.model")
    assert {name for name in callers if not name.startswith(("nn.capsule", "nn.rehearsal"))} == {
        "ops.actions.rehearsal_generator",
        "ops.cli.models.rehearsal_report",
        "ops.cli.models.rehearse",
        "ops.cli.main",
    }
