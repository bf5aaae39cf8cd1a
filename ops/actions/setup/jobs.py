"""Doing and cancelling the jobs that an admin starts."""

from ops.actions.setup.backtesting import do_backtest
from ops.actions.setup.training import do_training
from ops.actions.setup.uploads import do_import
from rejoinder.installs import naming_the_install
from rejoinder.ledger import Ledger
from rejoinder.ledger.jobs import Job
from rejoinder.ledger.schema.jobs import JobKind
from rejoinder.settings import Settings


def do_job(settings: Settings, ledger: Ledger, job: Job) -> None:
    """It may be broken off anywhere, and done again."""
    with naming_the_install():
        match job.kind:
            case JobKind.IMPORT:
                do_import(ledger, job)
            case JobKind.TRAIN:
                do_training(settings, ledger, job)
            case JobKind.BACKTEST:
                do_backtest(settings, ledger, job)


def cancel_job(ledger: Ledger, job: Job, *, actor: str) -> bool:
    """False if it had ended. What an import has stored so far stays."""
    if not ledger.jobs.cancel(job.id):
        return False
    if job.kind is JobKind.TRAIN:
        ledger.change_log.record(actor, "Cancelled a training.")
    elif job.options.get("is_confirmed"):
        ledger.change_log.record(actor, "Cancelled an import.", job.app_id)
    return True
