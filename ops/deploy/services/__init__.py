"""Real servers on loopback, without containers, for people, tests and benchmarks."""

from ops.deploy.services.install import NotInstalledError
from ops.deploy.services.process import Server, free_port
from ops.deploy.services.servers import Kafka, PgBouncer, Postgres, RabbitMQ, Valkey

__all__ = [
    "Kafka",
    "NotInstalledError",
    "PgBouncer",
    "Postgres",
    "RabbitMQ",
    "Server",
    "Valkey",
    "free_port",
]
