import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from ops.cli.running.doctor import _stores
from rejoinder.ledger import State
from tests.support.builders import hold, publish_model
from tests.support.command_fixtures import rejoinder as run_command  # noqa: F401
from tests.support.services import eventually
from tests.support.stores.appstore import ISSUER_ID
from tests.support.stores.play import ACCOUNT
from tests.support.stores.rig import APPLE_APP, DAY, PLAY_APP


@pytest.fixture
def rejoinder(run_command, settings, monkeypatch):  # noqa: F811
    monkeypatch.setenv("REJOINDER_HOME", str(settings.home))
    monkeypatch.setenv("REJOINDER_STORES", settings.stores.model_dump_json())
    return run_command


def test_from_a_key_to_posting(rejoinder, play_store, settings):
    play_store.permitted.add(PLAY_APP)
    old = play_store.add(PLAY_APP, "old", written_at=play_store.now - DAY)
    key = play_store.write_key(settings.home)
    connected = rejoinder("connect", "play", key, "--app", PLAY_APP)
    assert "lists 1 review. Posting is off" in connected.out
    assert len(play_store.exchanges) == 2  # A token and one read.
    publish_model(settings)

    new, held = play_store.add(PLAY_APP, "new"), play_store.add(PLAY_APP, "held", "It is broken")
    [synced] = rejoinder("sync", "--json").lines
    assert (synced["to_answer"], synced["history"]) == (2, 1)
    before = rejoinder("status", "--json").lines
    [rehearsed] = rejoinder("post", "--dry-run", "--json").lines
    assert (rehearsed["reply"], rehearsed["action"]) == ("Thanks, new!", "post")
    assert (new.posts, rejoinder("status", "--json").lines) == ([], before)

    rejoinder("stores", "on", PLAY_APP)
    assert "1 posted, 1 for a person" in rejoinder("post").out
    assert "Posted" in rejoinder("queue", "approve", "held").out
    assert (old.posts, new.posts, held.posts) == ([], ["Thanks, new!"], ["Sorry about that."])

    rejoinder("sync", "--answer-since", f"{datetime.now(UTC).year - 1}-01-01")
    rejoinder("post")
    assert old.posts == ["Thanks, old!"]

    stored = b"".join(path.read_bytes() for path in settings.home.glob("ledger.db*"))
    secrets = [json.loads(key.read_text())["private_key"].split()[4], *play_store.tokens]
    assert not any(secret.encode() in stored for secret in secrets)


@pytest.mark.parametrize("issuer", [ISSUER_ID, None])
def test_apples_team_and_individual_keys_connect(rejoinder, apple_store, tmp_path, issuer):
    apple_store.issuer_id = issuer
    apple_store.permitted.add(APPLE_APP)
    named = ["--issuer-id", issuer] if issuer else []
    rejoinder("connect", "appstore", apple_store.write_key(tmp_path), "--app", "381840917", *named)
    [listed] = rejoinder("stores", "--json").lines
    assert (listed["app_id"], listed["posting"]) == (APPLE_APP, False)
    assert APPLE_APP in rejoinder("stores", "on", "381840917").out


def test_an_app_that_was_imported_by_its_number_is_the_one_that_connects(
    rejoinder, apple_store, reviews_file, tmp_path
):
    rejoinder("import", reviews_file({"app_id": "381840917", "text": "Good", "reply": "Thanks"}))
    key = apple_store.write_key(tmp_path)
    apple_store.permitted.add(APPLE_APP)
    named = ("--issuer-id", ISSUER_ID)
    connected = rejoinder("connect", "appstore", key, "--app", "381840917", *named)
    assert "Connected 381840917." in connected.out
    assert rejoinder("stores", "on", "ios:381840917").status == 0
    assert len(rejoinder("apps", "--json").out.splitlines()) == 1


