"""The CPU time and the memory that processes use while a stretch of the reviews goes through."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from ops.deploy.services import Server

_MEGABYTE = 1e6


def cpu_seconds(pid: int) -> float:
    """With its children, living or ended, unless it is this process."""
    if pid == os.getpid():
        return time.process_time()
    process, total = psutil.Process(pid), 0.0
    for one in (process, *process.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(one.cpu_times()[:4])
    return total


def megabytes(pid: int) -> float:
    """Resident, or 0 if it has ended."""
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).memory_info().rss / _MEGABYTE
    return 0


def megabytes_with_children(pid: int) -> float:
    """What they share counts once."""
    process, total = psutil.Process(pid), 0
    for one in (process, *process.children()):
        with suppress(psutil.NoSuchProcess):
            memory = one.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total / _MEGABYTE


def pid_of(server: Server) -> int:
    children = psutil.Process().children()
    return next(
        one.pid for one in children if Path(one.cwd()).is_relative_to(server.folder.resolve())
    )


class Look(NamedTuple):
    at: float
    delivered: int
    under_way: int  # Published, and not yet delivered.
    megabytes: Mapping[str, float]


@dataclass(frozen=True)
class Stretch:
    looks: Sequence[Look]
    cpu_seconds: Mapping[str, float]

    @property
    def reviews(self) -> int:
        return self.looks[-1].delivered - self.looks[0].delivered

    @property
    def seconds(self) -> float:
        return self.looks[-1].at - self.looks[0].at

    @property
    def rate(self) -> float:
        return self.reviews / self.seconds

    def peak_megabytes(self, name: str) -> float:
        return max(look.megabytes[name] for look in self.looks)
