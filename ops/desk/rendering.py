"""Pages and redirects. Every value is escaped, so nobody's text can become markup."""

from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from ops.actions.wording import counted
from rejoinder.errors import UserError
from rejoinder.ledger import LedgerUnavailableError, StaleActionError
from rejoinder.reasons import URGENT
from rejoinder.records import ReviewKey

_NOTICE_COOKIE = "rejoinder_notice"
_NOTICE_LENGTH = 300
_UNITS = (("y", 365 * 86_400), ("d", 86_400), ("h", 3_600), ("min", 60))


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """A page in the frame of `base.html`, with the notice that the last redirect left."""
    account = getattr(request.state, "account", None)
    notice = unquote(request.cookies.get(_NOTICE_COOKIE, ""))
    frame = {"request": request, "account": account, "notice": notice, "problem": None}
    frame["pause"] = None
    if account:
        with suppress(LedgerUnavailableError):  # This may be the page that says so.
            frame["pause"] = request.app.state.ledger.pause.current()
    response = HTMLResponse(templates.get_template(template).render(frame | values), status)
    if notice:
        response.delete_cookie(_NOTICE_COOKIE)
    return response


def redirect(url: str, notice: str = "") -> RedirectResponse:
    """After a change, so that a refresh can't repeat it. The next page shows the notice once."""
    response = RedirectResponse(url, 303)
    if notice:
        said = quote(notice[:_NOTICE_LENGTH], safe="")
        response.set_cookie(_NOTICE_COOKIE, said, max_age=60, httponly=True)
    return response


def status_of(error: UserError) -> HTTPStatus:
    if isinstance(error, LedgerUnavailableError):
        return HTTPStatus.SERVICE_UNAVAILABLE
    return HTTPStatus.CONFLICT if isinstance(error, StaleActionError) else HTTPStatus.BAD_REQUEST


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def review_link(key: ReviewKey, **query: object) -> str:
    """Ids may hold any character, so they travel in the query."""
    return link("/review", app_id=key.app_id, review_id=key.review_id, **query)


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
templates.globals.update(link=link, review_link=review_link)
templates.filters.update(ago=_ago, counted=counted)
templates.tests.update(urgent=URGENT.__contains__)
