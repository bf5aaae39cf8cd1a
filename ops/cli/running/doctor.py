"""`doctor`: a check of the set-up that names each fix."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from enum import StrEnum
from typing import NamedTuple

import typer

from ops.actions.wording import counted
from ops.cli.home import open_home
from ops.cli.options import AsJson, Home
from ops.cli.output import one_line, print_json, say
from rejoinder.errors import UserError
from rejoinder.installs import can_draft, naming_the_install
from rejoinder.model_folders import ModelFolders, verify
from rejoinder.settings import Settings

commands = typer.Typer()


class Status(StrEnum):
    OK = "ok"
    TO_DO = "todo"
    BROKEN = "broken"


class Finding(NamedTuple):
    check: str
    verdict: Status
    detail: str


_STYLES = {Status.OK: "", Status.TO_DO: "yellow", Status.BROKEN: "red"}


@commands.command()
def doctor(as_json: AsJson = False, home: Home = None) -> None:
    """Check the set-up, and name each fix. The exit status is 2 if something is broken."""
    settings = open_home(home)
    findings = [
        finding for name, check in _CHECKS.items() for finding in _run(name, check, settings)
    ]
    if as_json:
        print_json({"checks": [finding._asdict() for finding in findings]})
    else:
        for check, verdict, detail in findings:
            say(f"{verdict:<7}{check:<9}{one_line(detail)}", _STYLES[verdict])
    if broken := [finding.check for finding in findings if finding.verdict is Status.BROKEN]:
        raise UserError(f"Broken: {', '.join(broken)}.")


def _run(
    name: str, check: Callable[[Settings], Iterator[Finding]], settings: Settings
) -> Iterator[Finding]:
    try:
        with naming_the_install():
            yield from check(settings)
    except UserError as error:
        yield Finding(name, Status.BROKEN, str(error))
    except ImportError as error:
        yield Finding(name, Status.BROKEN, f"{error}. Install Rejoinder again.")


def _home(settings: Settings) -> Iterator[Finding]:
    outbox = settings.outbox_file
    if not os.access(settings.home, os.W_OK):
        raise UserError(f"{settings.home} can't be written to. Change its owner or permissions.")
    if outbox.exists() and not (outbox.is_file() and os.access(outbox, os.R_OK | os.W_OK)):
        raise UserError(f"{outbox} isn't a file that can be written to. Move it or allow it.")
    yield Finding("home", Status.OK, str(settings.home))


def _ledger(settings: Settings) -> Iterator[Finding]:
    from rejoinder.ledger import Ledger, LedgerUnavailableError

    try:
        with Ledger(settings) as ledger:
            replies_of = ledger.history.counts()
            known = {*ledger.reviews.app_ids(), *(app.app_id for app in ledger.apps.all())}
            undelivered = ledger.deliveries.backlog()
    except LedgerUnavailableError as error:
        fix = "Check ledger.url and the server." if settings.ledger.url else "Restore a copy of it."
        raise UserError(f"{error}. {fix}") from None
    yield Finding("ledger", Status.OK, ledger.database.location)
    if replies_of:
        replies = counted(sum(replies_of.values()), "reply", "replies")
        yield Finding("history", Status.OK, f"{replies} of {counted(len(replies_of), 'app')}")
    else:
        detail = "No past replies. Run `rejoinder import FILE`, or begin with `rejoinder starters`."
        yield Finding("history", Status.TO_DO, detail)
    if unknown := sorted(settings.apps.keys() - known - set(map(str.upper, known))):
        detail = f"The settings name {', '.join(unknown)}, but no review does. Check the spelling."
        yield Finding("apps", Status.TO_DO, detail)
    for destination, count in undelivered.items():
        waiting = counted(count, "delivery", "deliveries")
        detail = f"{waiting} to {destination} not sent yet. Run `answer` again, or start a worker."
        yield Finding("delivery", Status.TO_DO, detail)


def _alerts(settings: Settings) -> Iterator[Finding]:
    from rejoinder.ledger import Ledger, LedgerUnavailableError
    from rejoinder.ledger.desk.alert_rules import CHAT, DELIVERY, lasting_conditions

    with suppress(LedgerUnavailableError), Ledger(settings) as ledger:
        for alert in lasting_conditions(ledger, settings.alerts):
            verdict = Status.BROKEN if alert.kind in (DELIVERY, CHAT) else Status.TO_DO
            yield Finding("alerts", verdict, alert.text)


def _channels(settings: Settings) -> Iterator[Finding]:
    """It sends nothing. A channel whose last message failed is among the alerts."""
    from rejoinder.connectors.channels import NotSentError, open_channel
    from rejoinder.ledger import Ledger, LedgerUnavailableError
    from rejoinder.ledger.notifications.channels import ChannelKind

    with suppress(LedgerUnavailableError), Ledger(settings) as ledger:
        channels = [one for one in ledger.channels.all() if one.kind is not ChannelKind.WEBHOOK]
        for channel in channels:
            try:
                open_channel(settings, channel)
            except NotSentError as error:
                yield Finding("channels", Status.BROKEN, f"{channel.name}: {error}")
            else:
                yield Finding("channels", Status.OK, f"{channel.name} has a valid address")
        if channels and not settings.access.public_url:
            detail = "Messages have no link to the desk. Set access.public_url."
            yield Finding("channels", Status.TO_DO, detail)


def _model(settings: Settings) -> Iterator[Finding]:
    from rejoinder.ledger import Ledger
    from workers.models.publishing import Models

    folder = ModelFolders(settings.models_folder).current()
    if settings.ledger.url:  # Then the ledger says which model is in use.
        with Ledger(settings) as ledger:
            folder = Models(settings, ledger).current()
    if folder:
        yield Finding("model", Status.OK, f"{verify(folder).model_id}, with every file intact")
    else:
        yield Finding("model", Status.OK, "None yet, so drafts are starters and past replies")


def _training(settings: Settings) -> Iterator[Finding]:
    from rejoinder.ledger import Ledger, LedgerUnavailableError
    from workers.models.schedule import training_advice

    with suppress(LedgerUnavailableError), Ledger(settings) as ledger:
        advice = training_advice(settings, ledger)
        verdict = Status.TO_DO if advice.is_worth_it else Status.OK
        yield Finding("training", verdict, f"{advice.text} `rejoinder train` does it.")


def _placement(settings: Settings) -> Iterator[Finding]:
    """Where a worker with these settings runs each part."""
    if not can_draft():
        yield Finding("install", Status.OK, "Desk-only: other machines read, draft and train")
        return
    from index.search import USES_FAISS
    from nn.device import Placement, pick_gpu

    placement = Placement.on(pick_gpu(settings.drafting.device))
    encoder, search, decoder = ("the CPU" if at == "cpu" else f"the GPU ({at})" for at in placement)
    yield Finding("torch", Status.OK, f"The decoder, CoRe, runs on {decoder}")
    yield _encoder(settings, encoder)
    if not USES_FAISS:
        yield Finding("faiss", Status.OK, "NumPy searches the index on the CPU, as this is macOS")
    elif search == decoder:
        yield Finding("faiss", Status.OK, f"The index is searched on {search}")
    else:
        detail = "The index is searched on the CPU. `make install-gpu` installs faiss-gpu."
        yield Finding("faiss", Status.TO_DO, detail)


def _encoder(settings: Settings, place: str) -> Finding:
    from index.encoder.files import NoEncoderError, encoder_folder

    try:
        folder = encoder_folder(settings.drafting.encoder)
    except NoEncoderError as error:
        # A home that works without it isn't broken, unless its settings name one.
        verdict = Status.BROKEN if settings.drafting.encoder else Status.TO_DO
        return Finding("encoder", verdict, f"Only plain praise is posted. {error}")
    return Finding("encoder", Status.OK, f"It runs on {place}, from {folder}")


def _kafka(settings: Settings) -> Iterator[Finding]:
    if not settings.kafka.servers:
        return
    from rejoinder.connectors.kafka import GroupProgress

    topic = settings.kafka.reviews_topic
    with closing(GroupProgress(settings.kafka)) as progress:
        partitions = progress.by_partition().values()
    if partitions:
        unread = counted(sum(end - committed for committed, end in partitions), "unread message")
        yield Finding("kafka", Status.OK, f"{topic} has {unread}")
    else:
        yield Finding("kafka", Status.TO_DO, f"The topic {topic} doesn't exist. Create it.")


def _broker(settings: Settings) -> Iterator[Finding]:
    if not settings.workers.broker_url:
        return
    from workers.runtime.wakeups import Waker

    Waker(settings.workers).check()
    yield Finding("broker", Status.OK, "The Celery broker answers")


def _stores(settings: Settings) -> Iterator[Finding]:
    from rejoinder.connectors.stores import health
    from rejoinder.connectors.stores.errors import KeyRejectedError, StoreError
    from rejoinder.connectors.stores.opening import open_client
    from rejoinder.ledger import Ledger, LedgerUnavailableError

    # A ledger that is down has a finding of its own.
    with suppress(LedgerUnavailableError), Ledger(settings) as ledger:
        for connection in ledger.connections.all():
            try:
                with open_client(connection.access, settings, ledger.quotas) as client:
                    client.page()
            except StoreError as error:
                verdict = Status.BROKEN if isinstance(error, KeyRejectedError) else Status.TO_DO
                yield Finding("stores", verdict, f"{connection.app_id}: {error}")
            else:
                switch = "on" if connection.posting else "off"
                detail = f"{connection.app_id} can be read, and posting is {switch}"
                yield Finding("stores", Status.OK, detail)
            if late := health.gap(connection) or health.stall(connection, settings.stores):
                yield Finding("stores", Status.TO_DO, late)


def _writer(settings: Settings) -> Iterator[Finding]:
    if not settings.writer.base_url:
        return
    from nn.drafting.prompts import to_translate
    from rejoinder.connectors.language_model import RefusalError
    from rejoinder.ledger import Ledger, LedgerUnavailableError
    from workers.writer.calls import BudgetError, Calls

    with suppress(LedgerUnavailableError), Ledger(settings) as ledger:
        try:
            Calls(settings, ledger).ask(to_translate("Thank you", language="de"))
        except BudgetError as error:
            yield Finding("writer", Status.TO_DO, str(error))
            return
        except RefusalError as error:
            raise UserError(f"{error} {error.detail}") from None
        shaped = f"{settings.writer.model} answers in the shape asked for"
        yield Finding("writer", Status.OK, shaped)
        policy_of = ledger.app_settings.all()
        app_ids = {
            *settings.apps,
            *ledger.reviews.app_ids(),
            *(a.app_id for a in ledger.apps.all()),
        }
        if not any(policy_of(app_id).has_writer for app_id in app_ids):
            yield Finding("writer", Status.TO_DO, "No app uses it. Turn it on in one's settings.")


_CHECKS = {
    "home": _home,
    "ledger": _ledger,
    "alerts": _alerts,
    "channels": _channels,
    "model": _model,
    "training": _training,
    "kafka": _kafka,
    "broker": _broker,
    "stores": _stores,
    "writer": _writer,
    "torch": _placement,
}
