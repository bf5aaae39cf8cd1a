"""`python -m ops.deploy.services`: run the servers until Ctrl-C, then stop and delete them."""

import argparse
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from ops.deploy.services import Kafka, NotInstalledError, Postgres, RabbitMQ, Server, Valkey

_SERVERS: dict[str, tuple[Callable[[], Server], str]] = {
    "postgres": (Postgres, "REJOINDER_LEDGER__URL"),
    "kafka": (Kafka, "REJOINDER_KAFKA__SERVERS"),
    "valkey": (Valkey, "REJOINDER_WORKERS__BROKER_URL"),
    "rabbitmq": (RabbitMQ, "REJOINDER_WORKERS__BROKER_URL"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.deploy.services", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=_SERVERS, default=["postgres", "kafka", "valkey"]
    )
    parser.add_argument("--install", action="store_true", help="install them and start nothing")
    options = parser.parse_args()
    try:
        servers = [(_SERVERS[name][0](), _SERVERS[name][1]) for name in options.only]
    except NotInstalledError as error:
        parser.exit(2, f"{error}\n")
    if options.install:
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        for server, variable in servers:
            print(f"export {variable}={running.enter_context(server).url}", flush=True)
        print("Running. Ctrl-C stops the servers and deletes their data.", file=sys.stderr)
        signal.pause()


if __name__ == "__main__":
    main()
