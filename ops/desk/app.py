"""The web application: its pages, its static files, and what it says when something is wrong."""

from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.routing import Match

from ops import api
from ops.auth.middleware import AuthMiddleware
from ops.auth.repeats import ActOnce
from ops.desk import reference, setup, tickets
from ops.desk.access import accounts, change_log, erasing, own_account, sign_in, sign_on
from ops.desk.answers import editing, listing, starters
from ops.desk.apps import notifications, rules, topics, trust, voice
from ops.desk.apps import settings as app_settings
from ops.desk.insights import releases, report
from ops.desk.queue import answering, groups, lists, review, team, writing
from ops.desk.rendering import redirect, render, status_of
from rejoinder.errors import UserError
from rejoinder.installs import explain_missing
from rejoinder.ledger import Ledger, LedgerUnavailableError
from rejoinder.settings import Settings
from rejoinder.telemetry.monitor import Health
from workers.writer.writer import Writer

_HEADINGS = {
    HTTPStatus.NOT_FOUND: "There is nothing here",
    HTTPStatus.FORBIDDEN: "You don't have access",
}
_QUEUE_PAGES = lists, review, answering, writing, groups, team
_APP_PAGES = listing, editing, starters, voice, topics, trust, rules, app_settings, setup
_REPORTING_PAGES = report, releases, tickets, notifications
_ACCESS_PAGES = sign_on, sign_in, own_account, accounts, change_log, erasing


def create_app(settings: Settings, ledger: Ledger, health: Health | None = None) -> FastAPI:
    app = FastAPI(
        title="Rejoinder",
        version=version("rejoinder"),
        openapi_url=None,
        docs_url=None,
        redoc_url=None,
    )
    app.state.settings, app.state.ledger = settings, ledger
    app.state.writer = Writer(settings, ledger) if settings.writer.base_url else None
    for kind in (UserError, HTTPException, RequestValidationError, ModuleNotFoundError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(ActOnce, ledger=ledger)
    app.add_middleware(AuthMiddleware, settings=settings.access, ledger=ledger)
    for part in (*_QUEUE_PAGES, *_APP_PAGES, *_REPORTING_PAGES, *_ACCESS_PAGES, reference, api):
        app.include_router(part.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    @app.get("/healthz", include_in_schema=False)
    async def healthz() -> Response:
        if problems := health.liveness_problems() if health else []:
            return PlainTextResponse("\n".join([*problems, ""]), HTTPStatus.SERVICE_UNAVAILABLE)
        return PlainTextResponse("ok\n")

    return app


def _explain(request: Request, error: Exception) -> Response:
    """A page for a person, and `{"detail": ...}` for a program."""
    if isinstance(error, ModuleNotFoundError):
        error = explain_missing(error.name)
    status, detail, headers = HTTPStatus.BAD_REQUEST, str(error), None
    match error:
        case HTTPException():
            status, detail, headers = HTTPStatus(error.status_code), error.detail, error.headers
        case RequestValidationError():
            status = HTTPStatus.UNPROCESSABLE_ENTITY
            detail = "; ".join(
                f"{'.'.join(map(str, problem['loc'][1:] or problem['loc']))}: {problem['msg']}"
                for problem in error.errors()
            )
        case LedgerUnavailableError():
            status = HTTPStatus.SERVICE_UNAVAILABLE
            detail = "The database can't be reached just now. Nothing was changed; try again."
        case UserError():
            status = status_of(error)
    response: Response
    if request.url.path.startswith("/api/"):
        response = JSONResponse({"detail": detail}, status)
    elif back := _page_of_the_form(request, status):
        response = redirect(back, problem=detail)
    else:
        heading = _HEADINGS.get(status, "That didn't work")
        response = render(request, "error.html", status, heading=heading, detail=detail)
    response.headers.update(headers or {})
    return response


def _page_of_the_form(request: Request, status: HTTPStatus) -> str | None:
    """Where a browser's refused form was, if that page can be shown again."""
    is_a_form = request.method == "POST" and request.headers.get("sec-fetch-mode") == "navigate"
    if not is_a_form or status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.CONFLICT):
        return None
    page = urlsplit(request.headers.get("referer", ""))
    asked = {"type": "http", "method": "GET", "path": page.path}
    if not any(route.matches(asked)[0] is Match.FULL for route in request.app.routes):
        return None
    return f"{page.path}?{page.query}".removesuffix("?")
