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


def test_the_compose_file_runs_real_commands_with_real_settings(tmp_path, monkeypatch):
    arguments = ["-f", DEPLOY / "compose.yaml", "--profile", "*", "config", "--format", "json"]
    config = json.loads(
        output("docker-compose", "docker-compose", *arguments, POSTGRES_PASSWORD="x")
    )
    ours = [service for service in config["services"].values() if "build" in service]
    targets = re.findall(r"^FROM \S+ AS (\S+)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    assert {service["build"]["target"] for service in ours} == {"cpu", "gpu"} <= set(targets)
    for service in ours:
        parse_command(service["command"])
        with monkeypatch.context() as patch:
            for name, value in service["environment"].items():
                patch.setenv(name, value)
            settings = load_settings(tmp_path)
        assert all([settings.ledger.url, settings.kafka.servers, settings.workers.broker_url])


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
    assert load_settings(DEPLOY / "kubernetes").kafka.servers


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
