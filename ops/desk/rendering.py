"""Pages and redirects. Every value is escaped, so nobody's text can become markup."""

import secrets
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from ops.actions.outlook import Outlook, outlooks
from ops.actions.wording import counted
from ops.desk.navigation import navigation
from rejoinder.errors import FieldError, NoSuchError, NotAllowedError, NotInstalledError, UserError
from rejoinder.ledger import LedgerUnavailableError, StaleActionError
from rejoinder.reasons import URGENT
from rejoinder.records import ReviewKey

_SHOWN_ONCE = "notice", "problem", "secret"
_NOTICE_LENGTH = 300
_STATUSES = {
    LedgerUnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
    StaleActionError: HTTPStatus.CONFLICT,
    NotInstalledError: HTTPStatus.CONFLICT,
    NoSuchError: HTTPStatus.NOT_FOUND,
    NotAllowedError: HTTPStatus.FORBIDDEN,
}
_UNITS = (("y", 365 * 86_400), ("d", 86_400), ("h", 3_600), ("min", 60))


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """A page in the frame of `base.html`, with what the last redirect left to be shown.

    A `problem` stands at its top or, if it is a `FieldError`, beside its field.
    """
    account = getattr(request.state, "account", None)
    left = {name: unquote(request.cookies.get(f"rejoinder_{name}", "")) for name in _SHOWN_ONCE}
    problem = values.pop("problem", None) or left["problem"] or None
    field = problem.field if isinstance(problem, FieldError) else None
    query = request.query_params
    frame: dict[str, Any] = {
        "request": request,
        "account": account,
        **left,
        "problem": "Nothing was saved. The form says why." if field else problem,
        "problem_field": field,
        "field_problem": problem,
        "pause": None,
        "chosen_app": query.get("app")
        or (query.get("app_id") if "review_id" not in query else None),
    }
    if account:
        frame["navigation"] = navigation(account, request.url.path)
        with suppress(LedgerUnavailableError):  # This may be the page that says so.
            frame["pause"] = request.app.state.ledger.pause.current()
    response = HTMLResponse(templates.get_template(template).render(frame | values), status)
    for name in filter(left.get, left):
        response.delete_cookie(f"rejoinder_{name}")
    return response


def redirect(
    url: str, notice: str = "", *, problem: str = "", secret: str = ""
) -> RedirectResponse:
    """Every change ends in one, so that it can't be repeated. The next page shows the rest once."""
    response = RedirectResponse(url, 303)
    for name, text in zip(_SHOWN_ONCE, (notice, problem, secret), strict=True):
        if text:
            said = quote(text[:_NOTICE_LENGTH], safe="")
            response.set_cookie(f"rejoinder_{name}", said, max_age=60, httponly=True)
    return response


def status_of(error: UserError) -> HTTPStatus:
    found = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return next(found, HTTPStatus.BAD_REQUEST)


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def review_link(key: ReviewKey, **query: object) -> str:
    """Ids may hold any character, so they travel in the query."""
    return link("/review", app_id=key.app_id, review_id=key.review_id, **query)


def _form_id(request: Request) -> str:
    """One for each page that is shown. A list that keeps itself fresh goes on with its page's."""
    if not hasattr(request.state, "form_id"):
        request.state.form_id = request.headers.get("x-form-id") or secrets.token_hex(8)
    return str(request.state.form_id)


def _outlooks(
    request: Request, apps: Collection[str], chosen: str | None
) -> dict[Outlook, list[str]]:
    alike = defaultdict(list)
    shown = [app_id for app_id in apps if chosen in (None, app_id)]
    for app_id, outlook in outlooks(request.app.state.ledger, shown).items():
        alike[outlook].append(app_id)
    return alike


def _ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{int(seconds // length)} {unit} ago"
    return "just now"


templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(
    link=link, review_link=review_link, form_id=_form_id, outlooks_of=_outlooks
)
templates.filters.update(ago=_ago, counted=counted)
templates.tests.update(urgent=URGENT.__contains__)
