import json
from typing import NamedTuple

import pytest
from structlog.testing import capture_logs

from ops.cli.main import main
from rejoinder.settings import Settings
from tests.support.builders import ScriptedDrafter


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path / "rejoinder-home")


@pytest.fixture
def rejoinder(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, on the default home, with the scripted drafter."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("workers.models.live_drafter.load_drafter", ScriptedDrafter)
    monkeypatch.setattr("ops.cli.main.configure_logging", lambda *_: None)
    monkeypatch.setattr("ops.cli.home.configure_logging", lambda *_: None)

    def run(*arguments):
        with capture_logs():
            status = main([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def reviews_file(tmp_path):
    def write(*rows):
        path = tmp_path / "reviews.jsonl"
        path.write_text("".join(json.dumps({"app_id": "app", **row}) + "\n" for row in rows))
        return path

    return write
