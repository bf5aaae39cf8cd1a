"""Rejoinder's own processes on one machine, each with a home of its own as if it were alone."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from ops.deploy.services import free_port
from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from workers.models.publishing import Models

REAL = ("-c", "from ops.cli.main import run; run()")
STAND_IN = ("-m", "tests.support.sleeping_command")
LIFELIKE = ("-m", "tests.support.lifelike_command")
Role = tuple[str, ...]
CONSUME: Role = ("consume",)
DRAFT: Role = ("worker", "--queue", "draft")
WRITE: Role = ("worker", "--queue", "write")
DELIVER: Role = ("worker", "--queue", "deliver")

_ROOT = Path(__file__).parents[2]
_STARTED = ("worker_started", "consumer_started")


def wait_until(condition: Callable[[], object], seconds: float, *, every: float = 0.1) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(every)
    return True


class Process:
    def __init__(self, home: Path, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.home = home
        self.port = free_port()
        self._command = [sys.executable, *command, "--home", str(home), "--port", str(self.port)]
        self._environment = environment
        self._log = home.with_suffix(".log")
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self.child = subprocess.Popen(
                self._command, cwd=_ROOT, env=self._environment, stdout=log, stderr=log
            )

    def events(self, *names: str) -> Iterator[dict[str, Any]]:
        """What it has logged under these names since it last started."""
        with self._log.open("rb") as log:
            log.seek(self._log_start)
            for line in log:
                whole = line.startswith(b"{") and line.endswith(b"\n")
                if whole and (entry := json.loads(line))["event"] in names:
                    yield entry

    def started(self) -> dict[str, Any] | None:
        return next(self.events(*_STARTED), None)

    def wait_for_start(self) -> None:
        wait_until(lambda: self.started() or self.child.poll() is not None, 300)
        if not self.started():
            raise RuntimeError(f"{self.home.name} didn't start:\n{self._log.read_text()[-3000:]}")

    def freeze(self) -> None:
        self.child.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.child.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()


class Cluster:
    """`sections` are the tables of `rejoinder.toml`, which every process is given."""

    def __init__(self, folder: Path, **sections: Mapping[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        sections.setdefault("trust", {"audit_share": 0})  # The runs count posted replies.
        self.settings = Settings(home=folder / "operator", **sections)
        self.ledger = Ledger(self.settings)
        self.processes: list[Process] = []
        self._folder = folder
        self.environment = {
            **os.environ,
            "OMP_NUM_THREADS": "1",
            **{f"REJOINDER_{name.upper()}": json.dumps(table) for name, table in sections.items()},
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
        self.ledger.close()

    def publish_model(self, model: Path) -> None:
        """Workers get it through the ledger, as they would on other machines."""
        copy = shutil.copytree(model, self.settings.home / "unpublished")
        Models(self.settings, self.ledger).publish(copy)

    def start(
        self, role: Sequence[str], program: Sequence[str] = STAND_IN, **environment: str
    ) -> Process:
        home = self._folder / f"{role[-1]}-{len(self.processes)}"
        self.processes.append(Process(home, [*program, *role], self.environment | environment))
        return self.processes[-1]

    def stop(self, process: Process) -> None:
        """As an operator would, so that it finishes its batch and leaves its group."""
        self.processes.remove(process)
        process.child.terminate()
        wait_until(lambda: process.child.poll() is not None, 60)
        process.kill()

    def wait_for_start(self) -> None:
        for process in self.processes:
            process.wait_for_start()

    def rows(self, query: str, **parameters: object) -> Sequence[Any]:
        with self.ledger.database.read() as transaction:
            return transaction.execute(sa.text(query), parameters).all()

    def has_finished(self, reviews: int) -> bool:
        """Whether this many reviews are stored, and all are decided and delivered."""
        return (
            self.rows("SELECT count(*) FROM review")[0][0] >= reviews
            and not self.ledger.drafting.backlog()
            and not self.ledger.deliveries.backlog()
        )
