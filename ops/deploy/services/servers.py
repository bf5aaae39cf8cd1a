"""How PostgreSQL, PgBouncer, Kafka, Valkey and RabbitMQ each start."""

import os
import secrets
import signal
import subprocess
from collections.abc import Mapping

import psycopg

from ops.deploy.services.install import java, kafka_jars, pgbouncer, program
from ops.deploy.services.process import HOST, Command, Server, free_port


class Postgres(Server):
    _stop_signal = signal.SIGINT
    _crash_signal = signal.SIGQUIT  # Ends every back end at once; the next start replays the log.
    _user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, *, fsync: bool = True) -> None:
        super().__init__()
        self._programs = program("postgres", package="postgresql").resolve().parent
        self._fsync = fsync

    @property
    def url(self) -> str:
        return self._url_of("postgres")

    def create_database(self, like: str = "template1") -> str:
        """The URL of a new database: an empty one, or a copy of the one at `like`."""
        name = f"ledger_{secrets.token_hex(6)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return self._url_of(name)

    def drop_database(self, url: str) -> None:
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _url_of(self, database: str) -> str:
        return f"postgresql://rejoinder@{HOST}:{self.port}/{database}"

    def _execute(self, statement: str) -> None:
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    def _prepare(self) -> None:
        options = ["--username=rejoinder", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        self._run([self._programs / "initdb", *options, "--no-sync", "data"])

    def _command(self) -> Command:
        return [
            self._programs / "postgres",
            *("-D", "data", "-h", HOST, "-p", str(self.port), "-k", ""),
            *("-c", f"fsync={self._fsync}", "-c", "max_connections=200"),
        ]

    def _is_ready(self) -> bool:
        try:
            self._execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True


class PgBouncer(Server):
    """In transaction mode. Each transaction gets the session that was used last, if it is free."""

    _user = Postgres._user

    def __init__(self, postgres: Postgres) -> None:
        super().__init__()
        self._program = pgbouncer()
        self._postgres = postgres

    @property
    def url(self) -> str:
        return self._postgres.url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def _prepare(self) -> None:
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={self._postgres.port} user=rejoinder\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
        )

    def _command(self) -> Command:
        return [self._program, "pgbouncer.ini"]


class Kafka(Server):
    """One KRaft node. `listeners` maps a further security protocol to its port.

    Behind a proxy, it must tell its clients to come back by the `proxy_port`.
    """

    def __init__(
        self,
        listeners: Mapping[str, int] | None = None,
        properties: Mapping[str, object] | None = None,
        proxy_port: int | None = None,
    ) -> None:
        super().__init__()
        small_and_quick = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self._java: Command = [java(), *small_and_quick, "-cp", kafka_jars() / "*"]
        ports = {"PLAINTEXT": self.port, **(listeners or {})}
        public = ",".join(f"{protocol}://{HOST}:{port}" for protocol, port in ports.items())
        protocols = ",".join(f"{protocol}:{protocol}" for protocol in ports)
        controller = f"{HOST}:{free_port()}"
        self._properties = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "listeners": f"{public},CONTROLLER://{controller}",
            "advertised.listeners": public.replace(f":{self.port}", f":{proxy_port or self.port}"),
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": "data",
            "num.partitions": 4,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1_000,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            **(properties or {}),
        }

    @property
    def url(self) -> str:
        return f"{HOST}:{self.port}"

    def _prepare(self) -> None:
        lines = (f"{name}={value}\n" for name, value in self._properties.items())
        (self.folder / "server.properties").write_text("".join(lines))
        storage = ["kafka.tools.StorageTool", "format", "--cluster-id", "cmVqb2luZGVyLWthZmthMQ"]
        self._run([*self._java, *storage, "--config", "server.properties"])

    def _command(self) -> Command:
        return [*self._java, "kafka.Kafka", "server.properties"]

    def _is_ready(self) -> bool:
        return "Kafka Server started" in self._log()


class Valkey(Server):
    """Valkey or Redis. It saves nothing, so a restart empties it."""

    def __init__(self) -> None:
        super().__init__()
        self._program = program("valkey-server", "redis-server", package="valkey-server")

    @property
    def url(self) -> str:
        return f"redis://{HOST}:{self.port}/0"

    def _command(self) -> Command:
        return [self._program, "--bind", HOST, "--port", str(self.port), "--save", ""]


class RabbitMQ(Server):
    _crash_signal = signal.SIGTERM  # SIGKILL would end the start-up script and leave Erlang.

    def __init__(self) -> None:
        super().__init__()
        self._program = program("rabbitmq-server", package="rabbitmq-server")
        self._epmd_port, self._cluster_port = free_port(), free_port()
        self._epmd: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"amqp://guest:guest@{HOST}:{self.port}//"

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._epmd:
            self._epmd.kill()
            self._epmd.wait()

    def _prepare(self) -> None:
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = {HOST}:{self.port}\ndistribution.listener.interface = {HOST}\n"
        )
        # Left to itself, Erlang starts its name server as a daemon that outlives it.
        self._epmd = self._spawn([program("epmd", package="rabbitmq-server")])

    def _command(self) -> Command:
        return [self._program]

    def _environment(self) -> dict[str, str]:
        return {
            "HOME": str(self.folder),
            "ERL_EPMD_ADDRESS": HOST,
            "ERL_EPMD_PORT": str(self._epmd_port),
            "RABBITMQ_NODENAME": "rejoinder@localhost",
            "RABBITMQ_DIST_PORT": str(self._cluster_port),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none",
        }
