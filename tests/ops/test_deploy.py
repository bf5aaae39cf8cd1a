"""All that can be checked of ops/deploy without a container engine or a cluster."""

import json
import os
import re
import subprocess
from pathlib import Path

import kubernetes_validate
import psycopg
import pytest
import typer
import yaml

from ops.cli.main import app
from ops.deploy.services.install import program
from rejoinder.settings import load_settings
from tests.support.builders import post, review
from tests.support.services import installed

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "ops" / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def output(name, package, *arguments, **environment):
    command = [installed(program, name, package=package), *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def parse_command(arguments):
    """Raises if the command or one of its options doesn't exist."""
    name, *options = arguments
    typer.main.get_command(app).commands[name].make_context(name, options)


@pytest.fixture(scope="module")
def manifests():
    built = output("kubectl", "kubernetes-client", "kustomize", DEPLOY / "kubernetes")
    return list(yaml.safe_load_all(built))


@pytest.fixture(scope="module")
def services():
    arguments = ["-f", DEPLOY / "compose.yaml", "--profile", "*", "config", "--format", "json"]
    config = json.loads(
        output("docker-compose", "docker-compose", *arguments, POSTGRES_PASSWORD="x")
    )
    return {name: one for name, one in config["services"].items() if "rejoinder:" in one["image"]}


def test_compose_builds_each_image_once_with_its_code_compiled(services):
    built = [(one["image"], one["build"]["target"]) for one in services.values() if "build" in one]
    assert sorted(built) == [(f"rejoinder:{target}", target) for target in ("cpu", "desk", "gpu")]
    stages = dict(re.findall(r"(?m)^FROM \S+ AS (\S+)\n((?:.+\n)+)", DOCKERFILE))
    assert all("RUN python -m nn.precompile" in stages[target] for target in ("cpu", "gpu"))


def test_the_desk_only_image_runs_the_consumer_and_deliveries(services, manifests):
    pods = {
        one["metadata"]["name"].removeprefix("rejoinder-"): one["spec"]["template"]["spec"]
        for one in manifests
        if one["kind"] == "Deployment"
    }
    small = {"consume", "deliver"}
    assert {name for name, one in services.items() if one["image"] == "rejoinder:desk"} == small
    assert {name for name, pod in pods.items() if "rejoinder:cpu" not in str(pod)} == small


def test_compose_retrains_and_has_the_store_keys(services):
    assert services["learn"]["command"] == ["train", "--if-due"]
    assert "profiles" not in services["learn"]
    for name in ("deliver", "rejoinder"):
        assert "/keys" in [volume["target"] for volume in services[name]["volumes"]]


def test_pods_get_the_compiled_code_and_those_that_post_the_store_keys(manifests):
    cache = re.search(r"NUMBA_CACHE_DIR=(\S+)", DOCKERFILE)[1]
    with_keys = []
    for manifest in (one for one in manifests if one["kind"] in ("Deployment", "CronJob")):
        pod = manifest["spec"].get("jobTemplate", manifest)["spec"]["template"]["spec"]
        [container] = pod["containers"]
        mounted = {mount["mountPath"]: mount["name"] for mount in container["volumeMounts"]}
        assert set(mounted.values()) == {volume["name"] for volume in pod["volumes"]}
        if container["image"] != "rejoinder:desk":
            [copier] = pod["initContainers"]
            [copy] = copier["volumeMounts"]
            assert copier["command"][-2:] == [f"{cache}/.", copy["mountPath"]]
            assert mounted[cache] == copy["name"]
        with_keys += [manifest["metadata"]["name"]] * ("/keys" in mounted)
    assert with_keys == ["rejoinder-deliver"]


def test_the_compose_file_runs_real_commands_with_real_settings(services, tmp_path, monkeypatch):
    for service in services.values():
        parse_command(service["command"])
        with monkeypatch.context() as patch:
            for name, value in service["environment"].items():
                patch.setenv(name, value)
            settings = load_settings(tmp_path)
        assert all([settings.ledger.url, settings.kafka.servers, settings.workers.broker_url])
        assert settings.access.base_url == "http://127.0.0.1:8000"


def test_the_manifests_fit_the_kubernetes_schemas_and_run_real_commands(manifests):
    for manifest in manifests:
        if manifest["kind"] != "ScaledObject":
            kubernetes_validate.validate(manifest, "1.34", strict=True)
        if manifest["kind"] == "CronJob":
            pod = manifest["spec"]["jobTemplate"]["spec"]["template"]["spec"]
            parse_command(pod["containers"][0]["args"])
        if manifest["kind"] == "Deployment":
            [container] = manifest["spec"]["template"]["spec"]["containers"]
            parse_command(container["args"])
            assert [str(port["containerPort"]) for port in container["ports"]] == container["args"][
                -1:
            ]
    settings = load_settings(DEPLOY / "kubernetes")
    assert all([settings.kafka.servers, settings.access.public_url])


def test_the_scalers_count_the_backlog(manifests, open_cluster, postgres_url):
    ledger = open_cluster().ledger
    ledger.intake.receive([review(name) for name in "abc"])
    ledger.drafting.decide(ledger.drafting.lease(1), [post()])
    with psycopg.connect(postgres_url) as connection:
        counts = {
            spec["scaleTargetRef"]["name"]: connection.execute(
                spec["triggers"][0]["metadata"]["query"]
            ).fetchone()[0]
            for spec in [one["spec"] for one in manifests if one["kind"] == "ScaledObject"]
        }
    assert counts == {"rejoinder-draft": 2, "rejoinder-deliver": 1}
    assert counts.keys() <= {
        one["metadata"]["name"] for one in manifests if one["kind"] == "Deployment"
    }
