"""`consume`, `worker` and `publish`: Rejoinder on several machines."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from ops.actions.wording import counted
from ops.cli.home import open_home, open_ledger
from ops.cli.options import AppId, AsJson, Columns, Dates, Device, Encoding, Files, Home
from ops.cli.output import print_json, progress, say
from ops.cli.reviews.files import read_files
from rejoinder.installs import require_drafting
from workers import Queue

if TYPE_CHECKING:
    from rejoinder.ledger import Ledger
    from rejoinder.telemetry.monitor import Health

commands = typer.Typer()


_Queues = Annotated[
    list[Queue] | None, typer.Option("--queue", help="The work to take. Default: all.")
]
_Port = Annotated[
    int | None,
    typer.Option(min=1, max=65_535, metavar="N", help="Serve /metrics, /healthz and /readyz here."),
]
_Host = Annotated[str, typer.Option(metavar="ADDRESS", help="The address for --port.")]


@commands.command()
def consume(port: _Port = None, host: _Host = "127.0.0.1", home: Home = None) -> None:
    """Store the reviews that arrive on Kafka, and wake the workers."""
    from ingest.kafka.consumer import Consumer, keep_up
    from workers.runtime.wakeups import Waker

    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with open_ledger(home) as (settings, ledger), _monitored(ledger, host, port) as health:
        # Without a broker, whoever works on this ledger finds the reviews by looking.
        waker = Waker(settings.workers) if settings.workers.broker_url else None
        wake = partial(waker.wake, Queue.DRAFT) if waker else lambda: None
        consumer = Consumer(settings.kafka, ledger, wake, health)
        upkeep = (settings.kafka, ledger, health, stopping)
        threading.Thread(target=keep_up, args=upkeep, daemon=True).start()
        health.mark_started()
        consumer.run(stopping)


@commands.command()
def worker(
    queue: _Queues = None,
    device: Device = None,
    port: _Port = None,
    host: _Host = "127.0.0.1",
    home: Home = None,
) -> None:
    """Draft, write and deliver as a Celery worker. SIGTERM lets the batch in hand finish."""
    from ops.actions.setup.jobs import do_job
    from workers.runtime.background_work import BackgroundWork
    from workers.runtime.celery_worker import run_worker

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Until Celery puts its own in place.
    with open_ledger(home) as (settings, ledger), _monitored(ledger, host, port) as health:
        settings = settings.overridden("drafting", device=device)
        queues = set(queue or Queue)
        if queues & {Queue.DRAFT, Queue.JOBS}:  # Or it would take work that others could do.
            require_drafting(settings.drafting if Queue.DRAFT in queues else None)
        with BackgroundWork(settings, ledger, do_job) as background:
            jobs = list(background.stages(with_schedule=False)) if Queue.JOBS in queues else []
            raise typer.Exit(run_worker(settings, ledger, queues, health, jobs))


@commands.command()
def publish(
    files: Files,
    app: AppId = None,
    column: Columns = None,
    date_order: Dates = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Send reviews to Kafka, for `consume` to take in. Safe to run twice."""
    from ingest.kafka.messages import publish_reviews
    from rejoinder.connectors.kafka import Publisher

    settings = open_home(home).kafka
    read = read_files(files, app, column, date_order, encoding, to_answer=True)
    total = len(read.reviews)
    with Publisher(settings) as publisher, progress("Publishing", total) as advance:
        publish_reviews(publisher, settings.reviews_topic, read.reviews, advance)
    if as_json:
        skipped = {"rejected": len(read.rejected), "without_text": read.without_text}
        print_json({"published": total, **skipped})
    else:
        say(f"Published {counted(total, 'review')} to {settings.reviews_topic}.")


@contextmanager
def _monitored(ledger: "Ledger", host: str, port: int | None) -> Iterator["Health"]:
    from prometheus_client import REGISTRY

    from rejoinder.ledger.reviews.backlog import BacklogCollector
    from rejoinder.telemetry.monitor import Health, serve_monitor

    health = Health()
    if port is None:
        yield health
    else:
        REGISTRY.register(BacklogCollector(ledger))
        with serve_monitor(health, host, port):
            yield health
