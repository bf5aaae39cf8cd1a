"""Signing a test's client or browser in, the way a person would."""

from ops.auth.links import sign_in_link
from ops.auth.middleware import SESSION_COOKIE, csrf_token
from rejoinder.records import Role


def link_for(ledger, base_url, name="ada", role="agent"):
    if name not in [account.name for account in ledger.accounts.all()]:
        ledger.accounts.add(name, Role(role))
    return sign_in_link(ledger, base_url, name)


def sign_in(client, ledger, name="ada", role="agent"):
    response = client.get(link_for(ledger, "", name, role), follow_redirects=False)
    client.headers["X-CSRF-Token"] = csrf_token(response.cookies[SESSION_COOKIE])
    return client
