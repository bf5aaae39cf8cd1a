"""Managing accounts. Nobody chooses another's password: a new person gets a link."""

from http import HTTPStatus
from typing import Annotated, Any

import structlog
from fastapi import APIRouter, Form, Request, Response

from ops.auth.dependencies import Admin, TheLedger, TheSettings
from ops.auth.links import invitation
from ops.desk.rendering import redirect, render
from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.records import Role

_PAGE = "/admin/accounts"
router = APIRouter(prefix=_PAGE, include_in_schema=False)
_log = structlog.get_logger()
_Name = Annotated[str, Form()]
_Role = Annotated[Role, Form()]


@router.get("")
def show(request: Request, ledger: TheLedger, _: Admin) -> Response:
    return _page(request, ledger)


@router.post("")
def add(
    request: Request,
    ledger: TheLedger,
    settings: TheSettings,
    admin: Admin,
    name: _Name,
    role: _Role,
) -> Response:
    try:
        added = ledger.accounts.add(name, role)
    except UserError as error:
        return _page(request, ledger, HTTPStatus.BAD_REQUEST, problem=str(error), name=name)
    _log.info("account_added", account=added.name, role=role, by=admin.name)
    return new_link(request, ledger, settings, admin, added.name)


@router.post("/link")
def new_link(
    request: Request, ledger: TheLedger, settings: TheSettings, admin: Admin, name: _Name
) -> Response:
    url = invitation(ledger, settings.access.base_url or str(request.base_url), name)
    _log.info("sign_in_link_made", account=name, by=admin.name)
    return _page(request, ledger, invited=name, invitation=url)


@router.post("/role")
def set_role(ledger: TheLedger, admin: Admin, name: _Name, role: _Role) -> Response:
    ledger.accounts.set_role(name, role)
    _log.info("role_changed", account=name, role=role, by=admin.name)
    return redirect("/account" if name == admin.name else _PAGE, f"{name} has the role {role}.")


@router.post("/remove")
def remove(ledger: TheLedger, admin: Admin, name: _Name) -> Response:
    ledger.accounts.remove(name)
    _log.info("account_removed", account=name, by=admin.name)
    return redirect(_PAGE, f"Removed {name}, with their sessions and tokens.")


def _page(
    request: Request, ledger: Ledger, status: HTTPStatus = HTTPStatus.OK, **values: Any
) -> Response:
    shown = {"accounts": ledger.accounts.all(), "roles": list(Role), "name": "", "invitation": ""}
    return render(request, "access/accounts.html", status, **shown | values)
