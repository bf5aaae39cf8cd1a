"""A server as a child process, with a port and a scratch folder of its own."""

import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

from ops.deploy.services.install import environment_for

HOST = "127.0.0.1"
_START_SECONDS = 180
_STOP_SECONDS = 30
# Below the range used for outgoing connections, which could take a port during a restart.
_PORTS = iter(random.SystemRandom().sample(range(20_000, 32_000), 12_000))

Command = list[str | Path]


def free_port() -> int:
    for port in _PORTS:
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
            return port
    raise RuntimeError("No port is free.")


class Server(ABC):
    """Runs inside a `with` block. Its port and data survive `crash` and `start`."""

    _stop_signal = signal.SIGTERM
    _crash_signal = signal.SIGKILL
    _user: str | None = None

    def __init__(self) -> None:
        self.port = free_port()
        self._process: subprocess.Popen[bytes] | None = None

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def _command(self) -> Command: ...

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix=f"rejoinder-{type(self).__name__.lower()}-"))
        try:
            if self._user:
                shutil.chown(self.folder, self._user)
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()  # Its data is about to be deleted, so a clean shutdown would be wasted.
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """Return once the server takes requests."""
        self._process = self._spawn(self._command())
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise self._failure()
            time.sleep(0.05)

    def stop(self) -> None:
        self._end(self._stop_signal)

    def crash(self) -> None:
        self._end(self._crash_signal)

    def _prepare(self) -> None:  # noqa: B027
        """Write whatever the first start needs."""

    def _environment(self) -> dict[str, str]:
        return {}

    def _is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def _log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def _spawn(self, command: Command) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("wb") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment_for(command[0]) | self._environment(),
                user=self._user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _run(self, command: Command) -> None:
        if self._spawn(command).wait():
            raise self._failure()

    def _end(self, how: signal.Signals) -> None:
        if process := self._process:
            process.send_signal(how)
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            self._process = None

    def _failure(self) -> RuntimeError:
        return RuntimeError(f"{type(self).__name__} did not start:\n{self._log()[-3000:]}")
