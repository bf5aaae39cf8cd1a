"""The consumer's chores. They have a thread of their own, so that none can hold up a partition."""

import threading
from contextlib import closing, suppress

import structlog

from ingest.kafka.dead_letters import announce
from rejoinder.connectors.kafka import GroupProgress, KafkaUnreachableError, Publisher
from rejoinder.ledger import Ledger, LedgerUnavailableError
from rejoinder.settings.sections import KafkaSettings
from rejoinder.telemetry import metrics
from rejoinder.telemetry.monitor import Health

_log = structlog.get_logger()
_EVERY_SECONDS = 2


def keep_up(
    settings: KafkaSettings, ledger: Ledger, health: Health, stopping: threading.Event
) -> None:
    with closing(GroupProgress(settings)) as progress, Publisher(settings) as publisher:
        while not stopping.is_set():
            health.beat("upkeep")
            health.report("kafka", _measure_lag(progress, settings))
            with suppress(LedgerUnavailableError):  # The consumer reports it.
                if problem := announce(ledger, publisher, settings):
                    _log.warning("dead_letters_not_copied", error=problem)
            stopping.wait(_EVERY_SECONDS)


def _measure_lag(progress: GroupProgress, settings: KafkaSettings) -> str | None:
    try:
        partitions = progress.by_partition()
    except KafkaUnreachableError as error:
        return str(error)
    for partition, (committed, end) in partitions.items():
        metrics.LAG.labels(partition).set(end - committed)
    return None if partitions else f"The topic {settings.reviews_topic} doesn't exist."
