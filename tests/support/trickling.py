import time
from typing import BinaryIO


def trickle(stream: BinaryIO, content: bytes) -> None:
    """A byte at a time, so that no read waits long, until the client hangs up."""
    for byte in content:
        stream.write(bytes([byte]))
        time.sleep(0.05)
