"""A real desk on loopback, and real Chromium to visit it."""

import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from ops.desk.app import create_app
from ops.desk.server import address_of, listen
from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from tests.support.services import eventually, from_debian, installed
from tests.support.signing import link_for, sign_in

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running in this thread."""
    executable = installed(from_debian, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def settings(tmp_path):
    return Settings(
        home=tmp_path,
        desk={"undo_seconds": 600},
        apps={"app": {"contacts": ["help@example.com"]}},
    )


@pytest.fixture
def ledger(settings):
    with Ledger(settings) as ledger:
        yield ledger


@pytest.fixture
def decide(ledger):
    def decider(review, decision):
        ledger.intake.receive([review])
        ledger.drafting.decide(ledger.drafting.lease(), [decision])
        return review.key

    return decider


@pytest.fixture
def address(settings, ledger):
    server = uvicorn.Server(uvicorn.Config(create_app(settings, ledger), log_config=None))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        eventually(lambda: server.started)
        yield address_of(listener)
        server.should_exit = True
        thread.join()


@pytest.fixture
def client(address, ledger):
    """Gives an HTTP client that is signed in under a name and a role."""
    with ExitStack() as stack:

        def opener(name="ada", role="agent"):
            session = httpx.Client(base_url=address, follow_redirects=True, trust_env=False)
            return sign_in(stack.enter_context(session), ledger, name, role)

        yield opener


@pytest.fixture
def visit(browser, address, ledger):
    """Gives a person's own browser, at the queue. A script error or a CSP breach fails the test."""
    faults = []
    with ExitStack() as stack:

        def opener(name="ada"):
            page = stack.enter_context(browser.new_context(base_url=address)).new_page()
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
            page.goto(link_for(ledger, address, name))
            return page

        yield opener
    assert faults == []
