"""The Makefile's installs, each in a real environment that is linked from uv's cache."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

from benchmarks.streaming.cluster import CONSUME, DELIVER, DRAFT
from ops.desk.app import create_app
from rejoinder.ledger import Ledger
from tests.ops.admin.test_every_route import in_order, stored
from tests.support.builders import review
from tests.support.busy_app import add_busy_app
from tests.support.services import eventually
from tests.support.signing import sign_in

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
NEW = ROOT / "ops" / "sample" / "new-reviews.jsonl"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
ADVICE = "`make install-cpu`"
APP = "com.example.app"


def names_in(requirements):
    return {Requirement(one).name for one in requirements}


class Install:
    def __init__(self, folder):
        self.folder, self.command = folder, folder / "bin" / "rejoinder"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        (folder / "bin" / "uv").symlink_to(find_uv_bin())

    def make(self, *arguments, **environment):
        # Of a `make test` around this, no option or variable may reach it.
        environment = os.environ | {"MAKEFLAGS": "", "UV_COMPILE_BYTECODE": "0"} | environment
        command = ["make", f"VENV={self.folder}", *arguments]
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    def packages(self):
        found = self.folder.glob("lib/*/site-packages/*.dist-info")
        return {path.name.partition("-")[0].replace("_", "-").lower() for path in found}

    def run(self, settings, *arguments):
        command = [self.command, *arguments, "--home", settings.home]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    def refusal(self, settings, *arguments):
        done = self.run(settings, *arguments)
        assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
        return done.stderr.splitlines()[-1]


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installs")

    def make(name, *arguments):
        made = Install(folder / name)
        if arguments:
            done = made.make(*arguments)
            assert done.returncode == 0, done.stderr
        return made

    yield make
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def desk(install):
    return install("desk", "install-desk")


@pytest.fixture(scope="module")
def draft(install):
    return install("draft", "install-draft")


@pytest.fixture
def ledger(settings):
    with Ledger(settings) as ledger:
        yield ledger


def test_only_dependencies_are_left_out_of_the_desk():
    lines = (ROOT / "ops/deploy/excludes/desk.txt").read_text().splitlines()
    assert {line for line in lines if line[0] != "#"} < names_in(PROJECT["dependencies"])


def test_the_small_installs_have_no_torch_and_nothing_for_tests_or_benchmarks(desk, draft):
    extras = names_in(one for extra in PROJECT["optional-dependencies"].values() for one in extra)
    assert draft.packages() & extras == {"authlib", "pyyaml"}  # The product needs these too.
    assert not [name for name in draft.packages() if re.match("torch|triton|nvidia|cuda", name)]
    assert desk.packages() < draft.packages() - {"scipy", "faiss-cpu", "sentencepiece"}


def test_every_route_of_a_desk_only_install_works_or_names_the_install(desk, settings, ledger):
    ids = add_busy_app(settings, ledger, APP, "zebra")
    command = [desk.command, "serve", "--desk-only", "--port", "0", "--home", settings.home]
    typed = {"app": APP, "title": "Login", "text": "Please update first.", "typed": "No login"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                sign_in(client, ledger, "root", "admin")
                form = client.post("/answers/edit", data=typed | {"apply": "true"})
                given = {"app_id": APP, "title": "Ads", "reply": "Sorry.", "examples": ["Ads"]}
                added = client.post("/api/answers", json=given)
                titles = [answer.title for answer in ledger.answers.listed()]
                routes = in_order(create_app(settings, ledger))
                got = {str(route): route.send(client, ids) for route in routes}
        finally:
            server.terminate()
    assert (ADVICE in form.text, typed["text"] in form.text) == (True, True)
    assert (added.status_code, titles) == (409, ["zebra answer"]), added.text
    assert [route for route, response in got.items() if response.is_server_error] == []
    refused = {route for route, response in got.items() if ADVICE in response.text}
    assert {"GET /answers/next", "GET /api/answers/next"} < refused
    assert [
        route for route in refused if not re.search("answers|pins|topics|rules.try", route)
    ] == []


@pytest.mark.parametrize("arguments", [["serve", "--port", "0"], ["worker"], ["answer", NEW]])
def test_a_desk_only_install_refuses_to_draft_and_touches_no_review(
    desk, settings, ledger, arguments
):
    ledger.intake.receive([review()])
    before = stored(ledger)
    assert ADVICE in desk.refusal(settings, *arguments)
    assert stored(ledger) == before


def test_a_desk_only_install_reports_without_reading(desk, settings, ledger):
    ledger.intake.import_history([review()])
    assert json.loads(desk.run(settings, "report", "--json").stdout)["reviews"] == 1


def test_a_desk_only_install_consumes_and_delivers(
    desk, open_cluster, kafka_settings, valkey_url, receiver, command, tmp_path
):
    cluster = open_cluster(
        kafka=kafka_settings.model_dump(mode="json"),
        workers={"broker_url": valkey_url},
        webhook=receiver.settings,
    )
    there = ("-c", "import os, sys; os.execv(sys.argv[1], sys.argv[1:])", str(desk.command))
    cluster.start(CONSUME, there)
    cluster.start(DELIVER, there)
    cluster.start(DRAFT)
    (file := tmp_path / "reviews.jsonl").write_text(review(rating=5).model_dump_json())
    assert command(cluster, "publish", file)[0] == 0
    cluster.wait_for_start()
    eventually(lambda: cluster.has_finished(1))
    assert [body["review_id"] for body in receiver.received] == ["r1"]
    assert not [event for one in cluster.processes for event in one.events("stage_failed")]


def test_a_draft_only_install_answers_and_leaves_training_to_another(draft, settings, ledger):
    ledger.intake.import_history([review("old", "Lovely app", reply="Thank you very much!")])
    answered = draft.run(settings, "answer", NEW, "--json")
    assert answered.returncode == 0, answered.stderr
    results = [json.loads(line) for line in answered.stdout.splitlines()]
    assert any(result["draft"] and result["subjects"] for result in results)
    assert not any("draft_failed" in result["reasons"] for result in results)
    assert re.search(f"needs torch.*{ADVICE}", draft.refusal(settings, "train"))


def test_the_cpu_install_says_what_to_do_without_pytorchs_index(install):
    done = install("offline").make("install-cpu", UV_OFFLINE="1", UV_NO_CACHE="1")
    assert (done.returncode, "TORCH=pypi" in done.stderr.splitlines()[-2]) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="faiss-gpu is built only for Linux")
def test_a_gpu_node_keeps_faiss_gpu_through_later_installs(install):
    """uv only plans each step here, since CUDA 12's libraries are a gigabyte to fetch."""
    node = install("gpu")

    def faiss_of_each_step(target):
        recipe = node.make("--dry-run", target).stdout
        for step in re.findall(r"(?m)^\S+/uv pip install .*", recipe):
            command = [*shlex.split(step.replace("--quiet", "")), "--dry-run"]
            plan = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
            yield re.findall(r"\+ (faiss-\w+)", plan.stderr)

    assert next(faiss_of_each_step("install-gpu")) == ["faiss-gpu"]
    (node.folder / "has-faiss-gpu").touch()
    assert list(faiss_of_each_step("bench")) == [["faiss-gpu"]] * 2
