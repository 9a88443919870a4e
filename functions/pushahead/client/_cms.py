"""The client's methods for following a CMS."""

# Answers are passed on unchecked, so each method's annotation is the only place that gives its type.
# mypy: warn-return-any=false

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pushahead.client._arguments import Fields, booking_body, path_of, version_value
from pushahead.client._connection import Calls
from pushahead.client._shapes import Hook, HookDelivery, HookTest, Synced


class CmsCalls(Calls):
    def sync(self, id: str, /, *, version: int | datetime | str, booking: Fields | None) -> Synced:
        """Say what a post wants as of `version`. Whatever the order and the repeats, the highest version wins.

        `booking` has the fields that `put` takes, or is None if the post wants no push. It has no default, so that
        forgetting it can't cancel one.
        """
        body = {"version": version_value(version), "booking": None if booking is None else booking_body(booking)}
        return self._api.call("POST", path_of("reservations", id, "sync"), body)

    def put_hook(
        self,
        name: str,
        /,
        *,
        cms: str,
        booking: Fields,
        secret: str | None = None,
        if_revision: int | None = None,
        **fields: Any,
    ) -> Hook:
        """Make or replace a hook. Only a new one needs `secret`. `fields` are `only_if` and `delay_seconds`."""
        body = {"cms": cms, "secret": secret, "booking": booking_body(booking), **fields}
        return self._api.call("PUT", path_of("hooks", name), body, if_revision=if_revision)

    def get_hook(self, name: str) -> Hook:
        return self._api.call("GET", path_of("hooks", name))

    def hooks(self) -> Iterator[Hook]:
        return self._api.items("/v1/hooks", {})

    def delete_hook(self, name: str, *, if_revision: int | None = None) -> None:
        """The pushes that it has booked stay."""
        self._api.call("DELETE", path_of("hooks", name), if_revision=if_revision)

    def hook_deliveries(self, name: str) -> Iterator[HookDelivery]:
        """The last week's calls, newest first."""
        return self._api.items(path_of("hooks", name, "deliveries"), {})

    def test_hook(self, name: str, body: Fields | None = None) -> HookTest:
        """What a webhook's body would book, or with no body a made-up entry. Nothing is stored."""
        return self._api.call("POST", path_of("hooks", name, "test"), body)