def test_connect_names_each_mistake(rejoinder, play_store, apple_store, tmp_path):
    google, apple = play_store.write_key(tmp_path), apple_store.write_key(tmp_path)
    cut = tmp_path / "cut.json"
    cut.write_text(google.read_text().replace("MII", "", 1))
    team = ["--issuer-id", ISSUER_ID]
    for arguments, words in [
        (["play", google, "--app", PLAY_APP], f'invite {ACCOUNT} and give it "Reply to reviews"'),
        (["play", google, "--app", "My App"], "isn't a package name"),
        (["play", apple, "--app", PLAY_APP], "isn't a service account's key"),
        (["play", cut, "--app", PLAY_APP], "isn't a service account's key"),
        (["play", tmp_path / "none.json", "--app", PLAY_APP], "No such file"),
        (["appstore", apple, "--app", "1", *team], "Admin role"),
        (["appstore", apple, "--app", "1"], "--issuer-id"),
        (["appstore", apple, "--app", PLAY_APP], "isn't an Apple ID"),
        (["appstore", google, "--app", "1"], "--key-id"),
        (["appstore", google, "--app", "1", "--key-id", "A1"], "isn't an App Store Connect key"),
    ]:
        status, _, err = rejoinder("connect", *arguments)
        assert (status, err.count("\n")) == (2, 1)
        assert words in err
        assert "PRIVATE" not in err
    assert rejoinder("stores", "--json").lines == []
    assert "No app is connected" in rejoinder("sync").err


def test_sync_goes_on_past_a_failing_app_and_doctor_names_it(rejoinder, play, apple):
    play.store.key_is_valid = False
    apple.add()
    synced = rejoinder("sync")
    assert (synced.status, apple.entry().state) == (2, State.RECEIVED)
    assert f"{PLAY_APP}: Google refused the key" in synced.err

    play.skip(6 * DAY)
    broken, late, working, stalled = _stores(play.settings)
    assert (broken.verdict, working.verdict) == ("broken", "ok")
    assert "about to be missed" in late.detail
    assert "144 hours" in stalled.detail


def test_a_dry_run_shows_what_the_check_finds(rejoinder, apple):
    _, answered, edited, gone = apple.drafted(4)
    answered.reply, edited.rating = "A colleague's words", 1
    del apple.store.reviews[gone.id]
    found = {x["review_id"]: x["action"] for x in rejoinder("post", "--dry-run", "--json").lines}
    assert found == {"r1": "post", "r2": "answered", "r3": "edited", "r4": "refused"}
    assert "Thank you!" in rejoinder("post", "--dry-run").out
    assert (apple.requests("POST"), apple.entry("r2").state) == ([], State.APPROVED)


@pytest.mark.parametrize("command", ["off", "disconnect"])
def test_waiting_replies_go_to_a_person_when_posting_ends(rejoinder, play, command):
    listed = play.drafted(2, hold())
    play.configure(play_replies_per_day=1)
    for one in listed:
        play.ledger.queue.approve(play.key(one.id), actor="ada")
    play.post()
    assert "1 waiting reply" in rejoinder("stores", command, PLAY_APP).out
    assert play.entry("r2").state is State.HELD
    assert "switched off" in play.note("r2")


@pytest.mark.parametrize("running", ["worker", "serve --port 0"])
@pytest.mark.slow
def test_a_running_process_polls_and_posts(rejoinder, play, valkey_url, running):
    publish_model(play.settings)
    listed = play.add()
    environment = os.environ | {
        "REJOINDER_WORKERS": json.dumps({"broker_url": valkey_url, "sweep_seconds": 0.1}),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-m", "tests.support.scripted_command", *running.split()]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as worker:
        try:
            eventually(lambda: listed.posts)
        finally:
            worker.terminate()
        logs = worker.communicate()[1]
    assert listed.posts == ["Thanks, r1!"]
    assert "polled" in logs
    assert not any(token in logs for token in play.store.tokens)
