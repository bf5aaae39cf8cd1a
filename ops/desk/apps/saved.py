"""Saved replies."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from ops.auth.dependencies import Agent, TheLedger, Viewer
from ops.desk.apps.names import app_names
from ops.desk.rendering import redirect, render, status_of
from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.ledger.apps.saved_replies import SavedReply

router = APIRouter(include_in_schema=False)

_Text = Annotated[str, Form()]
_NEW = 0
_Id = Annotated[int, Form(alias="id", ge=_NEW, lt=2**63)]


@router.get("/saved")
def saved(request: Request, _: Viewer, ledger: TheLedger) -> Response:
    return _show(request, ledger)


@router.post("/saved")
def store(
    request: Request,
    _: Agent,
    ledger: TheLedger,
    id_: _Id = _NEW,
    name: _Text = "",
    text: _Text = "",
    app_id: _Text = "",
) -> Response:
    try:
        ledger.saved.store(name, text, app_id, id_ or None)
    except UserError as error:
        return _show(request, ledger, SavedReply(id_, app_id or None, name, text), error)
    return redirect("/saved", "Saved.")


@router.post("/saved/delete")
def delete(_: Agent, ledger: TheLedger, id_: _Id) -> Response:
    ledger.saved.delete(id_)
    return redirect("/saved", "Deleted.")


def _show(
    request: Request,
    ledger: Ledger,
    typed: SavedReply | None = None,
    error: UserError | None = None,
) -> Response:
    stored = {reply.id: reply for reply in ledger.saved.all()}
    new = SavedReply(_NEW, None, "", "")
    if typed and typed.id in stored:
        stored[typed.id] = typed
    elif typed:
        new = SavedReply(_NEW, typed.app_id, typed.name, typed.text)
    return render(
        request,
        "saved.html",
        status_of(error) if error else 200,
        problem=error,
        stored=stored.values(),
        new=new,
        typed=typed,
        apps=app_names(ledger),
    )
