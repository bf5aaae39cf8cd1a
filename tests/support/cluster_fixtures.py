from contextlib import ExitStack

import pytest
from structlog.testing import capture_logs

from benchmarks.streaming.cluster import Cluster
from ops.cli.main import main
from tests.support.webhook_receiver import Receiver


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def open_cluster(tmp_path, postgres_url):
    with ExitStack() as stack:

        def opener(ledger=None, **sections):
            ledger = {"url": postgres_url, **(ledger or {})}
            return stack.enter_context(Cluster(tmp_path, ledger=ledger, **sections))

        yield opener


@pytest.fixture
def command(tmp_path, monkeypatch, capfdbinary):
    """Runs a command in this process, with a cluster's settings. Gives (status, output)."""

    def run(cluster, *arguments, home="operator"):
        for name, value in cluster.environment.items():
            if name.startswith("REJOINDER_"):
                monkeypatch.setenv(name, value)
        status = main([*map(str, arguments), "--home", str(tmp_path / home)])
        out, err = capfdbinary.readouterr()
        return status, (out + err * bool(status)).decode(errors="surrogateescape")

    monkeypatch.setattr("ops.cli.main.configure_logging", lambda *_: None)
    monkeypatch.setattr("ops.cli.home.configure_logging", lambda *_: None)
    with capture_logs():
        yield run
