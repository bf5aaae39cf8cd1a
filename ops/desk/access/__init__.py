"""Who may do what on the desk. Nothing answers without credentials unless it is listed as open."""

from fastapi import FastAPI

from ops.desk.access import account_pages, admin_pages, sign_in
from ops.desk.access.dependencies import Admin, Agent, Viewer
from ops.desk.access.gate import Gate
from ops.desk.access.links import first_sign_in_link
from rejoinder.ledger import Ledger
from rejoinder.settings import Settings

__all__ = ["Admin", "Agent", "Viewer", "first_sign_in_link", "install"]


def install(app: FastAPI, settings: Settings, ledger: Ledger) -> None:
    app.add_middleware(Gate, settings=settings.access, ledger=ledger)
    for pages in (sign_in, account_pages, admin_pages):
        app.include_router(pages.router)
