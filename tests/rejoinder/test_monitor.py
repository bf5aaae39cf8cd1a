import httpx
import pytest

from ops.deploy.services import free_port
from rejoinder.errors import UserError
from rejoinder.telemetry.monitor import Health, serve_monitor


def get(port, path):
    response = httpx.get(f"http://127.0.0.1:{port}{path}")
    return response.status_code, response.text.strip()


def test_an_outage_makes_a_process_unready_but_leaves_it_alive():
    health, port = Health(), free_port()
    with serve_monitor(health, "127.0.0.1", port):
        assert get(port, "/readyz") == (503, "starting")
        health.mark_started()
        health.report("ledger", "down")
        assert get(port, "/healthz") == (200, "ok")
        assert get(port, "/readyz") == (503, "ledger: down")
        health.report("ledger", None)
        assert get(port, "/readyz") == (200, "ok")
        assert get(port, "/")[0] == 404


def test_a_loop_that_stops_beating_is_not_alive():
    health, port = Health(stuck_after_seconds=0), free_port()
    with serve_monitor(health, "127.0.0.1", port):
        health.beat("draft")
        assert get(port, "/healthz") == (503, "draft: stuck")


def test_a_port_in_use_is_a_plain_error():
    address = Health(), "127.0.0.1", free_port()
    with serve_monitor(*address), pytest.raises(UserError, match="in use"), serve_monitor(*address):
        pass
