"""Near-identical reviews, cleared with one reply."""

import re
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Path, Request, Response
from pydantic import StringConstraints

from ops.actions.wording import counted
from ops.auth.dependencies import Agent, TheLedger, TheSettings, Viewer
from ops.desk.apps.names import Filler, app_names
from ops.desk.rendering import redirect, render, status_of
from rejoinder.errors import UserError
from rejoinder.ledger import Entry, Ledger, Origin
from rejoinder.settings import Settings
from rejoinder.text.names import first_name
from rejoinder.text.slots import NAME

router = APIRouter(include_in_schema=False)

_AT_ONCE = 200
_DuplicateKey = Annotated[str, Path(pattern="^[0-9a-f]{1,64}$")]
_Text = Annotated[str, Form()]
_Member = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,9}:[^\x00]+$")]  # Revision and id.


@router.get("/groups")
def groups(request: Request, account: Viewer, ledger: TheLedger) -> Response:
    return render(
        request,
        "groups.html",
        groups=ledger.groups.largest(),
        apps=app_names(ledger),
        undo=ledger.undo.latest(account.name),
    )


@router.get("/groups/{duplicate_key}")
def group(
    request: Request,
    _: Viewer,
    ledger: TheLedger,
    settings: TheSettings,
    duplicate_key: _DuplicateKey,
) -> Response:
    if members := ledger.groups.members(duplicate_key, _AT_ONCE):
        return _show(request, ledger, settings, members)
    return redirect("/groups", "That group has been cleared.")


@router.post("/groups/{duplicate_key}")
def clear(
    request: Request,
    account: Agent,
    ledger: TheLedger,
    settings: TheSettings,
    duplicate_key: _DuplicateKey,
    member: Annotated[list[_Member], Form(default_factory=list)],
    text: _Text = "",
    suggested: _Text = "",
    dismiss: Annotated[bool, Form()] = False,
) -> Response:
    seen = {id_: int(revision) for revision, id_ in (named.split(":", 1) for named in member)}
    actor, seconds = account.name, settings.desk.undo_seconds
    origin = Origin.APPROVED if text.split() == suggested.split() else Origin.WRITTEN
    try:
        if dismiss:
            done = ledger.groups.dismiss(duplicate_key, seen, actor=actor, undo_seconds=seconds)
        else:
            reply_to = partial(Filler(settings, ledger), text)
            done = ledger.groups.approve(
                duplicate_key, seen, reply_to, origin=origin, actor=actor, undo_seconds=seconds
            )
    except UserError as error:
        if not (members := ledger.groups.members(duplicate_key, _AT_ONCE)):
            raise
        return _show(request, ledger, settings, members, text, set(seen), error)
    left = len(seen) - done
    notice = f"Left out {counted(left, 'review')} that changed or that someone else has open."
    return redirect("/groups", notice if left else "")


def _show(
    request: Request,
    ledger: Ledger,
    settings: Settings,
    members: list[Entry],
    typed: str | None = None,
    ticked: set[str] | None = None,
    error: UserError | None = None,
) -> Response:
    review = members[0].review
    return render(
        request,
        "group.html",
        status_of(error) if error else 200,
        problem=error,
        members=members,
        ticked=ticked,
        typed=typed,
        suggested=_suggestion(members),
        saved=[(saved.name, saved.text) for saved in ledger.saved.all(review.app_id)],
        limit=settings.policy(review.app_id).reply_limit(review),
        holders=ledger.claims.holders(),
        apps=app_names(ledger),
    )


def _suggestion(members: list[Entry]) -> str:
    """The soundest of their drafts, with a slot where it names its reviewer."""
    drafts = [
        (len(entry.reasons), -entry.decision.confidence, entry.draft_text, entry.review.author)
        for entry in members
        if entry.decision and entry.draft_text
    ]
    if not drafts:
        return ""
    _, _, text, author = min(drafts)
    name = first_name(author)
    return re.sub(rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])", NAME, text) if name else text
