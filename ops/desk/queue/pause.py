"""The pause switch. Any agent may stop automatic posting; only an admin starts it again."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from ops.actions.wording import counted
from ops.auth.dependencies import Admin, Agent, TheLedger
from ops.desk.rendering import redirect

router = APIRouter(include_in_schema=False)


@router.post("/pause")
def pause(account: Agent, ledger: TheLedger) -> Response:
    stopped = ledger.pause.set(account.name)
    notice = f"Stopped {counted(stopped, 'reply', 'replies')} on the way out."
    return redirect("/", notice if stopped else "")


@router.post("/resume")
def resume(_: Admin, ledger: TheLedger, redraft: Annotated[bool, Form()] = False) -> Response:
    again = ledger.pause.lift(redraft=redraft)
    rest = f" {counted(again, 'review')} will be drafted again." if again else ""
    return redirect("/", f"Automatic posting is on.{rest}")
