"""The `rejoinder` command with the scripted drafter.

`KILL_AT=NAME` sends the process SIGKILL at one of the steps below, on the call given there.
"""

import itertools
import os
import signal

import workers.models.live_drafter
from ops.cli.main import run
from rejoinder.connectors import outbox
from rejoinder.ledger.delivery.deliveries import Deliveries
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.drafting import Drafting
from tests.support.builders import ScriptedDrafter

STEPS = {
    "drafting": (ScriptedDrafter, "draft", 2),
    "before deciding": (Drafting, "decide", 2),
    "inside the deciding transaction": (transitions, "mark_posted", 3),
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
    workers.models.live_drafter.load_drafter = ScriptedDrafter
    if step := os.environ.get("KILL_AT"):
        kill_at(*STEPS[step])
    run()
