"""App Store Connect's customer reviews. It lists them all, but gives no time for an edit."""

from datetime import timedelta
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

from rejoinder.connectors.http import Http
from rejoinder.connectors.stores.client import Page, readable
from rejoinder.connectors.stores.errors import KeyRejectedError, RefusedError
from rejoinder.connectors.stores.session import Session, understanding
from rejoinder.connectors.stores.tokens import AppleTokens
from rejoinder.ledger.delivery.quotas import Quota, Quotas
from rejoinder.records import Review
from rejoinder.settings.sections import StoreSettings
from rejoinder.store_json import appstore_fields, appstore_responses

_FIRST_PAGE = "include=response&sort=-createdDate&limit=200"


class AppStore:
    name = "The App Store"
    lag = timedelta(days=3)
    checked_together = 1  # The quota allows a read for each reply, which leaves the shortest race.

    def __init__(
        self,
        app_id: str,
        key_id: str,
        tokens: AppleTokens,
        settings: StoreSettings,
        http: Http,
        quotas: Quotas,
    ) -> None:
        self.session = Session(self.name, http, tokens, quotas)
        self.reads = self.writes = Quota(
            f"appstore:{key_id}", settings.appstore_requests_per_hour, timedelta(hours=1)
        )
        self._app_id = app_id
        self._url = f"{str(settings.appstore_url).rstrip('/')}/v1"

    def page(self, bookmark: str | None = None) -> Page:
        number = self._app_id.removeprefix("ios:")
        url = f"{self._url}/apps/{number}/customerReviews?{bookmark or _FIRST_PAGE}"
        try:
            body = self.session.get(url, self.reads)
        except RefusedError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                raise KeyRejectedError(
                    f"{error} Use a team key with the Admin role, or the individual key of a "
                    f"Customer Support user who has access to the app {number}."
                ) from None
            if error.status == HTTPStatus.NOT_FOUND and not bookmark:
                raise KeyRejectedError(
                    f"{error} Check that {number} is the Apple ID of an app of this key's team."
                ) from None
            raise
        with understanding(self.name):
            # Only the link's query is followed, so the token can't be led to another host.
            following = urlsplit(body["links"].get("next") or "").query
            responses = appstore_responses(body)
            reviews = readable(self.name, body["data"], lambda item: self._read(item, responses))
            return Page(reviews, following or None)

    def review(self, review_id: str) -> Review:
        url = f"{self._url}/customerReviews/{quote(review_id, safe='')}"
        body = self.session.get(url, self.reads, {"include": "response"})
        with understanding(self.name):
            return self._read(body["data"], appstore_responses(body))

    def reply(self, review_id: str, text: str) -> None:
        response = {
            "type": "customerReviewResponses",
            "attributes": {"responseBody": text},
            "relationships": {"review": {"data": {"type": "customerReviews", "id": review_id}}},
        }
        self.session.post(f"{self._url}/customerReviewResponses", self.writes, {"data": response})

    def _read(self, item: Any, responses: dict[str, Any]) -> Review:
        return Review(app_id=self._app_id, **appstore_fields(item, responses))
