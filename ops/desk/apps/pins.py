"""Today's answer. A pin is applied from its preview, with the words that are then on screen."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from ops.actions import pins
from ops.actions.wording import LEFT_ALONE, counted
from ops.auth.dependencies import Agent, TheLedger, TheSettings, Viewer
from ops.desk.apps.names import app_names
from ops.desk.rendering import redirect, render, status_of
from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.settings import Settings

router = APIRouter(include_in_schema=False)


class _Typed(BaseModel):
    app: str = ""
    text: str = ""
    phrases: str = ""
    examples: str = ""
    topic: str = ""
    lasts: str = "24h"
    praise_too: bool = False
    apply: bool = False
    previewed: str = ""  # `audience`, as it was at the preview.

    @property
    def audience(self) -> str:
        """All that decides which reviews it is for."""
        cues = [lines.strip().splitlines() for lines in (self.phrases, self.examples)]
        return repr((self.app, cues, self.topic, self.praise_too))


@router.get("/pins")
def show(
    request: Request,
    _: Viewer,
    settings: TheSettings,
    ledger: TheLedger,
    app: str = "",
    like: str = "",
    topic: str = "",
) -> Response:
    return _show(request, settings, ledger, _Typed(app=app, examples=like, topic=topic))


@router.post("/pins")
def add(
    request: Request,
    account: Agent,
    settings: TheSettings,
    ledger: TheLedger,
    typed: Annotated[_Typed, Form()],
) -> Response:
    try:
        pin = pins.make_pin(
            settings,
            ledger,
            typed.app,
            typed.text,
            phrases=typed.phrases.splitlines(),
            example_ids=typed.examples.splitlines(),
            lasts=typed.lasts,
            praise_too=typed.praise_too,
            actor=account.name,
            topic=typed.topic,
        )
    except UserError as error:
        return _show(request, settings, ledger, typed, error=error)
    if not typed.apply:
        return _show(request, settings, ledger, typed, pins.preview(settings, ledger, pin))
    if typed.previewed not in ("", typed.audience):
        changed = UserError("It is now for other reviews than the preview showed. Look again.")
        return _show(request, settings, ledger, typed, pins.preview(settings, ledger, pin), changed)
    _id, count = pins.apply(settings, ledger, pin)
    return redirect("/pins", f"Pinned. {counted(count, 'waiting review')} will get a new draft.")


@router.post("/pins/end")
def end(
    _: Agent, ledger: TheLedger, id_: Annotated[int, Form(alias="id", ge=1, lt=2**63)]
) -> Response:
    count = counted(pins.end(ledger, id_), "waiting review")
    return redirect("/pins", f"Ended. Its words were taken from {count}.")


def _show(
    request: Request,
    settings: Settings,
    ledger: Ledger,
    typed: _Typed,
    matched: list[pins.Matched] | None = None,
    error: UserError | None = None,
) -> Response:
    apps = {app_id: app_id for app_id in (*settings.apps, typed.app) if app_id} | app_names(ledger)
    if not apps:
        return render(request, "voice/no_apps.html", heading="Pinned answers")
    return render(
        request,
        "voice/pins.html",
        status_of(error) if error else 200,
        problem=error,
        apps=apps,
        typed=typed,
        topics=[(str(t.id), t.name) for t in ledger.topics.all(typed.app or next(iter(apps)))],
        matched=matched,
        left_alone=LEFT_ALONE,
        pins=ledger.pins.recent(),
        now=datetime.now(UTC),
    )
