"""What a route can ask for by annotating a parameter."""

from typing import Annotated

from fastapi import Depends, Request

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings


async def _ledger(request: Request) -> Ledger:
    ledger: Ledger = request.app.state.ledger
    return ledger


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


TheLedger = Annotated[Ledger, Depends(_ledger)]
TheSettings = Annotated[Settings, Depends(_settings)]
