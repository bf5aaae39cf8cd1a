"""One's own password and API tokens. An admin sees and can revoke everyone's tokens."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from ops.auth.dependencies import TheLedger, TheSettings, Viewer
from ops.desk.access.sign_in import knows_password, session_lifetime, with_session
from ops.desk.rendering import redirect, render
from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.ledger.access.accounts import SHORTEST_PASSWORD, Account
from rejoinder.records import Role

router = APIRouter(prefix="/account", include_in_schema=False)
_Text = Annotated[str, Form()]


@router.get("")
def show(request: Request, ledger: TheLedger, account: Viewer) -> Response:
    return _page(request, ledger, account)


@router.post("/password")
def change_password(
    request: Request,
    ledger: TheLedger,
    settings: TheSettings,
    account: Viewer,
    password: _Text = "",
    current: _Text = "",
) -> Response:
    try:
        if not request.state.session.may_reset_password and not knows_password(
            request, ledger, settings, account.name, current
        ):
            raise UserError("Your current password is wrong.")
        ledger.accounts.set_password(account.name, password)
    except UserError as error:
        return _page(request, ledger, account, problem=str(error))
    secret = ledger.credentials.start_session(account.name, session_lifetime(settings))
    response = redirect("/account", "Your password is set. Any other browser is signed out.")
    return with_session(response, request, settings, secret)


@router.post("/tokens")
def create_token(
    request: Request,
    ledger: TheLedger,
    account: Viewer,
    label: _Text = "",
    role: Annotated[Role, Form()] = Role.VIEWER,
    days: Annotated[int | None, Form()] = None,
) -> Response:
    try:
        secret = ledger.credentials.new_token(account.name, label, role, days)
    except UserError as error:
        return _page(request, ledger, account, problem=str(error))
    return _page(request, ledger, account, secret=secret)


@router.post("/tokens/revoke")
def revoke_token(ledger: TheLedger, account: Viewer, token_id: _Text) -> Response:
    ledger.credentials.revoke_token(token_id, _whose_tokens(account))
    return redirect("/account", "The token is revoked.")


def _whose_tokens(account: Account) -> str | None:
    return None if account.is_admin else account.name


def _page(
    request: Request, ledger: Ledger, account: Account, problem: str = "", secret: str = ""
) -> Response:
    return render(
        request,
        "access/account.html",
        HTTPStatus.BAD_REQUEST if problem else HTTPStatus.OK,
        problem=problem,
        secret=secret,
        tokens=ledger.credentials.tokens(_whose_tokens(account)),
        roles=[role for role in Role if account.role.includes(role)],
        shortest_password=SHORTEST_PASSWORD,
    )
