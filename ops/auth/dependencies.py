"""`account: Agent` in a route's signature gives the caller, and refuses any lesser role."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from rejoinder.ledger.access.accounts import Account
from rejoinder.roles import Role


def _at_least(role: Role) -> Callable[[Request], Awaitable[Account]]:
    async def signed_in(request: Request) -> Account:
        account: Account | None = request.state.account
        if account is None:
            raise HTTPException(HTTPStatus.UNAUTHORIZED, "Sign in first.")
        if not account.role.includes(role):
            raise HTTPException(
                HTTPStatus.FORBIDDEN, f"This needs the role {role}, and yours is {account.role}."
            )
        return account

    return signed_in


Viewer = Annotated[Account, Depends(_at_least(Role.VIEWER))]
Agent = Annotated[Account, Depends(_at_least(Role.AGENT))]
Admin = Annotated[Account, Depends(_at_least(Role.ADMIN))]
