"""The command with a drafter that a review can kill, or keep waiting until a file is made."""

import os
import signal
import sys
import time
from pathlib import Path

from tests.support.sleeping_command import StandIn, main


class Scripted(StandIn):
    def draft(self, reviews, policy):
        for review in reviews:
            if review.text == "lethal":
                os.kill(os.getpid(), signal.SIGKILL)
            if review.title == "wait for":
                while not Path(review.text).exists():
                    time.sleep(0.02)
        return super().draft(reviews, policy)


if __name__ == "__main__":
    if "deliver" in sys.argv:
        sys.modules["torch"] = None  # Importing it now raises.
    main(Scripted)
