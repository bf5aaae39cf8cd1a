"""The `rejoinder` command with the scripted drafter.

`KILL_AT=NAME` sends the process SIGKILL at one of the steps below, on the call given there.
"""

import itertools
import os
import signal

import workers.warm
from ops.cli.main import run
from rejoinder import outbox
from rejoinder.ledger import moves
from rejoinder.ledger.deliveries import Deliveries
from rejoinder.ledger.drafting import Drafting
from tests.ledger.support import ScriptedDrafter

STEPS = {
    "drafting": (ScriptedDrafter, "draft", 2),
    "before deciding": (Drafting, "decide", 2),
    "inside the deciding transaction": (moves, "mark_posted", 3),
    "before writing": (outbox.Outbox, "send", 2),
    "half-way through writing": (outbox, "_line", 190),
    "after writing": (Deliveries, "finish", 2),
}


def kill_at(owner, name, fatal_call):
    original, calls = getattr(owner, name), itertools.count(1)

    def dying(*arguments):
        if next(calls) == fatal_call:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments)

    setattr(owner, name, dying)


if __name__ == "__main__":
    workers.warm.load_drafter = ScriptedDrafter
    if step := os.environ.get("KILL_AT"):
        kill_at(*STEPS[step])
    run()
